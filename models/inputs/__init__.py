"""The models' checks on their arguments."""
