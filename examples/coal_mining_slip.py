"""The index of a weight, which starts at 0, is taken for the change point, which starts at 1."""

from functools import partial

import coal_mining

model = coal_mining.model
conditionals = coal_mining.conditionals | {"change": partial(coal_mining.change_given, first=0)}
