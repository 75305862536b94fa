import os

# Test workers already fill the cores, and spinning BLAS threads would slow them all.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import numpy as np
import pytest

from twinbayes.memory import collect_less_often

collect_less_often()


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture
def uncompiled():
    """Keywords for PyMC's samplers. A few draws never repay a compiler."""
    import pytensor

    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        yield {"compile_kwargs": {"mode": "FAST_COMPILE"}}
