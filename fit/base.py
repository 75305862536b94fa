"""What every kind of fit has, in the data's own units and names."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ..checks.threads import one_blas_thread
from ..reports import fit_text
from . import answer, caller, design, new_rows
from .adequacy import Adequacy
from .keywords import Options
from .record import record
from .table import Data, Table

if TYPE_CHECKING:
    from ..checks.result import Result

#: Each variable's draws, shaped (draw, ...), with the chains joined.
type Draws = Mapping[str, np.ndarray]


class Fit(ABC):
    """A closed-form answer. Nothing is sampled, and PyMC is not imported, until it is asked for."""

    kind: ClassVar[str]
    #: Set by `_fit`, as are those below it.
    title: str
    #: The number of rows that were used.
    rows: int
    #: The closed form, on standardised columns. `summary()` is in the data's units.
    posterior: Any
    #: Each part of the prior: its `law` in words, its numbers, and their `source`.
    priors: dict[str, dict[str, Any]]
    #: A row for each estimate, with `mean`, `sd`, `low` and `high`.
    _summary: pd.DataFrame
    #: The columns that new rows need, from `new_rows.pattern`.
    _inputs: pd.DataFrame
    #: What the twins are compared on.
    compared: str = answer.STANDARDISED

    def __init__(self, data: Data, options: Options) -> None:
        self._progress = vars(options).pop("progress")
        self.options = options
        #: A row for each row or step of the data. The command writes each as NAME.csv.
        self.details: dict[str, pd.DataFrame] = {}
        #: What the latest `verify()` found.
        self.result: Result | None = None
        self._sampled: dict[str, np.ndarray] = {}
        self._sampling_limits: list[tuple[float, float, str]] = []
        table = Table(data, options)
        self.source, self.notes = table.name, table.notes
        try:
            with one_blas_thread():  # the work is small factorisations, which threads only slow
                self._fit(table, options)
        except np.linalg.LinAlgError:  # our failure, not the input's
            raise
        except ValueError as error:  # what was left out is often the cause
            raise ValueError("\n  ".join([str(error), *self.notes])) from None
        self.dropped = table.dropped

    @abstractmethod
    def _fit(self, table: Table, options: Options) -> None:
        """Keep no closure and not the table: a fit must survive `pickle`."""

    @abstractmethod
    def _judge(self) -> Adequacy:
        """The check of fit."""

    @abstractmethod
    def _build_model(self) -> Any:
        """The sampled twin. Only this may import PyMC."""

    @abstractmethod
    def _estimates(self, draws: Draws) -> np.ndarray:
        """From draws of the model to draws of the rows of `summary()`, in columns."""

    @abstractmethod
    def _pictured(self) -> dict[str, Any]:
        """The keywords of this kind's function in `reports.fit_pictures`."""

    def _compared(self, draws: Draws) -> tuple[pd.DataFrame, np.ndarray]:
        """What NUTS sampled, in the data's units: rows like `summary()`'s, and their draws."""
        estimates = self._estimates(draws)
        sampled = np.ptp(estimates, axis=0) > 0  # neither NaN nor fixed
        return self._summary[sampled], estimates[:, sampled]

    def _predict(self, rows: pd.DataFrame) -> dict[str, Any]:
        """The columns of `predict`, for complete rows that are typed like `_inputs`."""
        raise NotImplementedError

    def _new_rows(self, table: Table) -> pd.DataFrame:
        return new_rows.like(self._inputs, table)

    def _say(self, text: str) -> None:
        if self._progress:
            self._progress(text)

    def _limit_sampling(self, count: float, most: float, what: str) -> None:
        """A limit that only NUTS has. It waits for `model`, unless NUTS is sure to follow."""
        self._sampling_limits.append((count, most, what))
        if caller.current().will_sample:
            self._require_sampleable(f"; give {caller.option('exact_only')}")

    def _require_sampleable(self, advice: str = "; the closed form's answer stands") -> None:
        for limit in self._sampling_limits:
            design.require_at_most(*limit, advice)

    def summary(self) -> pd.DataFrame:
        """Each estimate's mean, sd, low and high; after `verify()`, also nuts_mean and nuts_sd."""
        return self._summary.assign(**self._sampled)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Shown, and included in the JSON."""
        return {}

    @cached_property
    def adequacy(self) -> Adequacy:
        """Whether the model fits the data: its `verdict`, `checks`, `scores` and `advice`.

        It is found on first use, as it often costs more than the fit.
        """
        with one_blas_thread():
            return self._judge()

    def predict(self, new: Any) -> pd.DataFrame:
        """A row for each row of the DataFrame `new`, on its index. One with a gap gets NaN.

        `attrs["notes"]` of the result remarks on such rows, and on those outside the fitted range.
        """
        table = Table(new, self.options, main=False)
        rows = self._new_rows(table)
        with one_blas_thread():
            found = pd.DataFrame(self._predict(rows), rows.index)
        if len(found) < len(table.rows):  # NaN among plain booleans would count as true
            found = found.astype(dict.fromkeys(found.select_dtypes(bool), "boolean"))
        found = found.reindex(table.rows).set_axis(table.index)
        found.attrs["notes"] = table.notes
        return found

    @cached_property
    def model(self) -> Any:
        """The PyMC model of the same problem as `posterior`, built on first use."""
        self._require_sampleable()
        return self._build_model()

    @property
    def claim(self) -> Any:
        """What the closed form says of `model`, for `tb.verify` or `tb.check_density`."""
        return self.posterior

    def verify(self, **sampling: Any) -> Result:
        """Whether NUTS on `model` agrees with the closed form. Takes `tb.verify`'s keywords.

        Where the sampled twin cannot be built, the verdict is "inconclusive" and says why.
        """
        self._require_sampleable()
        from ..checks.claims import Claim
        from ..checks.draws.verdict import DrawsCheck
        from ..checks.result import Result
        from ..checks.verify import verify

        defaults = {"seed": self.options.seed, "progress": self._progress}
        with one_blas_thread():
            try:
                model = self.model
            except ValueError as refusal:
                reason = f"the sampled twin cannot be built, as {str(refusal).rstrip('.')}"
                check = DrawsCheck("inconclusive", np.nan, problems=[reason])
                result = Result(Claim({}, {}, None), check)
            else:
                result = verify(model, self.claim, **defaults | sampling)
        self.result, self._sampled = result, {}
        if result.trace is not None:
            draws = self._estimates(_joined(result.trace))
            self._sampled = {"nuts_mean": draws.mean(axis=0), "nuts_sd": draws.std(axis=0, ddof=1)}
        return result

    def to_dict(self) -> dict[str, Any]:
        """All that is printed and shown, with the keys of fit.json."""
        return record(self)

    def to_html(self) -> str:
        """The text of the page that `report` writes."""
        from ..reports import fit_page, fit_pictures

        with one_blas_thread():
            pictures = getattr(fit_pictures, self.kind)(**self._pictured())
            compared = None
            if self.result is not None and (trace := self.result.trace) is not None:
                closed, draws = self._compared(_joined(trace))
                shape = [trace["posterior"].sizes[dim] for dim in ("chain", "draw")]
                compared = closed, draws.reshape(*shape, len(closed))
            return fit_page.page(self.to_dict(), pictures, self.result, compared)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write a self-contained HTML page, and return its path. It samples nothing."""
        from ..reports.files import staging

        if (file := Path(path)).is_dir():
            raise ValueError(f"path {file} is a folder; name a file, such as {file / 'fit.html'}")
        page = self.to_html()
        with staging(file.parent) as scratch:
            (scratch / file.name).write_text(page, encoding="utf-8")
        return file

    def __repr__(self) -> str:
        return fit_text.text(self.to_dict())

    def _repr_html_(self) -> str:
        return fit_text.html(self.to_dict())

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"_progress": None}
        state.pop("model", None)
        return state


def _joined(trace: Any) -> Draws:
    return {k: v.values.reshape(-1, *v.shape[2:]) for k, v in trace["posterior"].data_vars.items()}
