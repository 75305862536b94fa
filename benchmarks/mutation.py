"""Whether the density check ever agrees with a wrong claim, or disagrees with a right one.

    python benchmarks/mutation.py [--models 5016] [--first 0] [--family NAME]
    python benchmarks/mutation.py --gibbs --models 600

docs/verdict.md has the table and the method. A model is made from its number alone, and each miss
is printed with that number.
"""

import argparse
import multiprocessing
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import gibbs_mutation
import mpmath as mp
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from families import FAMILIES, build
from grammar import DIGITS
from mutants import changed_supports, distance, moved_parameters

from twinbayes.analytic.distributions import as_distribution
from twinbayes.checks.density.check import DensityJudge
from twinbayes.memory import collect_less_often

VERDICTS = ["agree", "inconclusive", "disagree"]
KINDS = ["parameter moved", "term dropped", "support changed", "evidence shifted"]
#: The first seven families are the quickest to check, and come up twice as often.
ROUND = [*FAMILIES, *list(FAMILIES)[:7]]


class Trial:
    """One model. One in eight is in single precision throughout."""

    def __init__(self, number):
        self.number, self.rng = number, np.random.default_rng(number)
        self.family = ROUND[number % len(ROUND)]
        self.single = self.rng.random() < 1 / 8

    def run(self):
        """A count for each (family, precision, kind of claim, verdict)."""
        floats, tally = "float32" if self.single else "float64", Counter()
        with pytensor.config.change_flags(floatX=floats), mp.workdps(DIGITS):
            for kind, verdict in self._verdicts():
                tally[self.family, floats, kind, verdict] += 1
                if verdict == ("disagree" if kind == "right" else "agree"):
                    print(f"model {self.number}: {kind}: {verdict}", file=sys.stderr, flush=True)
        return tally

    def prepare(self):
        self.model, self.parts = build(self.family, self.rng, self.single)
        self.judge = DensityJudge(self.model, explain=False)
        solved = [part.solve(slice(None), 1) for part in self.parts]
        self.laws = {name: law for laws, _ in solved for name, law in laws.items()}
        self.evidence = None if self.parts[0].gibbs else float(sum(each for _, each in solved))

    def check(self, laws, evidence=None):
        claim = {name: law.as_claim() for name, law in laws.items()}
        if not self.parts[0].gibbs:
            return self.judge.claim(self.judge.read(claim), evidence)
        checks = [result.density for result in self.judge.conditionals(claim).values()]
        return max(checks, key=lambda each: (VERDICTS.index(each.verdict), each.resolution))

    def _verdicts(self):
        self.prepare()
        right = self.check(self.laws, self.evidence)
        yield "right", right.verdict
        if right.verdict != "agree":
            return
        for kind, name, law in self._mutants(right.resolution):
            yield kind, self.check({name: law} | self.laws | {name: law}).verdict
        if self.evidence is not None:
            shift = self.rng.choice([-1, 1]) * right.evidence_resolution
            yield "evidence shifted", self.check(self.laws, self.evidence + shift).verdict
        if self._add_wall():
            yield "support changed", self.check(self.laws).verdict

    def _mutants(self, size):
        for name, law in self.laws.items():
            for wrong in moved_parameters(law, size, self.rng):
                yield "parameter moved", name, wrong
            for wrong in changed_supports(law, size, self.rng):
                yield "support changed", name, wrong
        for part in self.parts:
            for rows, prior in [(slice(-1), 1), (slice(None), 0)]:
                with suppress(ValueError, ZeroDivisionError):  # no law is left without the term
                    for name, wrong in part.solve(rows, prior)[0].items():
                        right = self.laws[name]
                        if distance(right.at(**right.typical), wrong.at(**right.typical)) >= size:
                            yield "term dropped", name, wrong

    def _add_wall(self):
        """For a law of dependent entries: the model rules out all beyond 1 to 5 sds, one way."""
        if self.family not in ("regression", "Wishart"):
            return False
        law = as_distribution(self.laws["a"].at())
        weights = self.rng.normal(size=law.size) / np.ravel(law.sd)
        values = (law.sample(100_000, self.rng) - law.mean).reshape(-1, law.size) @ weights
        limit = np.quantile(values, 1 - 10 ** self.rng.uniform(-4, -1))
        with self.model:
            side = pt.dot((self.model["a"] - law.mean).ravel(), weights)
            pm.Potential("wall", pt.switch(side < limit, 0, -np.inf))
        self.judge = DensityJudge(self.model, explain=False)
        return True


def run(number):
    return Trial(number).run()


def count(tally, *wanted):
    return sum(n for key, n in tally.items() if set(wanted) <= set(key))


def row(tally, title, *wanted):
    right = [count(tally, "right", verdict, *wanted) for verdict in VERDICTS]
    wrong = [count(tally, verdict, *wanted) - n for verdict, n in zip(VERDICTS, right, strict=True)]
    cells = [sum(right), *right[1:], sum(wrong), wrong[1], wrong[0]]
    return f"| {title} | {' | '.join(f'{n:,}' for n in cells)} |"


def table(tally):
    lines = [
        "| Models | Right claims | Inconclusive | Disagree | Mutants | Inconclusive | Agree |",
        "|---" + "|--:" * 6 + "|",
        *(row(tally, family, family) for family in FAMILIES),
        row(tally, "**all**"),
        row(tally, "of these, in float32", "float32"),
    ]
    kinds = ", ".join(f"{kind} {count(tally, kind):,}" for kind in KINDS)
    return "\n".join([*lines, "", f"Mutants: {kinds}."])


def gibbs_table(tally):
    families = [*gibbs_mutation.FAMILIES, gibbs_mutation.DERIVED]
    rows = [*(row(tally, family, family) for family in families), row(tally, "**all**")]
    return "\n".join([*table(tally).splitlines()[:2], *rows])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=5_016)
    parser.add_argument("--first", type=int, default=0, help="the number of the first model")
    parser.add_argument("--family", choices=FAMILIES)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--gibbs", action="store_true", help="the families of gibbs_mutation.py")
    options = parser.parse_args()
    one, show = (gibbs_mutation.run, gibbs_table) if options.gibbs else (run, table)
    numbers = range(options.first, options.first + options.models)
    numbers = [n for n in numbers if options.family in (None, Trial(n).family)]
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(options.jobs, context, collect_less_often) as pool:
        print(show(sum(pool.map(one, numbers, chunksize=6), Counter())))


if __name__ == "__main__":
    main()
