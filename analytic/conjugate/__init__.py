"""The conjugate updates that several topics share."""
