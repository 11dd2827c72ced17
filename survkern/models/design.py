"""The design matrix of a regression, and what a fit says about each whole variable."""

import itertools
import warnings
from collections.abc import Sequence

import numpy as np

from survkern import r
from survkern.arrays import Floats, Rows
from survkern.cohort.covariates import Covariates
from survkern.cohort.limits import check_memory, check_size
from survkern.cohort.outcome import Outcome
from survkern.errors import DataWarning

# A standard error, across a variable's whole range and on the log-hazard scale, past which
# the data say nothing about its effect. Sound fits stay near 1; separation gives thousands.
UNSTABLE_ERROR = 50.0


class Design:
    """Numbers and ranks as they are, and a 0/1 column for each level but the first, as in R."""

    def __init__(self, covariates: Covariates) -> None:
        self.covariates = covariates
        self.terms: list[str] = []
        self.blocks: list[slice] = []
        for variable in covariates.schema:
            suffixes = variable.levels[1:] if variable.kind == "nominal" else [""]
            self.blocks.append(slice(len(self.terms), len(self.terms) + len(suffixes)))
            self.terms += [f"{variable.name}{suffix}" for suffix in suffixes]
        check_size("regression terms", len(self.terms), "The regression")
        # R and the way there hold up to five more copies.
        size = 6 * covariates.rows * len(self.terms)
        check_memory(size, "The regression", "Merge rare levels, or use fewer rows or columns.")
        self.matrix = np.empty((covariates.rows, len(self.terms)), order="F")
        for variable, x, block in zip(*covariates, self.blocks, strict=True):
            nominal = variable.kind == "nominal"
            levels = np.arange(1, len(variable.levels))
            self.matrix[:, block] = x[:, None] == levels if nominal else x[:, None]

    def columns_of(self, variables: Sequence[int]) -> Rows:
        """The matrix columns that belong to these variables."""
        blocks = (self.blocks[variable] for variable in variables)
        return np.array([k for block in blocks for k in range(block.start, block.stop)], np.intp)

    def fit(
        self,
        outcome: Outcome,
        families: Sequence[str],
        row_sets: Sequence[Rows] | None = None,
        column_sets: Sequence[Rows] | None = None,
    ) -> list[r.Fit]:
        """Fit in R, by default to all the rows and columns. See `survkern.r.fit_many`."""
        time = outcome.time
        if "cox" not in families and (zeros := np.count_nonzero(time == 0)):
            time = outcome.positive_time()
            warnings.warn(
                f"An AFT model needs positive times, so {zeros:,} time(s) of zero moved to "
                f"{time.min():g}, half the smallest positive time.",
                DataWarning,
                stacklevel=2,
            )
        return r.fit_many(
            self.matrix,
            time,
            outcome.event,
            row_sets or [np.arange(len(time))],
            column_sets or [np.arange(len(self.terms))],
            families,
        )

    def effect_sizes(self, fit: r.Fit) -> Floats:
        """Per variable, ``|beta|`` or the spread of its level effects, the reference being 0."""
        coef = fit.coef.tolist()
        return np.array([max([0.0, *coef[b]]) - min([0.0, *coef[b]]) for b in self.blocks])

    def ranges(self) -> Floats:
        """Per variable, the distance between its extremes; 1 between two levels."""
        pairs = zip(*self.covariates, strict=True)
        return np.array([1.0 if v.kind == "nominal" else x.max() - x.min() for v, x in pairs])

    def unstable(self, fit: r.Fit, outcome: Outcome, rows: Rows | slice = slice(None)) -> list[int]:
        """The variables whose coefficients run off to infinity, whatever the reference level.

        ``survreg`` does not warn of this, and ``coxph`` also warns of coefficients near zero.
        """
        found, event = [], outcome.event[rows]
        limit = UNSTABLE_ERROR * fit.scale
        for k, (variable, column, block) in enumerate(zip(*self.covariates, self.blocks)):  # noqa: B905
            covariance = fit.covariance[block, block]
            if variable.kind == "nominal":
                codes, size = column[rows].astype(np.intp), len(variable.levels)
                patients, events = np.bincount(codes, None, size), np.bincount(codes, event, size)
                runs_off = (
                    np.count_nonzero(patients) > np.count_nonzero(events)
                    or _widest_contrast(covariance) > limit**2
                )
            else:
                runs_off = abs(covariance[0, 0]) ** 0.5 * (column.max() - column.min()) > limit
            if runs_off:
                found.append(k)
        return found


def _widest_contrast(covariance: Floats) -> float:
    """The largest variance of the difference between two levels' effects."""
    variances = covariance.diagonal().tolist()
    between = (
        variances[a] + variances[b] - 2 * covariance[a, b]
        for a, b in itertools.combinations(range(len(variances)), 2)
    )
    return float(max(itertools.chain([0.0], variances, between)))
