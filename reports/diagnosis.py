"""Each variable's claimed law beside the right one: their parameters, and their densities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Distribution
from twinbayes.checks.density.findings import Laws
from twinbayes.checks.draws import traces

from . import canvas, laws
from .images import Image
from .selection import RIGHT, View
from .tables import Table

MOST_VARIABLES, MOST_NUMBERS, MOST_PAIRED = 12, 16, 1_000
#: A label for the legend, and the role and the law that go with it.
type Curves = dict[str, tuple[str, Distribution]]


@dataclass(frozen=True)
class Part:
    table: Table
    image: Image | None


def parts(view: View, has_figures: bool) -> list[Part]:
    """Wrong variables come first. A right one is drawn only if no figure of the draws shows it."""
    result = view.result
    found = {name: Laws(law, None, {}) for name, law in result.claim.marginals.items()}
    found |= result.density.laws if result.density else {}
    names = sorted(found, key=lambda name: found[name].right is found[name].claimed)
    shown = []
    for name in names[:MOST_VARIABLES]:
        each = found[name]
        curves: Curves = {view.unproved: ("claim", each.claimed)}
        if each.right is each.claimed:
            curves = {"exact": ("exact", each.claimed)}
        elif each.right is not None:
            curves[RIGHT] = ("exact", each.right)
        elif view.role == "exact":
            curves = {"exact": ("exact", each.claimed)}
        drawn = len(curves) > 1 or bool(each.given) or not has_figures
        image = _figure(view, name, curves, each.given) if drawn else None
        shown.append(Part(_table(name, curves, each.given), image))
    return shown


def _numbers(value: Any, digits: int = 4) -> str:
    array = np.asarray(value, float)
    if array.size > MOST_NUMBERS:
        return " × ".join(f"{n:,}" for n in array.shape) + " numbers"
    formats: Any = {"float_kind": lambda number: f"{number:.{digits}g}"}
    return np.array2string(array, 200, separator=", ", formatter=formats)


def _given(given: dict[str, Any]) -> str:
    return " and ".join(f"{k} = {' '.join(_numbers(v).split())}" for k, v in given.items())


def _table(name: str, curves: Curves, given: dict[str, Any]) -> Table:
    both = [law for _, law in curves.values()]
    columns = [_parameters(law) for law in both]
    rows = [["family", *("Gaussian" if law.is_gaussian else law.name for law in both)]]
    for key in dict.fromkeys(key for column in columns for key in column):
        values: list[Any] = [column.get(key) for column in columns]
        for digits in range(4, 11):  # enough to tell the two apart
            cells = ["–" if value is None else _numbers(value, digits) for value in values]
            if len(set(cells)) == len(cells) or np.allclose(values[0], values[-1], 1e-8, 0):
                break
        rows.append([key, *cells])
    note = f"The law depends on other variables. Here {_given(given)}." if given else ""
    title = f"The law of {name}" + (f" given {', '.join(given)}" if given else "")
    return Table(title, note, ["", *curves], rows)


def _parameters(law: Distribution) -> dict[str, Any]:
    if law.is_gaussian and 1 < law.size**2 <= MOST_NUMBERS:
        return {"mean": law.mean, "covariance": law.cov}
    numeric = {k: v for k, v in law.parameters.items() if np.asarray(v).dtype.kind in "iuf"}
    return ({} if law.is_gaussian else numeric) | {"mean": law.mean, "sd": law.sd}


def _figure(view: View, name: str, curves: Curves, given: dict[str, Any]) -> Image | None:
    first, last = (list(curves.values())[k][1] for k in (0, -1))
    spans = {
        k: [laws.span(law, k) for _, law in curves.values()]
        for k in _telling_entries(first, last)
        if np.ravel(first.sd)[k] != 0 and np.ravel(last.sd)[k] != 0
    }
    if not spans:
        return None
    labels, draws = _entries(view, name, first, given)
    title = f"Given {_given(given)}" if given else ""
    title = title if len(title) <= 60 else f"Given one value of {', '.join(given)}"
    remarks = []

    def draw(on: canvas.Canvas) -> None:
        for k, (*others, main) in spans.items():
            whole = laws.union(main, *others)
            apart = others and not (laws.fits(main, others[0]) and laws.fits(others[0], main))
            views = {"": whole}
            if apart:
                views = {f"Where {RIGHT} lies": main, f"Where {view.unproved} lies": others[0]}
                remarks.append("The two laws are too unlike for one scale, so each has a panel.")
            for heading, within in views.items():
                y_label = "probability" if first.is_discrete else "density"
                on.panel(labels[k], y_label, ". ".join(filter(None, [heading, title])))
                if draws is not None:
                    on.histogram(draws[:, k], "nuts", view.draws_name)
                top = _densities(on, curves, k, within)
                on.limits(x=within, y=(0, 1.15 * top) if apart else None)
        if len(curves) > 1 and (pair := _wrongest_pair(first, last)):
            on.panel(labels[pair[0]], labels[pair[1]], title)
            for label, (role, law) in curves.items():
                x, y = laws.ellipses(law, pair)[-1].T
                on.line(x, y, role, f"{label}, 95%")
            remarks.append("The ellipses are of the pair whose correlation is furthest out.")

    figures = canvas.panels(draw)
    if len(curves) > 1:
        caption = f"{view.unproved.capitalize()} for {name}, beside {RIGHT}"
    else:
        whose = "the exact law of" if "exact" in curves else f"{view.unproved} for"
        caption = f"{whose.capitalize()} {name}"
    caption += f" and {view.draws_name}." if draws is not None else "."
    if first.size > len(spans):
        which = "differ most" if len(curves) > 1 else "come first"
        caption += f" Of its {first.size:,} entries, those are shown that {which}."
    return Image.of(figures, " ".join([caption, *dict.fromkeys(remarks)]), name="law")


def _densities(on: canvas.Canvas, curves: Curves, index: int, within: laws.Span) -> float:
    """Draws them, and returns the height of the one that the panel holds most of."""
    tops = []
    for place, (label, (role, law)) in enumerate(curves.items()):
        x, y = laws.curve(law, index, within)
        if law.is_discrete:
            on.bars(x, y, role, label, 0.32 * (place - (len(curves) - 1) / 2))
        else:
            on.line(x, y, role, label)
        tops.append((laws.span(law, index) == within, y[np.isfinite(y)].max(initial=0)))
    return max(tops)[1]


def _entries(
    view: View, name: str, law: Distribution, given: dict[str, Any]
) -> tuple[list[str], np.ndarray | None]:
    """Each entry's name, and the (draw, entry) draws if they are of this very law."""
    result = view.result
    if result.trace is None or name not in result.trace["posterior"]:
        places = (", ".join(map(str, index)) for index in np.ndindex(law.event_shape))
        return [f"{name}[{place}]" if law.size > 1 else name for place in places], None
    usable = not given and result.draws and result.draws.n_tests
    draws = traces.values(result.trace, name).reshape(-1, law.size) if usable else None
    return traces.entry_names(result.trace, name), draws


def _telling_entries(claimed: Distribution, right: Distribution) -> list[int]:
    with np.errstate(all="ignore"):
        gaps = np.abs(np.ravel(claimed.mean) - np.ravel(right.mean)) / np.ravel(right.sd)
        gaps += np.abs(np.log(np.ravel(claimed.sd) / np.ravel(right.sd)))
    return sorted(np.argsort(-np.nan_to_num(gaps), kind="stable")[:2].tolist())


def _wrongest_pair(claimed: Distribution, right: Distribution) -> list[int]:
    """Single entries cannot show a wrong correlation."""
    if not (claimed.is_gaussian and right.is_gaussian and claimed.size <= MOST_PAIRED):
        return []
    with np.errstate(all="ignore"):
        ours, theirs = (law.cov / np.outer(law.sd, law.sd) for law in (claimed, right))
    gaps = np.triu(np.nan_to_num(np.abs(ours - theirs)), 1)
    return list(divmod(int(gaps.argmax()), len(gaps))) if gaps.max() > 1e-3 else []
