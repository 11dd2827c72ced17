"""The kernel Cox model as a scikit-learn estimator."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from survkern.arrays import Floats, Fold
from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name
from survkern.cohort.covariates import Blocks
from survkern.cohort.outcome import Outcome
from survkern.cohort.splits import Seed, make_folds
from survkern.errors import DataError, SurvkernError, quietly, warn
from survkern.kernel_cox.problem import CoxProblem
from survkern.kernel_cox.screening import strong_pairs, with_strong_columns
from survkern.kernels.estimator import Interactions, KernelModel, pooled, refitted_risks
from survkern.models import ratios
from survkern.models.assembly import CauseFit, rescaled
from survkern.models.fitted import Cause, KernelCoxDetails
from survkern.models.intervals import normal_quantile
from survkern.models.terms import Term, total_risk
from survkern.solver.marginal_likelihood import Posterior
from survkern.solver.partial_likelihood import are_sampling_weights, fit_cox, needs_sandwich

FOLDS = 5
FEW_GROUPS = 20
LEAST_SLOPE = 0.5  # A lower one is noise in the folds, since the prior has shrunk the fit already.


class KernelCox(KernelModel):
    """A Cox model whose effects are drawn from a kernel: hazard ratios, with intervals.

    Each term's smoothness is chosen by marginal likelihood, so there is nothing to
    tune, and with the default kernel it needs no R. It honours competing risks,
    delayed entry, strata, weights and groups. It is fitted on a saved model's coarse
    grid, so it loads identically.

    Parameters
    ----------
    kernel : Kernel, str or callable, optional
        As in `SurvivalSVM`. By default each variable has a line and a curve, and its
        gaps an effect, each with a variance of its own. Any other kernel keeps its
        weights, and has one variance: ``"linear"`` gives ridge regression.
    strata : column or list of columns, optional
        Each of their combinations has its own baseline hazard.
    interactions : "auto" or list of pairs of columns, optional
        ``"auto"`` admits only the pairs that have strong evidence.
    blocks : mapping from a name to number columns, optional
        Each block, such as a set of genes, is one linear kernel with a learned weight.
    selector : SignificanceSelector, SubsetSelector or scikit-learn selector, optional
        Chooses the variables first. The intervals do not allow for that choice.
    penalty : float, optional
        Maximise ``log-likelihood - penalty / 2 * ||f||^2`` instead. It is for checks
        against R, so every level and every event time is then kept, until ``save``.
    curves : bool
        False skips the baseline hazard and the intervals, and leaves risks only.
    random_state : int, RandomState or None
        The seed of the folds behind `out_of_fold_risk`.

    Attributes
    ----------
    kernel_ : Kernel
        Its ``weights_`` are the terms' shares of the learned variance.
    degrees_of_freedom_ : Series
    log_likelihood_ : float
    converged_ : bool
    n_iter_ : int

    Examples
    --------
    >>> model = KernelCox().fit(*sk.load_dataset("veteran"))
    >>> ratio = model.hazard_ratios("karno", at=[80], reference=40).squeeze()
    >>> bool(ratio["lower"] < ratio["hazard_ratio"] < ratio["upper"] < 1)
    True
    """

    def __init__(
        self,
        kernel: Any = None,
        strata: Name | Sequence[Name] | None = None,
        interactions: Interactions = None,
        blocks: Blocks | None = None,
        *,
        selector: Any = None,
        penalty: float | None = None,
        curves: bool = True,
        random_state: Seed = 0,
    ) -> None:
        self.kernel = kernel
        self.strata = strata
        self.interactions = interactions
        self.blocks = blocks
        self.selector = selector
        self.penalty = penalty
        self.curves = curves
        self.random_state = random_state

    @property
    def follows_r(self) -> bool:
        """A fixed penalty is for checks against R, so its tests are then R's own."""
        return self.penalty is not None

    def _is_coarse(self) -> tuple[bool, bool]:
        return self.penalty is None, self.penalty is None

    def _prepare(self, cohort: Cohort) -> Cohort:
        penalty, outcome = self.penalty, cohort.outcome
        if penalty is not None and not (isinstance(penalty, Real) and 0 <= penalty < 1e12):
            raise DataError(f"penalty must be None, or a number from 0 to 1e12, not {penalty!r}.")
        if outcome.group is not None and (count := len(np.unique(outcome.group))) < FEW_GROUPS:
            warn(
                f"Robust intervals from only {count} groups are too narrow. A few centres are "
                "better fitted as a nominal variable, or as strata."
            )
        if penalty is not None or not are_sampling_weights(outcome.weight):
            return cohort
        # Sampling weights have no scale, so they count for Kish's effective number of rows.
        weight = outcome.weights / outcome.weights.max()
        return cohort._replace(
            outcome=outcome._replace(weight=weight * weight.sum() / (weight @ weight))
        )

    def _solve(self, cohort: Cohort, main: bool) -> tuple[CoxProblem, Posterior]:
        cohort = self._selected(cohort, main)
        pairs = self._pairs(cohort, strong_pairs)
        problem = CoxProblem(self._new_kernel(), cohort, pairs, self.penalty)
        found = problem.solver.fit()
        found = with_strong_columns(problem, found) if self.penalty is None else found
        return problem, problem.discounted(found)

    def _fit_cause(self, cohort: Cohort, main: bool) -> CauseFit:
        problem, found = self._solve(cohort, main)
        if not found.converged:
            warn(
                f"The fit stopped after {found.steps} Newton steps, short of the optimum.",
                ConvergenceWarning,
            )
        kernel, terms, outcome = problem.kernel, problem.terms(found), cohort.outcome
        parts, freedom = problem.weights_and_freedom(found, terms)
        robust = needs_sandwich(outcome.weight, outcome.group)
        ending = found.likelihood.value(), found.converged, found.steps, robust
        details = KernelCoxDetails(parts, freedom, *ending)
        if main:
            self.kernel_ = kernel
        schema = problem.schema if self.penalty is None else problem.covariates.schema
        risk = total_risk(terms, problem.covariates)
        has_block = self.penalty is None and any(v.kind == "block" for v in schema)
        held_out = (
            self._held_out(cohort, problem, found, risk) if self.curves or has_block else None
        )
        fit = CauseFit(Cause(terms, details), schema, risk, held_out, design_effect=found.temper)
        if self.curves:
            terms, covariance, features = problem.with_errors(found, terms, robust)
            fit = fit._replace(cause=Cause(terms, details, covariance), features=features)
        return _for_new_patients(fit, outcome) if has_block else fit

    def _held_out(
        self, cohort: Cohort, problem: CoxProblem, found: Posterior, risk: Floats
    ) -> Floats | None:
        def refit(part: Cohort) -> Sequence[Term]:
            problem, found = self._solve(part, main=False)
            return problem.terms(found)

        try:
            with quietly():
                folds = self._folds(cohort)
            if self.selector is not None:
                return pooled(cohort.rows, folds, refitted_risks(cohort, folds, refit)[0])
            held_out = problem.solver.held_out(found, [test for _, test in folds])
        except SurvkernError:  # Too few events for folds.
            return None
        return held_out + (risk - found.credence * found.likelihood.eta).mean()

    def _folds(self, cohort: Cohort) -> list[Fold]:
        """They are dealt in order of time, so that the order of the rows does not matter."""
        first = cohort.covariates.columns[0]
        order = np.lexsort((first if first.ndim == 1 else first[:, 0], cohort.outcome.time))
        patients = None if (found := cohort.patients()) is None else pd.factorize(found[order])[0]
        folds = make_folds(FOLDS, cohort.outcome.event[order], self.random_state, patients)
        return [(np.sort(order[train]), np.sort(order[test])) for train, test in folds]

    @property
    def _details(self) -> KernelCoxDetails:
        details = self._cause().details
        assert isinstance(details, KernelCoxDetails)
        return details

    @property
    def degrees_of_freedom_(self) -> pd.Series:
        """Each term's effective number of coefficients."""
        names = [term.name for term in self._cause().terms]
        return pd.Series(self._details.degrees_of_freedom, names, name="edf")

    @property
    def log_likelihood_(self) -> float:
        """The partial log-likelihood at the fit, without the penalty."""
        return self._details.log_likelihood

    def summary(self, cause: object = None, level: float = 0.95) -> pd.DataFrame:
        """Each term's effective degrees of freedom, and its hazard ratios with their limits.

        A number column's ratio is between its quartiles, and a level's is to the first
        level. A variable that interacts has its partner at the median or commonest level.
        """
        model, found = self._model, self._cause(cause)
        model.require_errors()
        assert isinstance(found.details, KernelCoxDetails)
        names = pd.Index([term.name for term in found.terms], name="term", dtype=object)
        freedom = pd.DataFrame({"edf": found.details.degrees_of_freedom}, names)
        table = ratios.summary(model, found, normal_quantile(level)).set_index("term")
        how = "left" if table.index.isin(names).all() else "outer"
        return freedom.join(table, how=how).fillna({"contrast": ""})


def _for_new_patients(fit: CauseFit, outcome: Outcome) -> CauseFit:
    """Take the scale and the baseline of a model with a block from its out-of-fold risks.

    A wide block can give each training patient an effect of their own, like a frailty.
    That steepens the other effects, and a new patient has no such effect to go with them.
    """
    if fit.held_out is None:
        return fit
    held_out = fit.held_out_or_risk()
    sets = outcome.time, outcome.event, outcome.entry, outcome.stratum, outcome.weight
    factor = float(np.clip(fit_cox(held_out[:, None], *sets).coef[0], LEAST_SLOPE, 1.0))
    cause = rescaled(fit.cause, factor)
    return fit._replace(cause=cause, risk=factor * fit.risk, held_out=factor * held_out, slope=1.0)
