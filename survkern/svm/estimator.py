"""The survival SVM as a scikit-learn estimator."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from survkern.arrays import Floats, Fold
from survkern.cohort.cohort import Cohort
from survkern.cohort.covariates import Blocks
from survkern.cohort.splits import Seed, make_folds
from survkern.errors import DataError, SurvkernError, check_choice, quietly, warn
from survkern.kernel_cox.screening import strong_pairs
from survkern.kernels import AdditiveKernel, Kernel, PairwiseKernel
from survkern.kernels.estimator import Interactions, KernelModel, pooled, refitted_risks
from survkern.models.assembly import CauseFit
from survkern.models.fitted import Cause, SVMDetails
from survkern.models.hazards import Hazards
from survkern.models.terms import Term, total_risk
from survkern.svm import tuning
from survkern.svm.calibration import shrunken_slope
from survkern.svm.exact import AdditiveSolver, MixedSolver, Solver

ALPHA_LIMITS = (1e-30, 1e12)


class _Setup(NamedTuple):
    """The variables that were chosen, their kernel, and its solver."""

    cohort: Cohort
    kernel: Kernel
    solver: Solver


class SurvivalSVM(KernelModel):
    """A kernel survival SVM, with scikit-survival's objective and its meaning of ``alpha``.

    With no arguments it is `compare`'s ``recommended``: unit-free, self-tuning and additive.
    It honours competing risks and groups, but not delayed entry, strata or weights.

    Parameters
    ----------
    kernel : Kernel, str or callable, default AdaptiveKernel()
        ``"linear"``, ``"clinical"`` and `compare`'s other names mean its kernels. Any
        other name, or a callable, stands for ``PairwiseKernel(kernel)``.
    alpha : "auto", "cv" or float
        The weight of the loss. ``"cv"`` takes the best cross-validated C-index
        among 13 values that suit the cohort's size. ``"auto"`` is steadier: it
        starts small, and grows only as far as the C-index clearly repays.
    alphas : sequence of float, optional
        The values to try in place of the default grid.
    cv : int or scikit-learn splitter
        The number of event-stratified folds that tune alpha and calibrate the curves.
    rank_ratio : float
        1 ranks the patients, 0 regresses on log time, and values between mix the two.
    selector : SignificanceSelector, SubsetSelector or scikit-learn selector, optional
        Chooses the variables first. Unlike a step in a ``Pipeline``, it is also
        refitted in the folds that calibrate the survival curves.
    solver : {"exact", "sksurv"}
        ``"sksurv"`` fits the same model with scikit-survival, for cross-checks.
    interactions, blocks
        As in `KernelCox`.
    curves : bool
        False skips the calibration, and leaves risks only.
    random_state : int, RandomState or None
        The seed of the folds.

    Attributes
    ----------
    kernel_ : Kernel
    alpha_, objective_ : float
    converged_ : bool
    n_iter_ : int
    cv_scores_ : Series
        The mean C-index by alpha, when alpha was tuned.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> model = SurvivalSVM().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.65
    True
    """

    def __init__(
        self,
        kernel: Any = None,
        alpha: str | float = "auto",
        *,
        alphas: Sequence[float] | Floats | None = None,
        cv: Any = 5,
        rank_ratio: float = 1.0,
        selector: Any = None,
        solver: str = "exact",
        interactions: Interactions = None,
        blocks: Blocks | None = None,
        curves: bool = True,
        random_state: Seed = 0,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.alphas = alphas
        self.cv = cv
        self.rank_ratio = rank_ratio
        self.selector = selector
        self.solver = solver
        self.interactions = interactions
        self.blocks = blocks
        self.curves = curves
        self.random_state = random_state

    def _prepare(self, cohort: Cohort) -> Cohort:
        cohort.outcome.refuse("SurvivalSVM", "entry", "stratum", "weight")
        check_choice("solver", self.solver, ("exact", "sksurv"))
        if not (isinstance(self.rank_ratio, Real) and 0 <= self.rank_ratio <= 1):
            raise DataError(f"rank_ratio must be between 0 and 1, not {self.rank_ratio!r}.")
        given: list[Any] = [self.alpha]
        if isinstance(self.alpha, str):
            check_choice("alpha, if it is not a number,", self.alpha, tuning.FLEXIBILITIES)
            given = [1.0] if self.alphas is None else np.ravel(self.alphas).tolist()
        low, high = ALPHA_LIMITS
        if not (given and all(isinstance(a, Real) and low <= float(a) <= high for a in given)):
            raise DataError(f"alpha must be a number from {low:g} to {high:g}, not {given!r}.")
        return cohort

    def _is_coarse(self) -> tuple[bool, bool]:
        return False, True

    def _fit_cause(self, cohort: Cohort, main: bool) -> CauseFit:
        exact = self.solver == "exact" and isinstance(self._given_kernel(), AdditiveKernel)
        if exact or not isinstance(self.cv, Integral):
            return self._fit_in_order(cohort, main)
        order = cohort.shuffled_by_values()
        fit = self._fit_in_order(cohort.reordered(order), main)
        back = np.argsort(order)
        risk = fit.risk[back] if len(fit.risk) else fit.risk
        return fit._replace(
            risk=risk, held_out=None if fit.held_out is None else fit.held_out[back]
        )

    def _fit_in_order(self, cohort: Cohort, main: bool) -> CauseFit:
        setup, outcome = self._set_up(cohort, main), cohort.outcome
        folds, tuned = None, None
        if isinstance(self.alpha, str):
            variance = setup.kernel.variance(setup.cohort.covariates)
            grid = tuning.default_grid(self.alpha, outcome, variance, self.rank_ratio)
            grid = grid if self.alphas is None else np.unique(np.asarray(self.alphas, float))
            folds = self._folds(cohort)
            tuned = tuning.tune(self.alpha, grid, folds, outcome, setup.solver)
        alpha = float(self.alpha) if tuned is None else tuned.alpha
        terms, mean_log_time, objective, steps, shortfall = setup.solver.solve(alpha)
        if shortfall:
            warn(f"{shortfall} Try an alpha below {alpha:g}.", ConvergenceWarning)
        tried, scores = np.empty((2, 0)) if tuned is None else tuned[:2]
        ending = objective, not shortfall, steps, mean_log_time
        cause = Cause(terms, SVMDetails(setup.kernel.parts(), alpha, tried, scores, *ending))
        chosen = setup.cohort.covariates
        if main:
            self.kernel_ = setup.kernel
        if not self._needs_curves(cohort):
            return CauseFit(cause, chosen.schema, np.empty(0))
        risk = total_risk(terms, chosen)
        try:
            held_out = self._held_out(cohort, setup.solver, folds, tuned, alpha, float(risk.std()))
        except SurvkernError as error:
            reason = f"The survival curves cannot be calibrated on so few rows. {error}"
            return CauseFit(cause, chosen.schema, risk, hazards=reason)
        return CauseFit(cause, chosen.schema, risk, held_out, shrunken_slope(held_out, outcome))

    def _folds(self, cohort: Cohort) -> list[Fold]:
        return make_folds(self.cv, cohort.outcome.event, self.random_state, cohort.patients())

    def _set_up(self, cohort: Cohort, main: bool) -> _Setup:
        cohort, kernel = self._selected(cohort, main), self._new_kernel()
        covariates, outcome, ratio = cohort.covariates, cohort.outcome, float(self.rank_ratio)
        expansions = kernel.lay_out(covariates, self._pairs(cohort, strong_pairs))
        kernel.weigh(covariates, outcome, expansions)
        if self.solver == "exact" and isinstance(kernel, AdditiveKernel):
            return _Setup(
                cohort, kernel, AdditiveSolver(kernel, expansions, covariates, outcome, ratio)
            )
        if self.solver == "exact" and isinstance(kernel, PairwiseKernel):
            return _Setup(cohort, kernel, MixedSolver(kernel, covariates, outcome, ratio))
        from survkern.svm.peer import PeerSolver

        return _Setup(cohort, kernel, PeerSolver(kernel, expansions, covariates, outcome, ratio))

    def _held_out(
        self,
        cohort: Cohort,
        solver: Solver,
        folds: list[Fold] | None,
        tuned: tuning.Tuning | None,
        alpha: float,
        spread: float,
    ) -> Floats:
        """Out-of-fold scores, since in-sample ones are too confident.

        The tuning folds have them already, unless a selector saw all the outcomes first. Each
        fold gives those at the alpha that the others chose, so its own luck does not choose.
        They are scaled to the final model's ``spread``, because fewer pairs give smaller scores.
        """

        def refit(part: Cohort) -> Sequence[Term]:
            return self._set_up(part, main=False).solver.solve(alpha).terms

        with quietly():
            folds = folds or self._folds(cohort)
        if self.selector is not None:
            risks, spreads = refitted_risks(cohort, folds, refit)
        else:
            tuned = tuned or tuning.tune("auto", np.array([alpha]), folds, cohort.outcome, solver)
            chosen = list(zip(tuned.paths, tuned.places, strict=True))
            risks = [path.risk[place] for path, place in chosen]
            spreads = [path.training_sd[place] for path, place in chosen]
        scaled = [risk * (spread / (sd or np.inf)) for risk, sd in zip(risks, spreads, strict=True)]
        return pooled(cohort.rows, folds, scaled)

    @property
    def _details(self) -> SVMDetails:
        details = self._cause().details
        assert isinstance(details, SVMDetails)
        return details

    @property
    def alpha_(self) -> float:
        """The alpha of the final fit."""
        return self._details.alpha

    @property
    def objective_(self) -> float:
        """The objective that it reached."""
        return self._details.objective

    @property
    def cv_scores_(self) -> pd.Series:
        """The mean cross-validated C-index, by alpha."""
        details = self._details
        if not len(details.alphas_tried):
            raise AttributeError("alpha was given, not tuned.")
        return pd.Series(details.cv_scores, pd.Index(details.alphas_tried, name="alpha"), name="c")

    @property
    def calibration_(self) -> Hazards:
        """The map from risk to survival, which ``fit`` found on out-of-fold scores."""
        if isinstance(hazards := self._model.hazards, str):
            raise AttributeError(hazards)
        return hazards

    def predict_time(self, X: Any) -> Floats:
        """The regression's predicted survival times, for a model with ``rank_ratio`` below 1."""
        risk, mean_log_time = self.predict(X), self._details.mean_log_time
        if np.isnan(mean_log_time):
            raise DataError("With rank_ratio=1 the model only ranks. Use predict_median_survival.")
        return np.exp(np.minimum(mean_log_time - risk, 700))
