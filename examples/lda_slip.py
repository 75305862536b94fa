"""The word that is being drawn again is left in the counts."""

import lda
import numpy as np

model = lda.model
conditionals = {"z[i]": lambda i, z: lda.topic_from(np.full(len(z), True), i, z)}
