"""Running NUTS on a model, for as long as a verdict needs."""
