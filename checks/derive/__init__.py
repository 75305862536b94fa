"""Derivations with no claim to start from. The density check proves each one."""
