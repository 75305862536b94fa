"""Each variable's claimed law beside the right one: their parameters, and their densities."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Distribution
from twinbayes.checks.density.findings import Laws
from twinbayes.checks.draws import traces

from . import canvas, laws
from .images import Image
from .selection import View
from .tables import Table

MOST_VARIABLES, MOST_NUMBERS, MOST_PAIRED = 12, 9, 1_000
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
        curves: Curves = {view.names.unproved: ("claim", each.claimed)}
        if each.right is each.claimed or (each.right is None and result.is_exact):
            curves = {view.names.proved: ("exact", each.claimed)}
        elif each.right is not None:
            curves[view.names.right] = ("exact", each.right)
        drawable = {label: curve for label, curve in curves.items() if curve[1].is_normalised}
        wanted = len(curves) > 1 or each.given or not has_figures
        image = _figure(view, name, drawable, each.given) if wanted and drawable else None
        shown.append(Part(_table(name, curves, each.given), image))
    return shown


def inputs_table(inputs: dict[str, Any], changed: Collection[str]) -> Table:
    """For a formula that was tried on many."""
    rows = [
        [
            f"{name} (changed)" if name in changed else name,
            _numbers(value) if np.asarray(value).dtype.kind in "iufb" else f"{value!r:.60}",
        ]
        for name, value in inputs.items()
    ]
    return Table("The inputs", "What follows is the check on these.", ["", "value"], rows)


def _numbers(value: Any, digits: int = 4) -> str:
    array = np.asarray(value, float) + 0.0  # or a negative zero keeps its sign
    formats: Any = {"float_kind": lambda number: f"{number:.{digits}g}"}
    shortened: Any = {"threshold": MOST_NUMBERS, "edgeitems": 2 if array.ndim == 1 else 1}
    array = array.reshape(()) if array.size == 1 else array
    return np.array2string(array, 200, separator=", ", formatter=formats, **shortened)


def _given(given: dict[str, Any]) -> str:
    return " and ".join(f"{k} = {' '.join(_numbers(v).split())}" for k, v in given.items())


def _table(name: str, curves: Curves, given: dict[str, Any]) -> Table:
    both = [law for _, law in curves.values()]
    columns, notes = [_parameters(law) for law in both], []
    shape, both_known = both[0].event_shape, all(law.is_normalised for law in both)
    if len(both) > 1 and both_known and both[0].size > MOST_NUMBERS:
        at = np.unravel_index(_telling_entries(*both)[0], shape)
        columns = [{key: _at(value, at, shape) for key, value in each.items()} for each in columns]
        notes.append(f"These are for {name}[{', '.join(map(str, at))}], which differs most.")
    if given:
        notes.append(f"The law depends on other variables. Here {_given(given)}.")
    rows = [["family", *map(_family, both)]]
    for key in dict.fromkeys(key for column in columns for key in column):
        values: list[Any] = [column.get(key) for column in columns]
        rows.append([key, *_told_apart(values)])
    title = f"The law of {name}" + (f" given {', '.join(given)}" if given else "")
    return Table(title, " ".join(notes), ["", *curves], rows)


def _told_apart(values: list[Any]) -> list[str]:
    """To four digits, or as many more as it takes for a difference to show."""
    tries = [["–" if x is None else _numbers(x, digits) for x in values] for digits in range(4, 9)]
    return next((cells for cells in tries if len(set(cells)) == len(cells)), tries[0])


def _at(value: Any, entry: tuple[Any, ...], shape: tuple[int, ...]) -> Any:
    """A parameter of one entry, unless all share it."""
    return np.asarray(value)[entry] if np.shape(value)[: len(shape)] == shape else value


def _family(law: Distribution) -> str:
    if not law.is_normalised:
        return "known up to a constant, so it cannot be drawn"
    return "Gaussian" if law.is_gaussian else law.name


def _parameters(law: Distribution) -> dict[str, Any]:
    if not law.is_normalised:
        return {}
    if law.is_gaussian and 1 < law.size**2 <= MOST_NUMBERS:
        return {"mean": law.mean, "covariance": law.cov}
    numeric = {k: v for k, v in law.parameters.items() if np.asarray(v).dtype.kind in "iuf"}
    return ({} if law.is_gaussian else numeric) | {"mean": law.mean, "sd": law.sd}


def _figure(view: View, name: str, curves: Curves, given: dict[str, Any]) -> Image | None:
    first, last = (list(curves.values())[k][1] for k in (0, -1))
    labels, draws = _entries(view, name, first, given)
    extent = laws.bulk if draws is None else laws.span  # far draws may be the very fault
    spans = {
        k: [extent(law, k) for _, law in curves.values()]
        for k in _telling_entries(first, last)
        if np.ravel(first.sd)[k] != 0 and np.ravel(last.sd)[k] != 0
    }
    if not spans:
        return None
    title = f"Given {_given(given)}" if given else ""
    title = title if len(title) <= 60 else f"Given one value of {', '.join(given)}"
    remarks = []

    def draw(on: canvas.Canvas) -> None:
        for k, (*others, main) in spans.items():
            whole = laws.union(main, *others)
            apart = others and not (laws.fits(main, others[0]) and laws.fits(others[0], main))
            views = {"": whole}
            if apart:
                views = {
                    f"Where {view.names.right} lies": main,
                    f"Where {view.names.unproved} lies": others[0],
                }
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
        caption = f"{view.names.unproved.capitalize()} for {name}, beside {view.names.right}"
    else:
        whose = "the exact law of" if "exact" in curves else f"{next(iter(curves))} for"
        caption = f"{whose.capitalize()} {name}"
    caption += f" and {view.draws_name}." if draws is not None else "."
    if first.size > len(spans):
        which = "differ most" if len(curves) > 1 else "come first"
        caption += f" Shown are the {len(spans)} of its {first.size:,} entries that {which}."
    return Image.of(figures, " ".join([caption, *dict.fromkeys(remarks)]), name="law")


def _densities(on: canvas.Canvas, curves: Curves, index: int, within: laws.Span) -> float:
    """Draws them, and returns the height of the one that the panel holds most of."""
    tops = []
    for place, (label, (role, law)) in enumerate(curves.items()):
        x, y = laws.curve(law, index, within)
        if law.is_discrete:
            on.bars(x, y, role, label, place, len(curves))
        else:
            on.line(x, y, role, label)
        is_own = within in (laws.span(law, index), laws.bulk(law, index))
        tops.append((is_own, y[np.isfinite(y)].max(initial=0)))
    return max(tops)[1]


def _entries(
    view: View, name: str, law: Distribution, given: dict[str, Any]
) -> tuple[list[str], np.ndarray | None]:
    """Each entry's name, and the (draw, entry) draws if they are of this very law."""
    result = view.result
    if result.trace is None or name not in result.trace["posterior"]:
        if len(members := name.strip("()").split(", ")) == law.size > 1:  # a joint law of scalars
            return members, None
        places = (", ".join(map(str, index)) for index in np.ndindex(law.event_shape))
        return [f"{name}[{place}]" if law.size > 1 else name for place in places], None
    usable = not given and result.draws and result.draws.n_tests
    draws = traces.values(result.trace, name).reshape(-1, law.size) if usable else None
    return traces.entry_names(result.trace, name), draws


def _telling_entries(claimed: Distribution, right: Distribution) -> list[int]:
    (mean, sd), (right_mean, right_sd) = _place_and_size(claimed), _place_and_size(right)
    with np.errstate(all="ignore"):
        gaps = np.abs(mean - right_mean) / right_sd + np.abs(np.log(sd / right_sd))
    return np.argsort(-np.nan_to_num(gaps).round(9), kind="stable")[:2].tolist()


def _place_and_size(law: Distribution) -> tuple[np.ndarray, np.ndarray]:
    """The means and sds. A law with none gives the middle and half-width of a 68% interval."""
    if np.isfinite(law.sd).all() or law.marginals is None:
        return np.ravel(law.mean), np.ravel(law.sd)
    low, high = law.marginals.interval(0.68)
    return np.ravel(low + high) / 2, np.ravel(high - low) / 2


def _wrongest_pair(claimed: Distribution, right: Distribution) -> list[int]:
    """Single entries cannot show a wrong correlation."""
    if not (claimed.is_gaussian and right.is_gaussian and claimed.size <= MOST_PAIRED):
        return []
    with np.errstate(all="ignore"):
        ours, theirs = (law.cov / np.outer(law.sd, law.sd) for law in (claimed, right))
    gaps = np.triu(np.nan_to_num(np.abs(ours - theirs)), 1)
    return list(divmod(int(gaps.argmax()), len(gaps))) if gaps.max() > 1e-3 else []
