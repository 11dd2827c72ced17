"""Finding the column that shows patients to have several rows, whatever it is called."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import bdtrc

from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.repeats import MOST_COLUMNS, MOST_ROWS, as_far_apart, steadiness
from survkern.cohort.telling_levels import spearman
from survkern.errors import quoted
from survkern.files import dates, screening
from survkern.files.outcomes import Outcomes
from survkern.files.repeated import Patients
from survkern.files.roles import Places
from survkern.files.tables import Table

_MOST_ROWS_EACH = 50  # On average. More than this makes a centre, not a patient.
_HEAD = 2000  # The rows by which a column is judged worth a closer look.
_ROWS_PAIRED = 1000
_EVIDENCE = {"values": "repeats", "stems": "has the start of", "runs": "and others repeat, as at"}


class Key(NamedTuple):
    """A way to tell patients apart by one column."""

    column: int
    codes: Rows  # -1 for a gap.
    # By its values; by barcodes without their endings; or by runs of one measurement, such as age.
    by: Literal["values", "stems", "runs"]


def find_patients(table: Table, at: Places, outcomes: Outcomes) -> Patients | None:
    """The patients, if some column shows that they repeat. Unused columns can show it too."""
    outcome = {at.time, at.event, at.censor_time, at.start, at.entry, at.weights}
    others = [k for k in range(len(table.names)) if k not in outcome and at.roles.get(k) != "block"]
    # The user's other word for a column outweighs its name, but not its values.
    claimed = {*at.roles, *at.keep, *at.kinds, *(at.use or ())}
    found = []
    for key in _keys(table, others, at.id):
        k, name, sizes = key.column, table.names[key.column], np.bincount(key.codes + 1)[1:]
        if sizes.max(initial=0) < 2:
            continue
        by_name = key.by == "values" and k not in claimed
        named = (k == at.id and key.by == "values") or (by_name and screening.names_patients(name))
        if not named and sizes.max() > max(6, len(key.codes) / 5):
            continue
        pairs = _pairs(key.codes, sizes)
        agreeing = _sharing_outcomes(table, key, pairs, outcomes)
        few_each = key.by != "stems" and sizes.mean() <= 12
        if (
            named
            or agreeing
            or (by_name and screening.names_an_id(name) and sizes.mean() < 3)
            or (few_each and k not in at.keep and _holds_others_steady(table, key, others))
        ):
            rank = named, key.by != "runs", not table.plain[k], agreeing, sizes.sum(), len(sizes)
            found.append((rank, key, pairs[1], agreeing))
    if not found:
        return None
    _, (k, codes, by), repeats, agreeing = max(found, key=lambda entry: entry[0])
    if by == "runs" and agreeing:  # Two patients in a row can be of one age.
        codes = codes + np.cumsum(np.abs(np.diff(outcomes.time, prepend=0)) > 0)
    values = quoted(list(dict.fromkeys(table.column(k).text()[repeats[:50]]))[:3])
    number = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
    is_id = by == "values" and (k == at.id or _is_no_measurement(table, k))
    return Patients(
        number, f"column {table.names[k]!r} {_EVIDENCE[by]} {values}", k if is_id else None
    )


def _keys(table: Table, columns: list[int], id: int | None) -> Iterator[Key]:
    offered = [k for k in columns[:500] if k != id]
    for k in offered if id is None else [id, *offered]:
        # Past 2 ** 53, different whole numbers can be one double.
        if table.plain[k] and not np.fmax.reduce(table.numbers[k, :_HEAD]) > 2**53:
            yield from _number_keys(
                k, table.numbers[k], k == id or screening.names_an_id(table.names[k])
            )
            continue
        column = table.column(k)
        if k != id and (
            not _has_enough(len(column.values), column.codes >= 0) or dates.is_date(column)
        ):
            continue
        lower = pc.utf8_lower(column.values)
        if not pc.utf8_upper(column.values).equals(column.values):
            column = column.recoded(lower)
        yield Key(k, column.codes, "values")
        # A sample's barcode is its patient's with an ending, as in TCGA-AB-1234-01.
        stems = _stems(head := column.values[:_HEAD])
        if not stems.equals(head) and 3 * len(stems.unique()) >= len(head):
            yield Key(k, column.recoded(_stems(column.values)).codes, "stems")


def _number_keys(k: int, x: Floats, named: bool) -> Iterator[Key]:
    head = x[:_HEAD]
    whole, runs = not (head > np.floor(head)).any(), np.count_nonzero(np.diff(head)) + 1
    if not (whole or named or runs < 0.8 * len(head)):
        return
    distinct = len(pd.unique(head))
    if runs < 0.8 * len(head) and (runs > 1.2 * distinct or not whole) and not named:
        if distinct >= 10:
            yield Key(k, np.cumsum(np.diff(x, prepend=x[0]) != 0), "runs")
    elif _has_enough(distinct, head == head):
        codes, values = pd.factorize(x)
        if named or _has_enough(len(values), codes >= 0):
            yield Key(k, codes, "values")


def _stems(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, r"[-_.][^-_.]*$", "")


def _has_enough(distinct: int, filled: Flags) -> bool:
    return bool(distinct >= max(4, filled.sum() / _MOST_ROWS_EACH) and filled.mean() > 0.5)


def _is_no_measurement(table: Table, k: int) -> bool:
    """An age in days can show whose rows are whose, and must still be a covariate."""
    if not table.plain[k] or screening.names_an_id(table.names[k]):
        return True
    return bool(np.nanmax(table.numbers[k]) > 50_000 or not (np.diff(table.numbers[k]) < 0).any())


def _pairs(codes: Rows, sizes: Rows) -> tuple[Rows, Rows]:
    """Rows, each with the next that has its code, for the first codes that repeat."""
    repeated = sizes * (sizes > 1)
    wanted = (repeated > 0) & (np.cumsum(repeated) - repeated < _ROWS_PAIRED)
    rows = np.flatnonzero(np.append(wanted, False)[codes])
    rows = rows[np.argsort(codes[rows], kind="stable")]
    same = codes[rows[1:]] == codes[rows[:-1]]
    return rows[:-1][same], rows[1:][same]


def _sharing_outcomes(table: Table, key: Key, pairs: tuple[Rows, Rows], outcomes: Outcomes) -> int:
    """How many pairs share an outcome, if nearly all do, and that is beyond chance."""
    k, time, cause = key.column, outcomes.time, outcomes.cause
    known = np.all([(cause[rows] >= 0) & ~np.isnan(time[rows]) for rows in pairs], axis=0)
    a, b = (rows[known] for rows in pairs)
    agree = (time[a] == time[b]) & (cause[a] == cause[b])
    # Many are censored on one day, so the pairs with an event must agree as well.
    telling = agree[(cause[a] > 0) | (cause[b] > 0)]
    if not len(agree) or agree.mean() < 0.8 or telling.sum() < 0.8 * len(telling):
        return 0
    # The time itself, in another unit, goes with the outcome too.
    if table.plain[k] and abs(spearman(table.numbers[k, a], time[a])) > 0.9:
        return 0
    counts = np.unique(time[outcomes.known][:MOST_ROWS], return_counts=True)[1]
    chance = np.square(counts / counts.sum()).sum()
    c, d = as_far_apart(key.codes, a, b)  # The table may be sorted by the time.
    if np.count_nonzero(time[c] == time[d]) > (0.2 + 0.8 * chance) * len(c):
        return 0
    # Text that is nearly always different is an ID for certain, so one pair can show it.
    surely_id = not table.plain[k] and len(a) < len(time) / 10
    unlikely = bdtrc(agree.sum() - 1, len(agree), min(chance, 1)) < (0.05 if surely_id else 1e-6)
    return int(agree.sum()) if unlikely else 0


def _holds_others_steady(table: Table, key: Key, columns: list[int]) -> bool:
    """Whether other columns keep their value within a key, as a patient's age and sex would."""
    rows = np.flatnonzero((key.codes >= 0) & (key.codes < 200))
    others = [k for k in columns[:MOST_COLUMNS] if k != key.column]
    values = np.array(
        [table.numbers[k, rows] if table.plain[k] else table.column(k).codes[rows] for k in others],
        float,
    ).reshape(-1, len(rows))
    varied = values[np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)]
    # A diagnosis holds its own name and group steady too, but its rows are seldom together.
    changes = np.count_nonzero(np.diff(key.codes[rows]))
    together = key.by == "values" and changes < len(np.unique(key.codes[rows]))
    steady = np.count_nonzero(steadiness(key.codes[rows].astype(float), varied) > 0.9)
    return bool(steady >= (2 if together else max(2, len(varied) / 2)))
