"""Finding the column that shows patients to have several rows, whatever it is called."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import bdtrc

from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.repeats import MOST_COLUMNS, MOST_ROWS, steady_columns
from survkern.cohort.telling_levels import spearman
from survkern.errors import DataError, listing, quoted
from survkern.files import dates, screening
from survkern.files.outcomes import Outcomes
from survkern.files.roles import Places
from survkern.files.tables import Table

_MOST_ROWS_EACH = 50  # On average. More than this makes a centre, not a patient.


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

    def outcome_rows(self, outcomes: Outcomes, rows: Rows) -> Rows:
        """For each row, one that has its patient's outcome. The rows that have one must agree."""
        known = np.flatnonzero(outcomes.known)
        chosen = np.flatnonzero(self.firsts)
        chosen[self.number[known[::-1]]] = known[::-1]
        other = chosen[self.number[known]]
        event = outcomes.event.codes
        differ = (outcomes.time[known] != outcomes.time[other]) | (event[known] != event[other])
        if differ.any():
            raise DataError(
                f"Rows {rows[other[differ][0]]} and {rows[known[differ][0]]} are one patient's, "
                f"but their outcomes differ, as in {differ.sum():,} row(s) in all. So no row can "
                "stand for the rest: keep them all with repeated='cluster' (--repeated cluster), "
                "or save one outcome's rows alone."
            )
        return chosen[self.number]


def find_patients(table: Table, at: Places, outcomes: Outcomes) -> Patients | None:
    """The patients, if some column shows that they repeat. Unused columns can show it too."""
    outcome = {at.time, at.event, at.censor_time, at.start, at.entry, at.weights}
    others = [k for k in range(len(table.names)) if k not in outcome and at.roles.get(k) != "block"]
    found = []
    for k, key, stem in _keys(table, others, at.id):
        pairs = _pairs(key)
        if not len(pairs[0]):
            continue
        name, distinct = table.names[k], len(np.unique(key[key >= 0]))
        # The user's other word for a column outweighs its name, but not its values.
        unclaimed = not stem and k not in (*at.roles, *at.keep, *at.kinds, *(at.use or ()))
        named = (k == at.id and not stem) or (
            unclaimed and screening.names_patients(name) and distinct > 3
        )
        agreeing = _sharing_outcomes(table, k, key, pairs, outcomes)
        if (
            named
            or agreeing
            or (unclaimed and screening.names_an_id(name) and 3 * distinct > np.sum(key >= 0))
            or (not stem and _holds_the_rest_steady(table, key, [j for j in others if j != k]))
        ):
            rank = (named, not table.plain[k], agreeing, np.sum(key >= 0), distinct)
            found.append((rank, k, key, stem, pairs[1]))
    if not found:
        return None
    _, k, key, stem, repeats = max(found, key=lambda entry: entry[0])
    values = quoted(dict.fromkeys(table.column(k).text()[repeats[:50]]), 3).partition(" and ")[0]
    what = "has the start of" if stem else "repeats"
    number = pd.factorize(np.where(key < 0, -1 - np.arange(len(key)), key))[0]
    return Patients(number, f"column {table.names[k]!r} {what} {values}", None if stem else k)


def refuse_start_stop(table: Table, outcomes: Outcomes, patients: Patients | None) -> None:
    """Refuse rows of which each starts where the patient's last one stopped."""
    end = outcomes.time if outcomes.start is None else outcomes.time + outcomes.start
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
        by_chance = np.count_nonzero(start[:-1] == end[1:]) + np.sum(
            start == np.roll(end, len(end) // 2)
        )
        if chained >= max(5, len(rows) / 20, 4 * by_chance) and (patients or start.min() == 0):
            raise DataError(
                f"These are start-stop rows: in {chained:,} of them, {name} is where the row "
                "before stopped. They describe covariates that change in time, which no model "
                "here takes. Save one row per patient, with the baseline values and the final "
                "outcome, or the values at a landmark time."
            )


def _keys(table: Table, columns: list[int], id: int | None) -> Iterator[tuple[int, Rows, bool]]:
    """Columns that could be IDs, as codes with -1 for gaps; and whether it is their stems."""
    fractions = (table.numbers[:, :100][table.plain] % 1 > 0).any(axis=1)
    measured = set(np.flatnonzero(table.plain)[fractions].tolist())
    offered = [k for k in columns if k not in measured and k != id][:500]
    for k in offered if id is None else [id, *offered]:
        if table.plain[k] and not np.fmax.reduce(table.numbers[k]) > 2**53:
            if k == id or _has_enough(
                pd.unique(table.numbers[k, :5000]), table.numbers[k, :5000] > -np.inf
            ):
                yield k, pd.factorize(table.numbers[k])[0], False
            continue
        column = table.column(k)
        if k != id and (not _has_enough(column.values, column.codes >= 0) or dates.is_date(column)):
            continue
        lower = pc.utf8_lower(column.values)
        yield k, column.recoded(lower).codes, False
        # A sample's barcode is its patient's with an ending, as in TCGA-AB-1234-01.
        if _has_enough(_stems(lower[:1000]).unique(), np.ones(len(lower[:1000]), bool)):
            yield k, column.recoded(_stems(lower)).codes, True


def _stems(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, r"[-_.][^-_.]*$", "")


def _has_enough(distinct: Floats, filled: Flags) -> bool:
    return bool(len(distinct) >= max(4, filled.sum() / _MOST_ROWS_EACH) and filled.mean() > 0.5)


def _pairs(key: Rows) -> tuple[Rows, Rows]:
    """Rows, each with the next that has its key, for the first keys that repeat."""
    sizes = np.bincount(key + 1)
    sizes[0] = 0
    wanted = (sizes > 1) & (np.cumsum(sizes * (sizes > 1)) - sizes < MOST_ROWS)
    rows = np.flatnonzero(wanted[key + 1])
    rows = rows[np.argsort(key[rows], kind="stable")]
    same = key[rows[1:]] == key[rows[:-1]]
    return rows[:-1][same], rows[1:][same]


def _sharing_outcomes(
    table: Table, k: int, key: Rows, pairs: tuple[Rows, Rows], outcomes: Outcomes
) -> int:
    """How many pairs share an outcome, if nearly all do, and that is beyond chance."""
    a, b = (rows[outcomes.known[pairs[0]] & outcomes.known[pairs[1]]] for rows in pairs)
    time, cause = outcomes.time, outcomes.cause
    agree = (time[a] == time[b]) & (cause[a] == cause[b])
    # Many are censored on one day, so the pairs with an event must agree as well.
    telling = agree[(cause[a] > 0) | (cause[b] > 0)]
    if not len(agree) or agree.mean() < 0.8 or telling.sum() < 0.8 * len(telling):
        return 0
    # The time itself, in another unit, goes with the outcome too.
    if table.plain[k] and abs(spearman(table.numbers[k, a], time[a])) > 0.9 and len(a) > 2:
        return 0
    shares = np.unique(time[outcomes.known][:MOST_ROWS], return_counts=True)[1]
    chance = shares @ (shares - 1.0) / shares.sum() ** 2 + 1 / shares.sum()
    # Text that is nearly always different is an ID for certain, so one pair can show it.
    surely_id = not table.plain[k] and len(a) < len(key) / 10
    unlikely = bdtrc(agree.sum() - 1, len(agree), min(chance, 1)) < (0.05 if surely_id else 1e-6)
    return int(agree.sum()) if unlikely else 0


def _holds_the_rest_steady(table: Table, key: Rows, columns: list[int]) -> bool:
    """Whether half the other columns keep their value within a key, as a patient's would."""
    rows = np.flatnonzero((key >= 0) & (key < MOST_ROWS // _MOST_ROWS_EACH))[:2000]
    values = np.array(
        [
            table.numbers[k, rows] if table.plain[k] else table.column(k).codes[rows]
            for k in columns[:MOST_COLUMNS]
        ],
        float,
    ).reshape(-1, len(rows))
    varied = values[np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)]
    return bool(steady_columns(key[rows].astype(float), varied).sum() >= max(2, len(varied) / 2))
