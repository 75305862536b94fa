"""What a topic is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike

type Inputs = dict[str, Any]
#: Each variable's draws, shaped (draw, ...), with the chains joined.
type Draws = Mapping[str, np.ndarray]
#: Who a mark speaks for. The report gives each role one colour throughout.
type Role = Literal["exact", "nuts", "data", "context", "rival", "claim"]


class Canvas(Protocol):
    """What a topic may draw on. The report supplies it, so topics need no plotting library."""

    def panel(self, x_label: str, y_label: str, title: str = "") -> None:
        """Start a set of axes; later marks go on it."""

    def limits(self, x: ArrayLike | None = None, y: ArrayLike | None = None, log: str = "") -> None:
        """Fix the panel's ranges. `log` names its logarithmic axes: "x", "y" or "xy"."""

    def line(self, x: ArrayLike, y: ArrayLike, role: Role, label: str = "") -> None: ...

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, role: Role, label: str = ""
    ) -> None: ...

    def points(
        self, x: ArrayLike, y: ArrayLike, role: Role, label: str = "", group: int = 0
    ) -> None:
        """`group` chooses the marker, to tell classes apart."""

    def histogram(self, values: ArrayLike, role: Role, label: str = "") -> None: ...


@dataclass(frozen=True)
class Sides:
    """An input that each twin takes in its own form, such as a kernel."""

    analytic: Any
    model: Any


@dataclass(frozen=True)
class Slider:
    label: str
    values: Sequence[float]
    start: float


@dataclass(frozen=True)
class Explorer:
    """A figure that the reader steers."""

    sliders: list[Slider]
    #: Takes a canvas and a value from each slider; draws, and returns a sentence to go with it.
    frame: Callable[..., str]
    caption: str


@dataclass(frozen=True)
class Example:
    title: str
    story: str
    #: Builds the keywords that both twins take.
    inputs: Callable[[], Inputs]
    #: Draws the example's own picture from its inputs, exact posterior and NUTS draws.
    picture: Callable[[Canvas, Inputs, Any, Draws], None]
    #: What the picture shows; also its alt text.
    caption: str
    credit: str = ""
    explorer: Callable[[Inputs, Draws], Explorer] | None = None
    #: Sample the form in `models/fast/`, as the textbook model would take over a minute.
    fast: bool = False


@dataclass(frozen=True)
class ByHand:
    """All that is written of a topic's worked example and exercise. The rest is computed."""

    #: Keywords of both twins, few and round enough to put through `formula` on paper.
    inputs: Inputs
    #: The variable whose law the exercise asks for.
    ask: str
    #: The inputs that the exercise changes.
    then: Inputs = field(default_factory=dict)
    #: Where that law has no closed form, values of its parents in the posterior's `conditionals`.
    given: Inputs = field(default_factory=dict)
    #: A sentence to add to the exercise, with `$LaTeX$`.
    remark: str = ""


@dataclass(frozen=True)
class Topic:
    question: str
    posterior: Callable[..., Any]
    build_model: Callable[..., Any]
    examples: dict[str, Example]
    by_hand: ByHand
    #: Text with `$LaTeX$`, in which an indented line is a displayed formula. In the derivation, a
    #: blank line starts the next step.
    model: str = ""
    derivation: str = ""


def for_side(inputs: Inputs, side: Literal["analytic", "model"]) -> Inputs:
    return {k: getattr(v, side) if isinstance(v, Sides) else v for k, v in inputs.items()}
