"""Factorisations, filters and special functions that keep their digits."""
