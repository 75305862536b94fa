"""PyMC models. Each topic's module has the same three names.

`model` is the textbook model, on plain arrays. `read_inputs` checks the keywords that the closed
form takes too, and gives the arguments of `model`. `build_model` does both.

Nothing here imports the rest of twinbayes, so a fault in a closed form cannot reach its twin.
"""
