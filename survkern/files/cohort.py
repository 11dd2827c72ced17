"""A cohort from a file: one valid row per patient, covariates that are fair, and the record."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from survkern.arrays import Flags, Floats
from survkern.cohort.covariates import KEEP
from survkern.cohort.schema import Variable
from survkern.cohort.target import Target
from survkern.errors import listing, warn
from survkern.files import checks
from survkern.files.blocks import UNMATCHED, id_column, join_blocks
from survkern.files.choosing import Chosen, choose, choose_by_schema, read_columns
from survkern.files.formats import FileOptions, Source
from survkern.files.identifiers import find_patients
from survkern.files.outcomes import Outcomes, read_outcomes
from survkern.files.reading import READING, Reading, record, refuse
from survkern.files.repeated import Patients, refuse_start_stop
from survkern.files.roles import Places, Roles
from survkern.files.tables import NO_PATIENT, Table, read_table

_REPEAT = "a patient's further rows"


class CohortFile(NamedTuple):
    """A cohort, and how it was read."""

    X: pd.DataFrame
    y: Target
    reading: Reading
    sample_weight: Floats | None = None
    extra: pd.DataFrame | None = None  # Further columns that were asked for, row for row.


class _Rows:
    """The rows that are still in, and why the others are not."""

    def __init__(self, table: Table, outcomes: Outcomes, patients: Patients | None) -> None:
        self.table, self.outcomes, self.patients = table, outcomes, patients
        self.left_out = {NO_PATIENT: table.margin}
        self.problems: list[str] = []

    @property
    def firsts(self) -> Flags:
        """Each patient's first row."""
        return (
            np.ones(len(self.table.rows), bool) if self.patients is None else self.patients.firsts
        )

    def keep(self, rows: Flags, reason: str) -> Flags:
        """Leave the other rows out, for this reason."""
        if not rows.any():
            refuse([*self.problems, f"No row is left, after those with {reason}."])
        self.left_out[reason] = self.left_out.get(reason, 0) + int(np.count_nonzero(~rows))
        if not rows.all():
            self.table, self.outcomes = self.table.take(rows), self.outcomes.take(rows)
            self.patients = self.patients and self.patients.take(rows)
        return rows

    def settle_repeats(self, repeated: str | None, cluster: int | None) -> Flags:
        """Keep each patient's first row, unless their rows are to be a group."""
        patients, everyone = self.patients, np.ones(len(self.table.rows), bool)
        if patients is None or repeated == "cluster":
            return everyone
        if repeated == "first":
            self.outcomes = patients.agreed(self.outcomes, self.table.rows)
        elif cluster is not None and patients.are_within(self.table.column(cluster).codes):
            return everyone
        else:  # Go on, to find the other problems.
            self.problems.append(patients.message(self.table.rows))
        return self.keep(patients.firsts, _REPEAT)

    def settle_invalid(self, at: Places, drop_invalid: bool) -> None:
        """Leave out the rows with no valid outcome, if that was asked for and is fair."""
        if not (faults := self.outcomes.faults(self.table, at)):
            return
        invalid = np.logical_or.reduce(list(faults.values()))
        found = "; ".join(f"{f} in row(s) {listing(self.table.rows[r])}" for f, r in faults.items())
        if bias := self.outcomes.bias_of_dropping(invalid):
            refuse([*self.problems, f"{found}. {bias}"])
        if drop_invalid:
            warn(f"Left out {invalid.sum():,} rows: {found}.")
        else:
            self.problems.append(
                f"{found}. Mend them, or leave them out with drop_invalid (--drop-invalid)."
            )
        self.keep(~invalid, "no valid outcome")


def read_cohort_file(
    source: Source,
    roles: Roles,
    options: FileOptions,
    variables: Sequence[Variable] | None = None,
    extra: Sequence[str] = (),
) -> CohortFile:
    """`read_cohort`. With ``variables``, the covariates are those of a model to be scored."""
    table = read_table(source, roles.named, options)
    at = roles.locate(table)
    outcomes = read_outcomes(table, roles, at, options.date_order)
    rows = _Rows(table, outcomes, find_patients(table, at, outcomes))
    del table  # A wide file's numbers are too large to hold twice.
    refuse_start_stop(rows.table, outcomes, rows.patients)
    by_id = rows.patients
    if by_id is not None and by_id.column is not None and by_id.column not in at.keep:
        at.roles.setdefault(by_id.column, "ID")
    rows.settle_repeats(roles.repeated, at.cluster)
    rows.settle_invalid(at, roles.drop_invalid)
    joined = join_blocks(rows.table, id_column(rows.table, at.id), roles.blocks, options)
    rows.keep(joined.matched, UNMATCHED)

    if variables is None:
        chosen = choose(rows.table, at, rows.firsts, joined.frames)
    else:
        chosen = choose_by_schema(rows.table, variables, joined.frames)
    X, keep = chosen.X, tuple(chosen.names[k] for k in at.keep if k in chosen.names)
    rows.problems += chosen.problems
    if not X.shape[1] and variables is None:  # A column of probabilities is scored with none.
        refuse(rows.problems or ["There is no column that can be used as a covariate."])
    # Whether a model's own variables are fair was settled when it was fitted.
    suspects = checks.suspects(X, rows.outcomes.valid()) if variables is None else {}
    rows.problems += checks.messages({x: why for x, why in suspects.items() if x not in keep})
    if by_id is None and X.shape[1]:
        rows.patients = checks.alike(X, rows.outcomes.valid(), suspects)
        X = _subset(X, rows.settle_repeats(roles.repeated, at.cluster))
    if roles.complete_cases:
        X = _subset(X, rows.keep(X.notna().all(axis=1).to_numpy(), "a missing covariate"))
    further = read_columns(rows.table, extra, rows.problems)
    X.index = further.index = _index(rows, at, roles.repeated)
    refuse(rows.problems)

    _warn_of_omissions(rows.table, chosen)
    kept = tuple((name, why) for name, why in suspects.items() if name in keep)
    reading = _record(source, rows, at, chosen._replace(X=X))._replace(kept=kept)
    X.attrs = {READING: reading, KEEP: keep}
    return CohortFile(X, rows.outcomes.valid().to_target(), reading, rows.outcomes.weight, further)


def _record(source: Source, rows: _Rows, at: Places, chosen: Chosen) -> Reading:
    roles = {k: (role, "") for k, role in at.roles.items()}
    roles |= {k: ("left out", why) for k, why in chosen.left_out.items()}
    roles[at.time] = "time", rows.outcomes.describe_time()
    roles[at.event] = "event", rows.outcomes.describe_event()
    reading = record(source, rows.table.names, roles, chosen, rows.left_out)
    return reading._replace(patients=int(rows.firsts.sum()))


def _subset(X: pd.DataFrame, rows: Flags) -> pd.DataFrame:
    return X if rows.all() else X[rows]


def _index(rows: _Rows, at: Places, repeated: str | None) -> pd.Index:
    """The IDs. An index that has a name and repeats is what models take for groups."""
    table, patients = rows.table, rows.patients
    if at.cluster is not None:
        clusters = table.column(at.cluster)
        if (gaps := clusters.codes < 0).any():
            rows.problems.append(
                f"{clusters.name!r} is missing in row(s) {listing(table.rows[gaps])}."
            )
        elif patients is not None and not patients.are_within(clusters.codes):
            rows.problems.append(
                f"One patient's rows are in several clusters of {clusters.name!r}."
            )
        return pd.Index(clusters.text(), name=clusters.name)
    if patients is not None and repeated == "cluster":
        return patients.labels(table)
    if at.id is None:
        return pd.RangeIndex(len(table.rows))
    return pd.Index(table.column(at.id).text(), name=table.names[at.id])


def _warn_of_omissions(table: Table, chosen: Chosen) -> None:
    named = [f"{table.names[k]!r} ({why})" for k, why in chosen.left_out.items() if table.names[k]]
    if named:
        warn(f"Not used as covariates: {listing(named, 20)}. To use one, name it in keep (--keep).")
