"""Draw docs/twins.png, the README's figure, from a real run."""

from pathlib import Path

import twinbayes as tb
from twinbayes.reports.canvas import panels
from twinbayes.topics import load
from twinbayes.topics.topic import for_side

topic = load("gaussian_process")
example = topic.examples["sine"]
inputs = for_side(example.inputs(), "analytic")
exact = topic.posterior(**inputs)
result = tb.assert_agrees(topic.build_model(**for_side(example.inputs(), "model")), exact)
draws = {"f_new": result.trace["posterior"]["f_new"].to_numpy().reshape(-1, len(inputs["X_new"]))}
(figure,) = panels(lambda canvas: example.picture(canvas, inputs, exact, draws))
figure.set_figwidth(9)
figure.savefig(Path(__file__).parents[1] / "docs" / "twins.png", dpi=100)
