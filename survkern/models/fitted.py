"""The one immutable value that every fit produces, and that everything else reads."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from survkern import r
from survkern.arrays import Floats, Rows
from survkern.cohort.cohort import strata_of
from survkern.cohort.columns import Name
from survkern.cohort.covariates import Covariates
from survkern.cohort.limits import check_memory
from survkern.cohort.outcome import Labels
from survkern.cohort.schema import Schema, Variable
from survkern.errors import DataError, check_choice, listing, unknown_column, warn
from survkern.models.groups import MOST_GROUPS, CutPoints
from survkern.models.hazards import (
    Accelerated,
    AcceleratedTime,
    Errors,
    Hazards,
    Patients,
    Proportional,
    ProportionalHazards,
)
from survkern.models.terms import BlockEffect, Term, joint_design, total_risk

_CELLS_AT_ONCE = 2**21


class KernelPart(NamedTuple):
    """A term's share of the kernel, and its settings if the file that it came from had them."""

    name: Name
    weight: float
    settings: dict[str, object] | None = None


class SVMDetails(msgspec.Struct, frozen=True, eq=False):
    """How an SVM's fit went."""

    kernel: tuple[KernelPart, ...]
    alpha: float
    alphas_tried: Floats
    cv_scores: Floats
    objective: float
    converged: bool
    steps: int
    mean_log_time: float  # NaN for a model that only ranks.


class KernelCoxDetails(msgspec.Struct, frozen=True, eq=False):
    """How a penalised Cox fit went."""

    kernel: tuple[KernelPart, ...]
    degrees_of_freedom: Floats  # Effective, per term.
    log_likelihood: float
    converged: bool
    steps: int
    robust: bool


class RegressionDetails(msgspec.Struct, frozen=True, eq=False):
    """R's own fit."""

    fit: r.Fit
    columns: tuple[str, ...]  # The coefficients' names, as in R.
    unstable: tuple[Name, ...]
    robust: bool


Details = SVMDetails | KernelCoxDetails | RegressionDetails


class Cause(msgspec.Struct, frozen=True, eq=False):
    """The risk of one kind of event. One with too few events has no terms and no details."""

    terms: tuple[Term, ...]
    details: Details | None
    covariance: Floats | None = None  # Of the columns of the terms' designs, side by side.

    def errors(self, patients: Covariates) -> Errors:
        """What the uncertainty of these patients' risks follows from."""
        assert self.covariance is not None
        variance = sum(term.variance for term in self.terms if isinstance(term, BlockEffect))
        return Errors(joint_design(self.terms, patients), self.covariance, variance)


class FittedModel(msgspec.Struct, frozen=True, eq=False):
    """A schema, each cause's terms, and the hazards that turn risks into probabilities."""

    columns: tuple[Name, ...]  # Those given to fit, before any selection.
    schema: Schema
    causes: tuple[Cause, ...]  # The event of interest, then those that compete with it.
    hazards: Hazards | str  # Or why there are none.
    labels: Labels = Labels()
    strata: tuple[Name, ...] = ()
    cut_points: CutPoints = ()
    reference_time: float = 0.0  # Of the incidence that ranks patients, where the risk cannot.
    gap_effects: bool = False  # Whether gaps have effects of their own, or are filled.
    coarse: bool = False  # Whether it is on the grid of a saved model, and holds no one's values.
    counted: bool = True  # False if it came from a version 1 file, which has no counts of values.
    recalibrated: bool = False

    def variable(self, name: Name) -> Variable:
        """What the schema says of one variable."""
        for variable in self.schema:
            if variable.name == name:
                return variable
        raise unknown_column(name, [variable.name for variable in self.schema])

    def cause_number(self, cause: object) -> int:
        """0 for None, which is the event of interest; or the place of a competing cause's code."""
        if cause is None:
            return 0
        check_choice(
            "cause, if it is not the event of interest,", str(cause), self.labels.competing
        )
        return 1 + self.labels.competing.index(str(cause))

    def known_hazards(self) -> Hazards:
        """The hazards, or an error that says why there are none."""
        if isinstance(self.hazards, str):
            raise DataError(self.hazards)
        return self.hazards

    def risks(self, patients: Covariates, causes: slice = slice(None)) -> Floats:
        """One row per patient, and one column per cause."""
        risks = np.column_stack([total_risk(c.terms, patients) for c in self.causes[causes]])
        if not np.isfinite(risks).all():
            rows = listing(np.flatnonzero(~np.isfinite(risks).all(axis=1)))
            raise DataError(f"Rows {rows} (counting from 0) lie too far outside the training rows.")
        return risks

    def ranking(self, patients: Covariates) -> Floats:
        """What orders patients: the risk, or the incidence where the risk alone does not."""
        return self.ranking_of(self.risks(patients), patients)

    def ranking_of(self, risks: Floats, patients: Covariates) -> Floats:
        """The same, for patients with these risks."""
        ranking = risks[:, 0].copy()
        if len(self.causes) > 1 or self.strata:
            for rows, group in self.grouped(risks, self.stratum_of(patients), 0.0):
                ranking[rows] = group.incidence(np.array([self.reference_time]))[:, 0]
        return ranking

    def cuts(self, groups: int) -> Floats:
        """The values of `ranking` between this many risk groups, or as many as ties allow."""
        if groups not in range(2, MOST_GROUPS + 1):
            raise DataError(f"groups must be from 2 to {MOST_GROUPS}, not {groups!r}.")
        self.known_hazards()
        cuts = np.array(self.cut_points[int(groups) - 2])
        if len(cuts) + 1 < groups:
            warn(f"Tied risks allow only {len(cuts) + 1} group(s), not {groups}.")
        return cuts

    def stratum_of(self, patients: Covariates) -> Rows:
        """Each patient's baseline."""
        hazards = self.known_hazards()
        if not self.strata or isinstance(hazards, AcceleratedTime):
            return np.zeros(patients.rows, np.intp)
        keys, number = strata_of(patients, self.strata)
        known = {tuple(key): k for k, key in enumerate(hazards.keys.tolist())}
        stratum = np.array([known.get(tuple(key), -1) for key in keys.tolist()], np.intp)[number]
        if len(unseen := np.flatnonzero(stratum < 0)):
            raise DataError(
                f"Rows {listing(unseen)} (counting from 0) are in a stratum of "
                f"{listing(map(repr, self.strata))} that the training rows lack, so it has no "
                "baseline. Recalibrate on it, or fit the column as a nominal variable instead."
            )
        return stratum

    def ends(self) -> Floats:
        """Each stratum's end of follow-up."""
        hazards = self.known_hazards()
        parts = hazards.baselines if isinstance(hazards, ProportionalHazards) else [hazards]
        return np.array([part.times[-1] for part in parts])

    def curve_times(self) -> Floats:
        """Every step of the curves, and enough times between, up to the earliest end."""
        hazards, end = self.known_hazards(), self.ends().min()
        if isinstance(hazards, AcceleratedTime):
            return hazards.times
        times = [np.zeros(1)]
        for baseline in hazards.baselines:
            even, starts = ~baseline.stepped, np.append(0.0, baseline.times[:-1])
            pieces = max(2, 1000 // len(hazards.baselines) // max(int(even.sum()), 1))
            times += [
                baseline.times,
                np.linspace(starts[even], baseline.times[even], pieces).ravel(),
            ]
        found = np.unique(np.concatenate(times))
        return found[found <= end]

    @property
    def has_errors(self) -> bool:
        """Whether it has hazard ratios and intervals."""
        return all(cause.covariance is not None for cause in self.causes)

    def require_errors(self) -> None:
        """Stop unless it has."""
        self.known_hazards()
        if not self.has_errors:
            raise DataError(
                "This model has no hazard ratios or intervals. KernelCox and CoxPH have."
            )

    def over(
        self,
        patients: Covariates,
        times: Floats,
        given: float,
        compute: Callable[[Patients, Rows], Floats],
    ) -> Floats:
        """``compute(patients of one stratum, their rows)``, gathered: a column per time."""
        risks, stratum = self.risks(patients), self.stratum_of(patients)
        self.check_followed(stratum, times.max(initial=given))
        what = f"{len(risks):,} curves at {len(times):,} times"
        check_memory(2 * len(risks) * len(times), what, "Choose a few times with predict_survival.")
        result = np.empty((len(risks), len(times)))
        for rows, group in self.grouped(risks, stratum, given):
            result[rows] = compute(group, rows)
        return result

    def check_times(self, times: ArrayLike, given: float) -> Floats:
        """The times as an array, if they lie from ``given`` to the end of follow-up."""
        at, end = np.asarray(times, float).ravel(), self.ends().max()
        asked = np.append(at, given)
        if len(outside := asked[~((asked >= 0) & (asked <= end))]):
            raise DataError(
                f"The training rows were followed from 0 to {end:g}, so survival at "
                f"{listing(f'{time:g}' for time in outside)} is unknown."
            )
        if (at < given).any():
            raise DataError(f"Times count from the origin, so none can be before given={given:g}.")
        return at

    def check_followed(self, stratum: Rows, time: float) -> None:
        """Stop unless each patient's stratum was followed up to this time."""
        ends = self.ends()
        if len(short := np.flatnonzero(ends[stratum] < time)):
            raise DataError(
                f"Rows {listing(short)} (counting from 0) are in a stratum that was followed to "
                f"{ends[stratum[short[0]]]:g}, so their survival at {time:g} is unknown."
            )

    def grouped(
        self, risks: Floats, stratum: Rows, given: float
    ) -> Iterator[tuple[Rows, Patients]]:
        """The patients of each stratum, in batches that are small enough for any sum."""
        hazards, order = self.known_hazards(), np.argsort(stratum, stable=True)
        for number, rows in enumerate(np.split(order, np.bincount(stratum).cumsum()[:-1])):
            if isinstance(hazards, AcceleratedTime):
                for batch in np.array_split(rows, 1 + len(rows) * 100 // _CELLS_AT_ONCE):
                    yield batch, Accelerated(hazards, risks[batch, 0], given)
            elif len(rows):
                baseline = hazards.baselines[number]
                if given:
                    baseline = baseline.between(given, baseline.times[-1])
                width = max([min(len(baseline.times), 4000), *(d.shape[1] for d in baseline.drift)])
                for batch in np.array_split(rows, 1 + len(rows) * width // _CELLS_AT_ONCE):
                    yield batch, Proportional(baseline, risks[batch] * hazards.slopes)

    def warn_of_curves(self, given: float) -> None:
        """Say what a reader of this model's curves must know."""
        hazards = self.known_hazards()
        if isinstance(hazards, AcceleratedTime):
            return
        if not hazards.slopes[0]:
            warn(
                "On patients that it had not seen, this model did no better than chance, so every "
                "patient gets the same survival curve, and its risks should not be relied on."
            )
        hazards.warn_if_thin(given)
