"""The design matrix of a regression, and what a fit says about each whole variable."""

from collections.abc import Mapping, Sequence

import numpy as np

from survkern import r
from survkern.arrays import Floats, Rows
from survkern.cohort.columns import Name
from survkern.cohort.covariates import Covariates
from survkern.cohort.limits import check_memory, check_size
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import Variable
from survkern.errors import warn
from survkern.models.basis import Basis
from survkern.solver.partial_likelihood import are_sampling_weights

# A standard error, across a variable's whole range and on the log-hazard scale, past which
# the data say nothing about its effect. Sound fits stay near 1; separation gives thousands.
UNSTABLE_ERROR = 50.0


class Design:
    """Numbers and ranks as they are, and a 0/1 column for each level but the first, as in R.

    Gaps are filled. ``knots`` names the variables that are natural splines instead.
    """

    def __init__(self, covariates: Covariates, knots: Mapping[Name, Floats] | None = None) -> None:
        self.covariates, self.knots = covariates, knots or {}
        self.terms: list[str] = []
        self.spans: list[slice] = []  # Each variable's columns.
        for variable in covariates.schema:
            names = self._names(variable)
            self.spans.append(slice(len(self.terms), len(self.terms) + len(names)))
            self.terms += names
        # R and the way there hold up to five more copies.
        size = 6 * covariates.rows * len(self.terms)
        check_memory(size, "The regression", "Merge rare levels, or use fewer rows or columns.")
        self.matrix = np.empty((covariates.rows, len(self.terms)), order="F")
        for k, (variable, span) in enumerate(zip(covariates.schema, self.spans, strict=True)):
            x = covariates.filled(k)
            if variable.kind == "nominal":
                self.matrix[:, span] = x[:, None] == np.arange(1, len(variable.levels))
            elif variable.name in self.knots:
                self.matrix[:, span] = self.basis(variable).design(x)[:, 1:-1]
            else:
                self.matrix[:, span] = x.reshape(len(x), -1)

    def _names(self, variable: Variable) -> list[str]:
        if variable.kind == "block":
            return list(variable.levels)
        if variable.name in self.knots:  # Each is the effect at a knot, against the first knot.
            return [f"{variable.name} at {knot:.4g}" for knot in self.knots[variable.name][1:]]
        suffixes = variable.levels[1:] if variable.kind == "nominal" else [""]
        return [f"{variable.name}{suffix}" for suffix in suffixes]

    def basis(self, variable: Variable) -> Basis:
        """The functions of a variable that its columns span."""
        if variable.name in self.knots:
            return Basis(variable.name, "spline", self.knots[variable.name])
        return Basis.levels(variable) if variable.kind == "nominal" else Basis.line(variable)

    def to_basis(self, variable: Variable, basis: Basis) -> Floats:
        """The matrix that takes a variable's coefficients in R to those of its basis."""
        if basis.shape == "line":
            return (np.append(basis.knots, variable.fill) - variable.mean)[:, None]
        if basis.shape == "spline":
            at_knots = np.vstack([np.eye(basis.size)[:-1], basis.design(np.array([variable.fill]))])
            return at_knots[:, 1:-1]
        # An unseen level gets the training rows' mean effect.
        by_level, counts = np.eye(len(variable.levels))[:, 1:], variable.filled_counts()[1]
        return np.vstack([counts @ by_level / counts.sum(), by_level, by_level[int(variable.fill)]])

    def columns_of(self, variables: Sequence[int]) -> Rows:
        """The matrix columns that belong to these variables."""
        spans = (self.spans[variable] for variable in variables)
        return np.array([k for span in spans for k in range(span.start, span.stop)], np.intp)

    def fit(
        self,
        outcome: Outcome,
        families: Sequence[str],
        row_sets: Sequence[Rows] | None = None,
        column_sets: Sequence[Rows] | None = None,
    ) -> list[r.Fit]:
        """Fit in R, by default to all the rows and columns. See `survkern.r.fit_many`."""
        check_size("regression terms", len(self.terms), "The regression")
        if "cox" not in families:
            outcome.refuse("AFT", "entry", "stratum", "weight")
        time, group = outcome.time, outcome.group
        if group is None and are_sampling_weights(outcome.weight):
            group = np.arange(outcome.rows)
        if "cox" not in families and (zeros := np.count_nonzero(time == 0)):
            time = outcome.positive_time()
            warn(
                f"An AFT model needs positive times, so {zeros:,} time(s) of zero moved to "
                f"{time.min():g}, half the smallest positive time."
            )
        return r.fit_many(
            self.matrix,
            r.Response(time, outcome.event, outcome.entry, outcome.stratum, outcome.weight, group),
            row_sets or [np.arange(len(time))],
            column_sets or [np.arange(len(self.terms))],
            families,
        )

    def effect_sizes(self, fit: r.Fit) -> Floats:
        """Per variable, ``|beta|`` or the spread of its level effects, the reference being 0."""
        coef = fit.coef.tolist()
        return np.array([max([0.0, *coef[b]]) - min([0.0, *coef[b]]) for b in self.spans])

    def ranges(self) -> Floats:
        """Per variable, the distance between its extremes; 1 between two levels."""
        schema = self.covariates.schema
        return np.array(
            [1.0 if v.kind == "nominal" else v.values[-1] - v.values[0] for v in schema]
        )

    def unstable(self, fit: r.Fit, outcome: Outcome, rows: Rows | slice = slice(None)) -> list[int]:
        """The variables whose coefficients run off to infinity, whatever the reference level.

        ``survreg`` does not warn of this, and ``coxph`` also warns of coefficients near zero.
        """
        found, event = [], outcome.event[rows]
        limit = UNSTABLE_ERROR * fit.scale
        for k, (variable, span) in enumerate(zip(self.covariates.schema, self.spans, strict=True)):
            covariance = fit.covariance[span, span]
            if variable.kind == "nominal":
                codes, size = self.covariates.filled(k)[rows].astype(np.intp), len(variable.levels)
                patients, events = np.bincount(codes, None, size), np.bincount(codes, event, size)
                runs_off = (
                    np.count_nonzero(patients) > np.count_nonzero(events)
                    or _widest_contrast(covariance) > limit**2
                )
            elif variable.name in self.knots:
                runs_off = _widest_contrast(covariance) > limit**2
            else:
                width = variable.values[-1] - variable.values[0]
                runs_off = abs(covariance[0, 0]) ** 0.5 * width > limit
            if runs_off:
                found.append(k)
        return found


def _widest_contrast(covariance: Floats) -> float:
    """The largest variance of the difference between two levels' effects."""
    variances = covariance.diagonal()
    between = variances + variances[:, None] - 2 * covariance
    return float(max(variances.max(initial=0.0), between.max(initial=0.0)))
