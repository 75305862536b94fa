"""PyMC models. Each topic's module has `build_model`, with the keywords of its closed form.

A model states a prior and a likelihood. Nothing here imports the rest of twinbayes, so a fault
in a closed form cannot reach its twin.
"""
