"""Cox and accelerated failure time models, fitted by R's survival package."""

import re
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from survkern import r
from survkern.cohort.outcome import Outcome
from survkern.errors import RError, RWarning, check_choice, quoted
from survkern.models.design import Design
from survkern.models.effects import AdditiveRisk, Effect
from survkern.models.estimator import SurvivalModel, training_cohort
from survkern.models.hazards import AcceleratedTime, Hazards, ProportionalHazards, follow_up_times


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

    def fit(self, X: Any, y: Any) -> Self:
        """Fit in R, after filling any gaps."""
        covariates, outcome = training_cohort(X, y)
        return self.fit_design(Design(covariates), outcome)

    def fit_design(self, design: Design, outcome: Outcome) -> Self:
        """Fit to covariates and outcomes that have been checked."""
        self.fit_ = fit = self.best_fit(design, outcome)
        self.terms_, self.log_likelihood_ = design.terms, float(fit.log_likelihood)
        self.schema_ = design.covariates.schema
        effects = []
        for variable, x, block in zip(*design.covariates, design.blocks, strict=True):
            coef = fit.risk_coef[block]
            if variable.kind == "nominal":
                values = np.append(0.0, coef)
                effects.append(Effect.by_level(values, values[x.astype(np.intp)].mean(), x))
            else:
                effects.append(Effect.line(coef[0], x))
        self.risk_ = AdditiveRisk(tuple(effects))
        self.hazards_ = self._fit_hazards(design, outcome)
        self.columns_ = design.covariates.names
        self.unstable_ = [self.columns_[k] for k in design.unstable(fit, outcome)]
        self._warn(design)
        return self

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

    def _fit_hazards(self, design: Design, outcome: Outcome) -> Hazards:
        raise NotImplementedError

    def _hazards(self) -> Hazards:
        return self.hazards_

    def _warn(self, design: Design) -> None:
        messages = []
        if self.unstable_:
            messages.append(
                f"The effect of {quoted(self.unstable_)} may be infinite. The usual causes are a "
                "level with no events, nearly collinear columns, or too many columns for the "
                "events; merge levels or drop columns."
            )
        estimated = self.fit_.covariance.diagonal() != 0
        pairs = zip(self.columns_, design.blocks, strict=True)
        if aliased := [
            name for name, at in pairs if not estimated[at].all() or at.start == at.stop
        ]:
            messages.append(
                f"No coefficient for {quoted(aliased)}: constant, or collinear with other columns."
            )
        if said := self.fit_.warning:
            # R numbers the columns that it was sent, which are those that vary.
            sent = np.flatnonzero(np.ptp(design.matrix, axis=0))
            said, numbered = re.subn(
                r"(?<=variable) +([\d,]+) ",
                lambda found: (
                    " " + quoted(self.terms_[sent[int(k) - 1]] for k in found[1].split(","))
                ),
                said,
            )
            about = "" if numbered else f" (fitting {quoted(self.columns_)})"
            messages.append(f"R's {self._fitter} says: {said}{about}")
        if messages:
            warnings.warn(" ".join(messages), RWarning, stacklevel=4)

    def _table(self) -> pd.DataFrame:
        self._check_fitted()
        variance = self.fit_.covariance.diagonal()
        se = np.sqrt(np.where(variance > 0, variance, np.nan))
        coef = np.where(variance != 0, self.fit_.estimates, np.nan)
        columns = {"coef": coef, "se": se, "z": coef / se, "p": 2 * ndtr(-np.abs(coef / se))}
        return pd.DataFrame(columns, [*self.terms_, "(Intercept)", "Log(scale)"])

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

    def summary(self) -> pd.DataFrame:
        """R's table of coefficients, with ``exp(coef)`` and its 95% interval."""
        table = self._table()
        if self.fit_.family == "cox":
            table = table.iloc[:-2]
        with np.errstate(over="ignore"):
            for name, z in (("exp(coef)", 0), ("lower 95%", -1.959964), ("upper 95%", 1.959964)):
                table[name] = np.exp(table["coef"] + z * table["se"])
        return table


class CoxPH(Regression):
    """Cox's proportional hazards model: R's ``coxph``, with Efron's ties.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> round(float(CoxPH().fit(X, y).coef_["karno"]), 4)
    -0.0328
    """

    _fitter = "coxph"

    def families(self) -> Sequence[str]:
        """Just Cox."""
        return ["cox"]

    def _fit_hazards(self, design: Design, outcome: Outcome) -> Hazards:
        return ProportionalHazards.fit(self.risk_(design.covariates), outcome, slope=1.0)


class AFT(Regression):
    """An accelerated failure time model: R's ``survreg``.

    ``coef_`` has R's sign, so positive means longer survival; `predict` is still a risk.

    Parameters
    ----------
    dist : {"auto", "weibull", "lognormal", "loglogistic"}
        ``"auto"`` takes the family whose full model has the lowest AIC.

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

    def __init__(self, dist: str = "auto") -> None:
        self.dist = dist

    def families(self) -> Sequence[str]:
        """The chosen family, or all three."""
        check_choice("dist", self.dist, ("auto", *r.AFT_FAMILIES))
        return r.AFT_FAMILIES if self.dist == "auto" else [self.dist]

    def _fit_hazards(self, design: Design, outcome: Outcome) -> Hazards:
        fit = self.fit_
        self.dist_, self.scale_, self.intercept_ = fit.family, fit.scale, float(fit.estimates[-2])
        self.aic_ = 2 * (len(fit.estimates) - self.log_likelihood_)
        location = self.intercept_ + float(design.matrix.mean(axis=0) @ fit.coef)
        return AcceleratedTime(follow_up_times(outcome), fit.family, location, fit.scale)
