"""Each topic's worked example and exercise."""

import numpy as np
import pytest

import twinbayes as tb
from twinbayes import topics
from twinbayes.cli import main
from twinbayes.topics import arithmetic, source
from twinbayes.topics.exercise import Exercise
from twinbayes.topics.topic import for_side
from twinbayes.topics.worked import Worked

pytestmark = pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")


def worked(name):
    formula = source.formula_and_model(name)[0]
    inputs = source.plain_inputs(name, topics.load(name).by_hand.inputs)[0]
    return Worked.of(formula, inputs), formula(**for_side(inputs, "analytic"))


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_the_working_ends_in_what_the_formula_returns(name):
    example, returned = worked(name)
    values = returned if isinstance(returned, tuple) else (returned,)
    assert [step.value or step.code for step in example.results] == [*map(arithmetic.show, values)]


def test_a_line_shows_its_numbers():
    example, _ = worked("mean_and_variance")
    lines = {step.target: (step.filled, step.value) for step in example.working}
    assert lines["Q"] == ("np.sum(([9, 12, 15] - 12) ** 2)", "18")
    assert lines["b"] == ("2 + 18 / 2 + 2 * 3 / (2 * 5) * (12 - 7) ** 2", "26")
    assert [step.target for step in example.data] == ["y", "log_normal"]


def test_a_loop_shows_each_pass():
    gains = [step.value for step in worked("kalman")[0].working if step.target == "K"]
    assert gains == ["[[0.5]]", "[[0.3333]]"]  # 4 / (4 + 4), and 2 / (2 + 4)


def test_a_negative_number_keeps_its_brackets():
    def square(x):
        return x**2

    assert arithmetic.steps(square, {"x": -3})[1] == [
        arithmetic.Step("", "x ** 2", "(-3) ** 2", "9")
    ]


def verdict(text):
    """As `twinbayes check` gives it. Only a law that has no density to compare is sampled."""
    exec(text, names := {})
    result = tb.check_density(names["model"], names["claim"])
    if result.verdict == "inconclusive":
        result = tb.verify(names["model"], names["claim"], seed=0, tolerance=0.2)
    return result.verdict


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_an_exercise_accepts_its_answer_alone(name):
    exercise = Exercise.of(name)
    assert verdict(exercise.text(exercise.answer)) == "agree"
    with pytest.raises(ValueError, match="ellipsis"):
        verdict(exercise.text())
    *_, last = exercise.answer
    wrong = exercise.answer | {last: 1.3 * np.asarray(exercise.answer[last])}
    if exercise.family == "Categorical":  # its parameters cannot be scaled
        wrong = exercise.answer | {"probs": exercise.answer["probs"][::-1]}
    assert verdict(exercise.text(wrong)) == "disagree"


def test_a_student_works_an_exercise_with_hints(tmp_path, capsys):
    def attempt(alpha, beta):
        text = Exercise.of("beta_binomial").text()
        text = text.replace("alpha=...", f"alpha={alpha}").replace("beta=...", f"beta={beta}")
        (file := tmp_path / "exercise.py").write_text(text, encoding="utf-8")
        return main(["check", str(file), "--hint", "--no-sample"]), capsys.readouterr().out

    assert attempt("...", "...")[0] == 2
    code, hint = attempt("prior_alpha + successes.sum()", "prior_beta + trials.sum()")
    assert (code, "beta" in hint, "22" in hint) == (1, True, False)
    assert attempt("2 + 7", "5 + 17")[0] == 0


def test_the_plain_gp_formula_answers_the_exercise_on_unknown_scales():
    K = 1.5**2 * (np.array([[1, np.exp(-0.5)], [np.exp(-0.5), 1]]) + 1e-8 * np.eye(2))
    gain = K @ np.linalg.inv(K + 0.5**2 * np.eye(2))
    answer = {"mean": 0.5 + gain @ [0.5, 2.5], "cov": K - gain @ K}
    assert verdict(Exercise.of("gp_unknown_scales").text(answer)) == "agree"
