"""A topic's worked example and exercise, as part of its page."""

from urllib.parse import quote

from .reports.rendering import render
from .topics import source
from .topics.exercise import Exercise
from .topics.topic import Topic, for_side
from .topics.worked import Worked, listing, stated


def by_hand(name: str, topic: Topic) -> str:
    inputs = source.plain_inputs(name, topic.by_hand.inputs)[0]
    exact, exercise = topic.posterior(**for_side(inputs, "analytic")), Exercise.of(name)
    return render(
        "by_hand.html",
        worked=Worked.of(source.formula_and_model(name)[0], inputs),
        laws=[part for variable, law in exact.items() for part in stated(variable, law)],
        exercise=exercise,
        changes=listing(topic.by_hand.then | exercise.given),
        remark=topic.by_hand.remark,
        answer=listing(exercise.answer),
        download="data:text/x-python;charset=utf-8," + quote(exercise.text()),
    )
