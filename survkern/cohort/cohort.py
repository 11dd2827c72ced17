"""The one checked value that everything is learned from."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from survkern.arrays import Floats, Rows
from survkern.cohort.columns import Name, as_frame, spelt_as
from survkern.cohort.covariates import Blocks, Covariates
from survkern.cohort.labels import one_or_more
from survkern.cohort.leaks import is_entry_time
from survkern.cohort.limits import check_size
from survkern.cohort.outcome import Outcome
from survkern.cohort.repeats import alike_rows
from survkern.cohort.schema import EMPTY, Variable, blocks_of
from survkern.errors import DataError, listing
from survkern.solver.partial_likelihood import are_sampling_weights

_TO_INSIST = "If it really was known at baseline, name it in read_cohort's keep (--keep)."


class Cohort(NamedTuple):
    """Patients' covariates and outcomes."""

    covariates: Covariates
    outcome: Outcome
    linked: Rows | None = None  # Rows that share an index label or a group share a number.
    strata: tuple[Name, ...] = ()  # The covariates that give each stratum its own baseline.

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        strata: Name | Sequence[Name] | None = None,
        blocks: Blocks | None = None,
    ) -> "Cohort":
        """Check training rows, or learn the schema of a cohort's rows from them alone.

        An index that has a name and repeats is taken for the patients' IDs, and so for groups.
        """
        cohort = X if isinstance(X, Cohort) else cls._of_table(X, y, sample_weight, groups, blocks)
        covariates, outcome = cohort.covariates, cohort.outcome
        if cohort is X:
            outcome.check_learnable()
            if blocks and not _has_blocks(covariates, blocks):
                covariates = Covariates.learn(covariates.as_given(), _as_counts(outcome), blocks)
            covariates = covariates.relearned(_as_counts(outcome))
        names = tuple(spelt_as(one_or_more(strata), covariates.names)) or cohort.strata
        if names:
            outcome = outcome._replace(stratum=strata_of(covariates, names)[1])
        return cls(covariates, outcome, cohort.linked, names)

    @classmethod
    def _of_table(
        cls, X: Any, y: Any, sample_weight: Any, groups: Any, blocks: Blocks | None
    ) -> "Cohort":
        frame = as_frame(X)
        if not len(frame):
            raise DataError(f"X has 0 rows and {frame.shape[1]} columns.")
        outcome = Outcome.read(y, len(frame), sample_weight, groups)
        covariates = Covariates.learn(frame, _as_counts(outcome), blocks)
        outcome.check_learnable()
        _refuse_outcomes(covariates, outcome)
        labels = (
            None if frame.index.is_unique else _own_number_if_missing(frame.index.factorize()[0])
        )
        if labels is not None and outcome.group is None and any(frame.index.names):
            outcome = outcome._replace(group=labels)
        return cls(covariates, outcome, _joined(labels, outcome.group))

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self.outcome.rows

    @property
    def predictors(self) -> list[Variable]:
        """The variables that are no strata."""
        return [v for v in self.covariates.schema if v.name not in self.strata]

    def without_strata(self) -> Covariates:
        """The covariates that have effects."""
        if not self.strata:
            return self.covariates
        if not self.predictors:
            raise DataError("Every column is a stratum, so there is no covariate left.")
        return self.covariates.select(self.covariates.position[v.name] for v in self.predictors)

    def take(self, rows: Rows) -> "Cohort":
        """Some of the rows, under the same schema until they are `read` again."""
        linked = None if self.linked is None else self.linked[rows]
        return Cohort(self.covariates.take(rows), self.outcome.take(rows), linked, self.strata)

    def reordered(self, order: Rows) -> "Cohort":
        """The same rows in another order."""
        cohort = self.take(order)
        return cohort._replace(
            covariates=replace(cohort.covariates, learned=self.covariates.learned)
        )

    def shuffled_by_values(self) -> Rows:
        """An order of the rows that looks random, and is the same whatever order they came in."""
        columns = [x if x.ndim == 1 else x[:, 0] for x in self.covariates.columns]
        order = np.lexsort([*columns, self.outcome.event, self.outcome.time])
        return np.random.default_rng(0).permutation(order)

    def select(self, positions: Iterable[int]) -> "Cohort":
        """Some of the variables, and the strata."""
        chosen = {*positions, *(self.covariates.position[name] for name in self.strata)}
        return self._replace(covariates=self.covariates.select(sorted(chosen)))

    def by_cause(self) -> list["Cohort"]:
        """One cohort per cause, the event of interest first, with the other causes censored."""
        return [self._replace(outcome=outcome) for outcome in self.outcome.by_cause()]

    def patients(self) -> Rows | None:
        """A number per row, shared by the rows that no split may part; None if there are none."""
        columns = [c for x in self.covariates.columns for c in ([x] if x.ndim == 1 else x.T[:20])]
        return _joined(self.linked, alike_rows(columns, self.outcome))


def groups_of(X: Any, groups: Any = None) -> Any:
    """These groups, or else those of an index that has a name and repeats."""
    if groups is None and isinstance(X, pd.DataFrame) and any(X.index.names):
        return None if X.index.is_unique else _own_number_if_missing(X.index.factorize()[0])
    return groups


def strata_of(covariates: Covariates, names: Sequence[Name]) -> tuple[Floats, Rows]:
    """The distinct combinations of these variables' values, and which each row has."""
    number = np.zeros(covariates.rows, np.intp)
    for name in names:
        variable = covariates.variable(name)
        if variable.kind == "block" or variable.levels == EMPTY:
            raise DataError(f"{name!r} cannot give strata: it is a block, or is empty.")
        if len(gaps := np.flatnonzero(np.isnan(covariates[name]))):
            raise DataError(f"The stratum {name!r} is missing at positions {listing(gaps)}.")
        codes, values = pd.factorize(covariates[name], sort=True)
        number = pd.factorize(number * len(values) + codes, sort=True)[0]
        check_size("levels", int(number.max(initial=0)) + 1, "The strata")
    example = np.empty(number.max(initial=-1) + 1, np.intp)
    example[number] = np.arange(len(number))
    return np.column_stack([covariates[name][example] for name in names]), number


def _as_counts(outcome: Outcome) -> Floats | None:
    """Whole weights count patients. Others say only how the rows count against each other."""
    if are_sampling_weights(outcome.weight):
        return outcome.weights / outcome.weights.mean()
    return outcome.weight


def _has_blocks(covariates: Covariates, blocks: Blocks) -> bool:
    held = blocks_of(covariates.schema)
    return all(held.get(name) == tuple(map(str, names)) for name, names in blocks.items())


def _own_number_if_missing(codes: Rows) -> Rows:
    return np.where(codes < 0, codes.max() + (codes < 0).cumsum(), codes)


def _joined(first: Rows | None, second: Rows | None) -> Rows | None:
    """The finest grouping that keeps both of these together."""
    if first is None or second is None or first is second:
        return second if first is None else first
    size = first.max() + second.max() + 2
    links = sparse.coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1][first], np.intp)


def _refuse_outcomes(covariates: Covariates, outcome: Outcome) -> None:
    """Stop at a plain copy of the time or of the event, or at an entry time."""
    kept, ended = covariates.kept, outcome.ended
    # In a handful of rows, a column can follow the outcome by chance.
    enough_events = 5 <= np.count_nonzero(outcome.event) <= outcome.rows - 5 and outcome.rows >= 30
    for variable, x in zip(covariates.schema, covariates.columns, strict=True):
        if variable.name in kept or variable.kind == "block" or not variable.varies:
            continue
        if variable.kind == "continuous" and outcome.rows >= 10 and _is_time(x, outcome.time):
            problem = "is the time in y. Drop the outcome's columns from X."
        elif (
            enough_events
            and len(variable.values) <= 2 + len(outcome.labels.competing)
            and any(_follows(x, event) for event in (outcome.event, ended))
        ):
            problem = "is the event in y. Drop the outcome's columns from X."
        elif variable.kind == "continuous" and is_entry_time(x, outcome):
            problem = (
                "never exceeds the time, so it is probably when patients came under observation. "
                "Pass it to make_target as entry (--entry), and drop it from X."
            )
        else:
            continue
        raise DataError(f"Column {variable.name!r} {problem} {_TO_INSIST}")


def _is_time(x: Floats, time: Floats) -> bool:
    return bool(abs(x[0] - time[0]) <= 1e-6 * time[0] and np.allclose(x, time, 1e-6, 0))


def _follows(x: Floats, event: np.ndarray) -> bool:
    """Whether one value marks exactly those with the event, or exactly those without."""
    return any(np.array_equal(x == x[flag.argmax()], flag) for flag in (event, ~event))
