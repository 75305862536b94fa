"""Whether a formula is right on many inputs, and not only on one."""
