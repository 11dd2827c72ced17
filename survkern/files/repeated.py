"""Patients who have several rows, and rows that follow on from each other."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from survkern.arrays import Flags, Rows
from survkern.cohort.repeats import MOST_COLUMNS, MOST_ROWS
from survkern.errors import DataError, listing
from survkern.files.outcomes import Outcomes
from survkern.files.tables import Table


class Patients(NamedTuple):
    """Whose each row is, and how that is known."""

    number: Rows  # From 0, in the order in which patients first appear.
    evidence: str
    column: int | None = None

    @property
    def firsts(self) -> Flags:
        """Each patient's first row."""
        return np.diff(np.maximum.accumulate(self.number), prepend=-1) > 0

    def take(self, rows: Flags) -> "Patients":
        """Some of the rows."""
        return self._replace(number=pd.factorize(self.number[rows])[0])

    def are_within(self, clusters: Rows) -> bool:
        """Whether each patient's rows are in one cluster."""
        return bool((clusters == clusters[self.firsts][self.number]).all())

    def labels(self, table: Table) -> pd.Index:
        """One label per patient: their ID as it is first spelt, or else their first row."""
        labels, name = np.char.add("row ", table.rows[self.firsts].astype(str)), "patient"
        if self.column is not None:
            ids = table.column(self.column)
            labels = np.where(ids.codes[self.firsts] < 0, labels, ids.text()[self.firsts])
            name = ids.name or name
        return pd.Index(labels.astype(object)[self.number], name=name)

    def message(self, rows: Rows) -> str:
        """The reason to stop, given the rows' numbers."""
        return (
            f"There must be one row per patient, but {len(rows):,} rows seem to be "
            f"{self.firsts.sum():,} patients: {self.evidence} in row(s) "
            f"{listing(rows[~self.firsts], 3)}. Keep each patient's first row with "
            "repeated='first' (--repeated first), or all of them, as groups, with "
            "repeated='cluster' (--repeated cluster)."
        )

    def agreed(self, outcomes: Outcomes, rows: Rows) -> Outcomes:
        """Every row with its patient's outcome, from the rows that have one. These must agree."""
        # A form at enrolment has the start, and a later one the end.
        for part in ("start", "joined", "weight"):
            if (x := getattr(outcomes, part)) is not None:
                filled = np.where(np.isnan(x), x[self._first_with(~np.isnan(x))], x)
                outcomes = outcomes._replace(**{part: filled})
        known, chosen = np.flatnonzero(outcomes.known), self._first_with(outcomes.known)
        other = chosen[known]
        event = outcomes.event.codes
        differ = (outcomes.time[known] != outcomes.time[other]) | (event[known] != event[other])
        if differ.any():
            raise DataError(
                f"Rows {rows[other[differ][0]]} and {rows[known[differ][0]]} are one patient's, "
                f"but their outcomes differ, as in {differ.sum():,} row(s) in all. So no row can "
                "stand for the rest: keep them all with repeated='cluster' (--repeated cluster), "
                "or save one outcome's rows alone."
            )
        return outcomes.take(chosen)

    def _first_with(self, rows: Flags) -> Rows:
        """For each row, its patient's first among these, or else their first of all."""
        chosen, backwards = np.flatnonzero(self.firsts), np.flatnonzero(rows)[::-1]
        chosen[self.number[backwards]] = backwards
        return chosen[self.number]


def refuse_start_stop(table: Table, outcomes: Outcomes, patients: Patients | None) -> None:
    """Refuse rows of which each starts where the patient's last one stopped."""
    end = outcomes.end
    rows = np.arange(min(len(end), MOST_ROWS))
    if patients is not None:
        rows = rows[np.lexsort((end[rows], patients.number[rows]))]
    plain = np.flatnonzero(table.plain)[:MOST_COLUMNS]
    starts = [(repr(table.names[k]), table.numbers[k, rows]) for k in plain]
    starts += [("the start", x[rows]) for x in [outcomes.start] if x is not None]
    end = end[rows]
    for name, start in starts:
        if (start >= end).mean() > 0.05:
            continue
        chained = np.count_nonzero((start[1:] == end[:-1]) & (start[1:] < end[1:]))
        by_chance = sum(np.sum(start == np.roll(end, shift)) for shift in (-1, len(end) // 2))
        if chained >= max(5, len(rows) / 20, 4 * by_chance) and (patients or start.min() == 0):
            raise DataError(
                f"These are start-stop rows: in {chained:,} of them, {name} is where the row "
                "before stopped. They describe covariates that change in time, which no model "
                "here takes. Save one row per patient, with the baseline values and the final "
                "outcome, or the values at a landmark time."
            )
