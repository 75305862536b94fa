"""Collapsed Gibbs for latent Dirichlet allocation (Griffiths and Steyvers, 2004), on ten words.

The step draws one word's topic at a time, with theta and phi summed out.
"""

import numpy as np
import pymc as pm
from scipy import stats

documents = np.array([0, 0, 0, 0, 1, 1, 1, 2, 2, 2])
words = np.array([0, 1, 0, 2, 2, 3, 3, 0, 1, 3])
D, K, V, alpha, eta = 3, 2, 4, 1.3, 0.8

with pm.Model() as model:
    theta = pm.Dirichlet("theta", np.full((D, K), alpha))
    phi = pm.Dirichlet("phi", np.full((K, V), eta))
    z = pm.Categorical("z", theta[documents])
    pm.Categorical("words", phi[z], observed=words)


def topic_from(counted, i, z):
    """Word i's topic, from the topics of the words that are counted."""
    in_document = np.bincount(z[counted & (documents == documents[i])], minlength=K)
    of_word = np.bincount(z[counted & (words == words[i])], minlength=K)
    in_all = np.bincount(z[counted], minlength=K)
    weights = (in_document + alpha) * (of_word + eta) / (in_all + V * eta)
    return stats.multinomial(1, weights / weights.sum())


conditionals = {"z[i]": lambda i, z: topic_from(np.arange(len(words)) != i, i, z)}
