"""The density check: log p(θ, y) − log q(θ) is constant exactly when q is the posterior."""
