"""Each closed form opens with a `formula` that runs alone and gives what `posterior` does."""

import ast
import inspect
import pickle
from importlib import import_module

import numpy as np
import pytest
from formulas import GRIDDED, assert_formula_matches, easy_inputs, tolerances
from numpy.testing import assert_allclose

from twinbayes import topics
from twinbayes.topics.topic import for_side

each_topic = pytest.mark.parametrize("name", topics.CATALOGUE)
EXAMPLES = [(name, key) for name in topics.CATALOGUE for key in topics.load(name).examples]


def closed_form(name):
    return import_module(f"twinbayes.analytic.{name}")


def opening(name):
    """The file's imports from other packages, and its first definition."""
    _, *body = ast.parse(inspect.getsource(closed_form(name))).body
    imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    return [node for node in imports if not getattr(node, "level", 0)], body[len(imports)]


def results(name, seed, rows):
    """For each variant, `formula`, run without the rest of its file, and `posterior`."""
    imports, first = opening(name)
    alone = {}
    exec(ast.unparse([*imports, first]), alone)
    for inputs in easy_inputs(name, np.random.default_rng(seed), rows):
        plain = for_side(inputs, "analytic")
        yield alone["formula"](**plain), closed_form(name).posterior(**plain)


@each_topic
def test_formula_is_the_first_definition(name):
    _, first = opening(name)
    assert first.name == "formula"
    assert len(ast.get_docstring(first).splitlines()) == 1


@pytest.mark.parametrize(
    ("name", "seed", "rows"),
    [
        (name, seed, rows)
        for name in topics.CATALOGUE
        for seed, rows in enumerate([6, 20, 20, 75, 1_000])
        if rows <= 20 or name not in GRIDDED
    ],
)
def test_formula_equals_posterior(name, seed, rows):
    for found, exact in results(name, seed, rows):
        assert_formula_matches(name, found, exact)


@each_topic
def test_an_error_in_any_returned_value_is_caught(name):
    for found, exact in results(name, 0, 20):
        values = found if isinstance(found, tuple) else (found,)
        for k, value in enumerate(values):
            wrong = (*values[:k], value * (1 + 100 * tolerances(name)[0]), *values[k + 1 :])
            with pytest.raises(AssertionError, match=f"value {k}"):
                assert_formula_matches(name, wrong, exact)


def assert_survives_pickle(exact):
    loaded = pickle.loads(pickle.dumps(exact))
    assert type(loaded) is type(exact)
    assert loaded.log_evidence == exact.log_evidence
    draws = loaded.sample(3, seed=0)
    assert list(draws) == list(exact)
    for variable, law in exact.items():
        assert loaded[variable].labels == law.labels
        laws = [each if each.n_scores else each.marginals for each in (loaded[variable], law)]
        assert_allclose(*(each.logpdf(draws[variable]) for each in laws))
    # Use fills caches, which must pickle too.
    assert exact.to_frame().equals(pickle.loads(pickle.dumps(exact)).to_frame())


@pytest.mark.parametrize(("name", "key"), EXAMPLES)
def test_an_example_survives_pickle(name, key):
    topic = topics.load(name)
    assert_survives_pickle(topic.posterior(**for_side(topic.examples[key].inputs(), "analytic")))


@each_topic
def test_every_variant_survives_pickle(name):
    for _, exact in results(name, 0, 20):
        assert_survives_pickle(exact)
