"""What a validation found, as plain tables."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from survkern.cohort.outcome import Labels
from survkern.errors import DataError, printable
from survkern.files.writing import check_replaceable, csv_text, write_atomically
from survkern.models.estimator import SurvivalModel

_TABLES = (
    "metrics",
    "patients",
    "calibration",
    "histogram",
    "net_benefit",
    "subgroups",
    "difference",
    "case_mix",
    "instability",
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Validation:
    """The result of `validate`. Intervals are 95%. A table that does not apply is None.

    Attributes
    ----------
    time, given : float
        The horizon, and the time from which the probabilities count.
    labels : Labels
        The outcome's name, its competing causes and the unit of time.
    metrics : DataFrame
        ``estimate``, ``lower`` and ``upper`` of ``harrell_c``, ``uno_c``, ``auc``, ``brier``,
        ``scaled_brier``, ``observed_expected``, ``slope`` and ``ici``.
    patients : Series
        The ``rows``, and how many by the horizon had ``events``, ``competing`` events, were
        ``censored`` or were ``event_free``; the ``observed`` and mean ``predicted`` risks; and
        the ``median_follow_up``.
    calibration : DataFrame
        The smooth curve: ``observed``, ``lower`` and ``upper``, by ``predicted`` probability.
    histogram : DataFrame
        The ``rows`` with a predicted probability from ``left`` to ``right``.
    net_benefit : DataFrame
        That of the ``model`` and of ``treat_all``, by ``threshold``.
    subgroups : DataFrame
        The columns of ``metrics``, with ``rows`` and ``events``, by ``variable``, ``level``
        and ``metric``.
    versus : Validation
        That of the second model.
    difference : DataFrame
        The first model's measures minus the second's, paired, with a ``p_value``.
    case_mix : DataFrame
        The ``training`` and the ``new`` cohort's values, and their standardised mean difference
        ``smd``, by ``variable`` and ``statistic``.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> list(sk.validate(1.1 - X["karno"] / 100, X, y, time=90).tables())
    ['metrics', 'patients', 'calibration', 'histogram', 'net_benefit']
    """

    time: float
    given: float
    labels: Labels
    metrics: pd.DataFrame
    patients: pd.Series
    calibration: pd.DataFrame | None = None
    histogram: pd.DataFrame | None = None
    net_benefit: pd.DataFrame | None = None
    subgroups: pd.DataFrame | None = None
    versus: "Validation | None" = None
    difference: pd.DataFrame | None = None
    case_mix: pd.DataFrame | None = None
    _recalibrate: Callable[[bool], SurvivalModel] | None = None

    def recalibrated(self, slope: bool = True) -> SurvivalModel:
        """A copy of the model with this cohort's baseline hazard and, by default, its slope.

        The copy can be saved. It has seen these patients, so validate it on others.
        """
        if self._recalibrate is None:
            raise DataError(
                "Only a survkern model, validated on a new cohort, can be recalibrated."
            )
        return self._recalibrate(slope)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by name, with its index as columns. The second model's start ``versus_``."""
        found = {name: getattr(self, name, None) for name in _TABLES}
        tables = {
            name: table.reset_index(drop=name == "histogram", allow_duplicates=True)
            for name, table in found.items()
            if table is not None
        }
        others = {} if self.versus is None else self.versus.tables()
        return tables | {f"versus_{name}": table for name, table in others.items()}

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `tables` as CSV files. They replace only those of an earlier validation."""
        folder, texts = Path(folder), {name: csv_text(t) for name, t in self.tables().items()}
        folder.mkdir(parents=True, exist_ok=True)
        for name in (prefix + table for table in _TABLES for prefix in ("", "versus_")):
            if name in texts:
                check_replaceable(folder / f"{name}.csv", "table", texts[name])
            elif (folder / f"{name}.csv").exists():
                raise DataError(
                    f"{folder / name}.csv would pass for a part of this validation. Choose "
                    "another folder, or delete it."
                )
        for name, text in texts.items():
            write_atomically(folder / f"{name}.csv", text)

    def _title(self) -> str:
        return "Validation"

    def __repr__(self) -> str:
        count, labels = self.patients, self.labels
        start = f"from {self.given:g} to" if self.given else "at"
        when = f"{start} {self.time:g} {labels.time_unit}" if labels.time_unit else ""
        competing = f"{count['competing']:,.0f} a competing event, " * bool(labels.competing)
        parts = [
            f"{self._title()}, {printable(when) or f'{start} time {self.time:g}'}, "
            f"with 95% intervals.\nOf {count['rows']:,.0f} rows, {count['events']:,.0f} had the "
            f"event by then, {competing}and {count['censored']:,.0f} were censored earlier. "
            f"The observed risk is {count['observed']:.3f}.",
            _shown(self.metrics),
        ]
        if self.versus is not None:
            parts += [f"The second model\n{_shown(self.versus.metrics)}"]
            parts += [f"The first minus the second\n{_shown(self.difference)}"]
        if self.subgroups is not None:
            parts += [f"Subgroups\n{_shown(_one_row_each(self.subgroups))}"]
        if self.case_mix is not None and len(far := self.case_mix.query("abs(smd) >= 0.2")):
            largest = far.loc[far["smd"].abs().nlargest(10).index]
            parts += [f"The largest differences from the training cohort\n{_shown(largest)}"]
        return "\n\n".join(parts)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class InternalValidation(Validation):
    """The result of `validate_internally`. With centres, ``subgroups`` has each one's measures.

    Attributes
    ----------
    folds, repeats : int
    by_centre : bool
        Whether each fold was one centre.
    instability : DataFrame
        Per patient: the ``predicted`` probability, averaged over all the fits; the range
        ``lower`` to ``upper`` that models from 95% of cohorts of this size would give; and the
        ``held_out`` probability, from the fits that left the patient out.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> sk.validate_internally(sk.KernelCox(), X, y, time=90, repeats=1).instability.shape
    (137, 4)
    """

    folds: int
    repeats: int
    by_centre: bool
    instability: pd.DataFrame | None = None

    def _title(self) -> str:
        if self.by_centre:
            return f"Validation leaving out each of {self.folds} centres"
        return f"{self.folds}-fold cross-validation" + f" {self.repeats} times" * (self.repeats > 1)


def _one_row_each(subgroups: pd.DataFrame) -> pd.DataFrame:
    """A subgroup's counts and main estimates, side by side."""
    table = subgroups.xs("harrell_c", level="metric")[["rows", "events"]]
    main = ("harrell_c", "auc", "scaled_brier", "observed_expected", "slope")
    return table.assign(**{name: subgroups.xs(name, level="metric")["estimate"] for name in main})


def _shown(table: pd.DataFrame) -> str:
    safe = table.rename(index=lambda name: printable(str(name)))
    return str(safe.to_string(float_format="{:z.3f}".format, index_names=False, na_rep="-"))
