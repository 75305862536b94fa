"""Maximising an evidence over hyperparameters."""
