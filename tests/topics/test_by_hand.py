"""Each topic's worked example and exercise."""

import numpy as np
import pytest

from twinbayes import topics
from twinbayes.cli import main
from twinbayes.topics import arithmetic, source
from twinbayes.topics.exercise import Exercise
from twinbayes.topics.topic import for_side
from twinbayes.topics.worked import Worked

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning"),
]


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


@pytest.fixture
def attempt(tmp_path, monkeypatch, capsys):
    """Runs the page's command on a text of the exercise's file."""
    monkeypatch.chdir(tmp_path)

    def run(exercise, text):
        (tmp_path / exercise.file_name).write_text(text, encoding="utf-8")
        return main(exercise.command.split()[1:]), capsys.readouterr().out

    return run


@pytest.mark.parametrize("name", topics.CATALOGUE)
def test_an_exercise_accepts_its_answer_alone(name, attempt):
    exercise, rounded = Exercise.of(name), np.vectorize(lambda x: float(f"{x:.4g}"))
    answer = {key: rounded(value) for key, value in exercise.answer.items()}  # as on the page
    code, said = attempt(exercise, exercise.text(answer))
    assert code == 0, said
    assert attempt(exercise, exercise.text())[0] == 2
    *_, last = answer
    code, said = attempt(exercise, exercise.text(answer | {last: answer[last] + 1}))
    assert code == 1, said


def test_a_student_works_an_exercise_with_hints(attempt):
    exercise = Exercise.of("beta_binomial")
    text = exercise.text().replace("alpha=...", "alpha=prior_alpha + successes.sum()")
    code, hint = attempt(exercise, text.replace("beta=...", "beta=prior_beta + trials.sum()"))
    assert (code, "beta" in hint, "22" in hint) == (1, True, False)
    assert attempt(exercise, text.replace("beta=...", "beta=5 + 17"))[0] == 0


def test_the_plain_gp_formula_answers_the_exercise_on_unknown_scales(attempt):
    """The model's jitter must not count against a student who leaves it out."""
    K = 1.5**2 * np.array([[1, np.exp(-0.5)], [np.exp(-0.5), 1]])
    gain, exercise = K @ np.linalg.inv(K + 0.5**2 * np.eye(2)), Exercise.of("gp_unknown_scales")
    answer = {"mean": 0.5 + gain @ [0.5, 2.5], "cov": K - gain @ K}
    assert attempt(exercise, exercise.text(answer))[0] == 0
