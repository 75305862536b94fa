"""How many realistic slips are found, and how many are named rightly.

python benchmarks/naming.py [--show]
"""

import argparse
import re
from collections import Counter

from slips import first, second

import twinbayes as tb

#: For each slip in turn, words that a right naming has. None where no phrase of ours fits it.
EXPECTED = {
    first: [
        *("variance is given as the sd", "its sd where its variance", "values as one", "doubled"),
        *("mean of y where mu", "leaves sigma2 out", "the inverse of", "shape, the term from beta"),
        *("scale, the term from beta", "mean is left out", "leaves tau out", "Rate and scale"),
        *("doubled", "all the data for each", "precision is given as", "sigma2 where tau2"),
        *("counts 33 values", "Rate and scale", "as if it were 1", "Rate and scale"),
        *("values as one", "as loc", "counts again", "off by one", "divided by its total"),
        *("prior is left out", "is inverted", "prior is inverted", "halved", "given as the cov"),
        *("invgauss takes", "1 / eta where", "beta's prior is missing", "doubled"),
        *("leaves tau2 out", "counts 20 values", "lam2's prior", "as if it were 1"),
        *("bounds in sds", "loc has the wrong sign", "has the data", "prior is left out"),
        *("off by one", "all the data", "one too low", None, "prior is left out"),
        *("factor 1 / sd", "every row", "every row"),
    ],
    second: [
        *("variance is given as the sd", "values as one", "doubled", "mean of y where mu"),
        *("mean is left out", "1 / tau where", "shape, the term from beta", "prior is missing"),
        *("Rate and scale", "all the data for each", "s2 where t2", "variance where its sd"),
        *("theta's prior counts", "Rate and scale", "as if it were 1", "as loc", "values as one"),
        *("off by one", "off by one", "swapped", None, None, "off by one", "every row"),
        *("every row", "prior is left out", "factor 1 / sd", "bounds in sds", "loc is left out"),
        *("has the data", "variance where its precision", "given as the cov", "values as one"),
        *("is inverted", "prior is inverted", "halved", "not divided by the scale"),
        *("truncation is left out", "has the data", None, "counts again", "z out|every row", None),
        *("counts \\d+ values", "0 and 1 are swapped", "not divided by its variance"),
        *("leaves tau out", "once too often", "leaves w out", "doubled"),
    ],
}
_ONLY_A_LIST = re.compile(r"( The [\w, ]+ (is|are) wrong\.| [^.]* off by (up to )?\d| The gap|$)")


def outcomes(cases, models=None):
    """For each slip: its description, the check's words, and which outcome that is."""
    expected = iter(EXPECTED[cases])
    for build in cases.MODELS[:models]:
        model, _, slips = build()
        for variable, wrong, description in slips:
            result, words = tb.check_conditionals(model, {variable: wrong}), next(expected)
            told = re.split(r"the posterior is .*?\)\.", result.explanation()[0])[-1]
            if result.verdict != "disagree":
                outcome = "not found"
            elif words and re.search(words, told):
                outcome = "named rightly"
            else:
                outcome = "not named" if _ONLY_A_LIST.match(told) else "named otherwise"
            yield description, told, outcome


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="print every case, not only misses")
    show = parser.parse_args().show
    for cases in EXPECTED:
        counts = Counter()
        for description, told, outcome in outcomes(cases):
            counts[outcome] += 1
            if show or outcome != "named rightly":
                print(f"  {outcome}: {description}\n    {told[-300:]}", flush=True)
        print(cases.__name__, dict(counts))
