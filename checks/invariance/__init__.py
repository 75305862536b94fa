"""Whether a hand-written step leaves the posterior invariant."""
