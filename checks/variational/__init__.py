"""Whether a mean-field approximation's updates and ELBO are right."""
