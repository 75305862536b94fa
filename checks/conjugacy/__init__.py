"""Read a law off a log density, which is linear in an exponential family's statistics."""
