"""Cox and accelerated failure time models, fitted by R's survival package."""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from survkern import r
from survkern.arrays import Floats
from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name
from survkern.cohort.covariates import Covariates
from survkern.cohort.grid import neighbourhood_means
from survkern.cohort.outcome import Labels, Outcome
from survkern.errors import RError, RWarning, UnsupportedError, check_choice, quoted, warn
from survkern.models.assembly import CauseFit, assemble
from survkern.models.basis import side_by_side
from survkern.models.design import Design
from survkern.models.estimator import SurvivalModel
from survkern.models.fitted import Cause, RegressionDetails
from survkern.models.hazards import AcceleratedTime
from survkern.models.terms import Effect, design_of, total_risk
from survkern.solver.partial_likelihood import needs_sandwich

# Harrell's quantiles for the knots of a restricted cubic spline, by their number.
_KNOT_SHARES = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95)}
_EVENTS_PER_COEFFICIENT = 10


class Regression(SurvivalModel):
    """What `CoxPH` and `AFT` share.

    Attributes
    ----------
    coef_, se_, p_values_ : Series
        By term, named as in R. NaN marks a constant or collinear term, as NA
        does in R; it adds nothing to the risk.
    log_likelihood_ : float
    """

    _fitter: str

    def families(self) -> Sequence[str]:
        """The families that this model chooses among."""
        raise NotImplementedError

    def _prepare(self, cohort: Cohort) -> Cohort:
        if any(variable.kind == "block" for variable in cohort.predictors):
            raise UnsupportedError(f"{type(self).__name__} cannot take blocks. KernelCox can.")
        return cohort

    def design(self, covariates: Covariates, outcome: Outcome) -> Design:
        """The matrix that R is given."""
        return Design(covariates)

    def _fit_cause(self, cohort: Cohort, main: bool) -> CauseFit:
        return self._fit_design(
            self.design(cohort.without_strata(), cohort.outcome), cohort.outcome
        )

    def fit_design(self, design: Design, outcome: Outcome) -> Self:
        """Fit to one cause's checked design, for its coefficients and risks alone."""
        cohort = self._prepare(Cohort(design.covariates, outcome._replace(labels=Labels())))
        self.curves = False
        self._adopt(assemble(cohort, [self._fit_design(design, outcome)], False, False))
        return self

    def _fit_design(self, design: Design, outcome: Outcome) -> CauseFit:
        covariates = design.covariates
        fit = self.best_fit(design, outcome)
        bases = [design.basis(variable) for variable in covariates.schema]
        maps = [design.to_basis(*pair) for pair in zip(covariates.schema, bases, strict=True)]
        parts = zip(covariates.schema, bases, maps, design.spans, strict=True)
        terms = tuple(Effect.centred(b, to @ fit.risk_coef[span], v) for v, b, to, span in parts)
        unstable = tuple(covariates.names[k] for k in design.unstable(fit, outcome))
        robust = needs_sandwich(outcome.weight, outcome.group)
        details = RegressionDetails(fit, tuple(design.terms), unstable, robust)
        self._warn(design, details)
        risk = total_risk(terms, covariates)
        if fit.family != "cox":
            location = fit.estimates[-2] + design.matrix.mean(axis=0) @ fit.coef
            times = np.union1d(outcome.time[outcome.event], [0.0, outcome.time.max()])
            hazards = AcceleratedTime(times, fit.family, float(location), fit.scale)
            return CauseFit(Cause(terms, details), covariates.schema, risk, hazards=hazards)
        if not self.curves:
            return CauseFit(Cause(terms, details), covariates.schema, risk)
        to_bases = side_by_side(maps)
        covariance = to_bases @ fit.covariance[:-2, :-2] @ to_bases.T
        cause = Cause(terms, details, (covariance + covariance.T) / 2)
        return CauseFit(cause, covariates.schema, risk, features=design_of(terms, covariates))

    def best_fit(self, design: Design, outcome: Outcome) -> r.Fit:
        """The fit with the lowest AIC, preferring those that converged."""
        fits = design.fit(outcome, self.families())
        if not (usable := [fit for fit in fits if not fit.error]):
            raise RError(
                f"R's {self._fitter} could not fit {quoted(design.covariates.names)} to "
                f"{len(outcome.time):,} rows with {outcome.event.sum():,} events: {fits[0].error}."
            )
        # The families have as many parameters as each other.
        return max(usable, key=lambda fit: (not fit.warning, fit.log_likelihood))

    def _warn(self, design: Design, details: RegressionDetails) -> None:
        messages, names = [], design.covariates.names
        if details.unstable:
            messages.append(
                f"The effect of {quoted(details.unstable)} may be infinite. The usual causes are a "
                "level with no events, nearly collinear columns, or too many columns for the "
                "events; merge levels or drop columns."
            )
        estimated = details.fit.covariance.diagonal() != 0
        pairs = zip(names, design.spans, strict=True)
        if aliased := [
            name for name, at in pairs if not estimated[at].all() or at.start == at.stop
        ]:
            messages.append(
                f"No coefficient for {quoted(aliased)}: constant, or collinear with other columns."
            )
        if said := details.fit.warning:
            # R numbers the columns that it was sent, which are those that vary.
            sent = np.flatnonzero(np.ptp(design.matrix, axis=0))
            said, numbered = re.subn(
                r"(?<=variable) +([\d,]+) ",
                lambda found: (
                    " " + quoted(design.terms[sent[int(k) - 1]] for k in found[1].split(","))
                ),
                said,
            )
            about = "" if numbered else f" (fitting {quoted(names)})"
            messages.append(f"R's {self._fitter} says: {said}{about}")
        if messages:
            warn(" ".join(messages), RWarning)

    def _details(self, cause: object = None) -> RegressionDetails:
        details = self._cause(cause).details
        assert isinstance(details, RegressionDetails)
        return details

    @property
    def fit_(self) -> r.Fit:
        """What R returned."""
        return self._details().fit

    @property
    def terms_(self) -> list[str]:
        """The coefficients' names."""
        return list(self._details().columns)

    @property
    def unstable_(self) -> list[Name]:
        """The variables whose coefficients run off to infinity."""
        return list(self._details().unstable)

    @property
    def log_likelihood_(self) -> float:
        """The maximised log-likelihood."""
        return float(self.fit_.log_likelihood)

    def _table(self, cause: object = None) -> pd.DataFrame:
        details = self._details(cause)
        variance = details.fit.covariance.diagonal()
        se = np.sqrt(np.where(variance > 0, variance, np.nan))
        coef = np.where(variance != 0, details.fit.estimates, np.nan)
        columns = {"coef": coef, "se": se, "z": coef / se, "p": 2 * ndtr(-np.abs(coef / se))}
        return pd.DataFrame(columns, [*details.columns, "(Intercept)", "Log(scale)"])

    @property
    def coef_(self) -> pd.Series:
        """R's coefficients, by term."""
        return self._table()["coef"].iloc[:-2]

    @property
    def se_(self) -> pd.Series:
        """Their standard errors."""
        return self._table()["se"].iloc[:-2]

    @property
    def p_values_(self) -> pd.Series:
        """Their Wald p-values."""
        return self._table()["p"].iloc[:-2]

    def summary(self, cause: object = None) -> pd.DataFrame:
        """R's table of coefficients, with ``exp(coef)`` and its 95% interval.

        ``cause`` is the code of a competing cause, in place of the event of interest.
        """
        table = self._table(cause)
        if self.fit_.family == "cox":
            table = table.iloc[:-2]
        with np.errstate(over="ignore"):
            for name, z in (("exp(coef)", 0), ("lower 95%", -1.959964), ("upper 95%", 1.959964)):
                table[name] = np.exp(table["coef"] + z * table["se"])
        return table


class CoxPH(Regression):
    """Cox's proportional hazards model: R's ``coxph``, with Efron's ties.

    It honours competing risks, delayed entry, weights and groups. As in R, its errors
    are robust when there are groups, or weights that are not whole numbers.

    Parameters
    ----------
    splines : bool
        Give each number column with ten or more values a natural cubic spline: with four
        knots, or three where that would leave under ten events per coefficient.
    strata : column or list of columns, optional
        Each of their combinations has its own baseline hazard.
    curves : bool
        False skips the baseline hazard, and leaves coefficients and risks.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> round(float(CoxPH().fit(X, y).coef_["karno"]), 4)
    -0.0328
    """

    _fitter = "coxph"

    follows_r = True

    def __init__(
        self,
        splines: bool = False,
        *,
        strata: Name | Sequence[Name] | None = None,
        curves: bool = True,
    ) -> None:
        self.splines = splines
        self.strata = strata
        self.curves = curves

    def families(self) -> Sequence[str]:
        """Just Cox."""
        return ["cox"]

    def design(self, covariates: Covariates, outcome: Outcome) -> Design:
        """The matrix that R is given."""
        if not self.splines:
            return Design(covariates)
        bent = [v for v in covariates.schema if v.kind == "continuous" and len(v.values) >= 10]
        coefficients = 2 * len(bent) + sum(max(len(v.levels) - 1, 1) for v in covariates.schema)
        enough = outcome.event.sum() >= _EVENTS_PER_COEFFICIENT * coefficients
        knots: dict[Name, Floats] = {}
        for v in bent:
            places = np.multiply(_KNOT_SHARES[4 if enough else 3], v.counts.sum())
            if len(found := np.unique(neighbourhood_means(v.values, v.counts, places))) > 2:
                knots[v.name] = found
        return Design(covariates, knots)


class AFT(Regression):
    """An accelerated failure time model: R's ``survreg``.

    ``coef_`` has R's sign, so positive means longer survival; `predict` is still a risk.

    Parameters
    ----------
    dist : {"auto", "weibull", "lognormal", "loglogistic"}
        ``"auto"`` takes the family whose full model has the lowest AIC.
    curves : bool
        False leaves coefficients and risks.

    Attributes
    ----------
    dist_ : str
    intercept_, scale_, aic_ : float

    Examples
    --------
    >>> AFT().fit(*sk.load_dataset("veteran")).dist_
    'loglogistic'
    """

    _fitter = "survreg"

    def __init__(self, dist: str = "auto", *, curves: bool = True) -> None:
        self.dist = dist
        self.curves = curves

    def families(self) -> Sequence[str]:
        """The chosen family, or all three."""
        check_choice("dist", self.dist, ("auto", *r.AFT_FAMILIES))
        return r.AFT_FAMILIES if self.dist == "auto" else [self.dist]

    def _prepare(self, cohort: Cohort) -> Cohort:
        cohort.outcome.refuse("AFT", "competing", "entry", "stratum", "weight")
        return super()._prepare(cohort)

    @property
    def dist_(self) -> str:
        """The family."""
        return self.fit_.family

    @property
    def scale_(self) -> float:
        """The scale of the error in log time."""
        return self.fit_.scale

    @property
    def intercept_(self) -> float:
        """The intercept."""
        return float(self.fit_.estimates[-2])

    @property
    def aic_(self) -> float:
        """Akaike's information criterion."""
        return 2 * (len(self.fit_.estimates) - self.log_likelihood_)
