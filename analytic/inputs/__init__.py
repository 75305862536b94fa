"""The closed forms' checks on their arguments."""
