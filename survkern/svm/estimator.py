"""The survival SVM as a scikit-learn estimator."""

import contextlib
import os
import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from survkern.arrays import Floats, Rows
from survkern.cohort.columns import as_frame
from survkern.cohort.covariates import Covariates
from survkern.cohort.outcome import Outcome
from survkern.cohort.splits import make_folds
from survkern.errors import DataError, DataWarning, SurvkernError, check_choice
from survkern.kernels import AdaptiveKernel, AdditiveKernel, Kernel, PairwiseKernel
from survkern.models.estimator import SurvivalModel, training_cohort
from survkern.models.hazards import ProportionalHazards
from survkern.svm import model_file, tuning
from survkern.svm.calibration import MOST_GROUPS, Calibration, Uncalibrated
from survkern.svm.exact import ExactSolver

ALPHA_LIMITS = (1e-30, 1e12)


class SurvivalSVM(SurvivalModel):
    """A kernel survival SVM, with scikit-survival's objective and its meaning of ``alpha``.

    With no arguments it is the recommended model: unit-free, self-tuning and additive.

    Parameters
    ----------
    kernel : Kernel, str or callable, default AdaptiveKernel()
        A name or a callable stands for ``PairwiseKernel(kernel)``.
    alpha : "auto", "cv" or float
        The weight of the loss. ``"cv"`` takes the best cross-validated C-index
        among 13 values that suit the cohort's size. ``"auto"`` is steadier: it
        starts small, and grows only as far as the C-index clearly repays.
    alphas : sequence of float, optional
        The values to try in place of the default grid.
    cv : int or scikit-learn splitter
        The number of event-stratified folds that alpha is tuned on.
    rank_ratio : float
        1 ranks the patients, 0 regresses on log time, and values between mix the two.
    selector : SignificanceSelector or SubsetSelector, optional
        Chooses the variables first. Unlike a step in a ``Pipeline``, it is also
        refitted in the folds that calibrate the survival curves.
    solver : {"exact", "sksurv"}
        ``"sksurv"`` fits the same model with scikit-survival, for cross-checks.
        A kernel that is not additive always goes that way.
    random_state : int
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
        random_state: int = 0,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.alphas = alphas
        self.cv = cv
        self.rank_ratio = rank_ratio
        self.selector = selector
        self.solver = solver
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the kernel, choose alpha, and solve."""
        self._check_settings()
        self.__dict__.pop("columns_", None)  # A failed fit must not leave half a model in use.
        frame = chosen = as_frame(X)
        if self.selector is not None:
            self.selector_ = clone(self.selector).fit(frame, y)
            chosen = self.selector_.transform(frame)
        covariates, outcome = training_cohort(chosen, y)
        self.kernel_ = self._new_kernel().fit_covariates(covariates, outcome)
        solver = self._new_solver(covariates, outcome)
        self.tuning_ = self._tune(covariates, outcome, solver.cross_validate)
        self.alpha_ = float(self.alpha) if self.tuning_ is None else self.tuning_.alpha
        fitted = solver.solve(self.alpha_)
        self.risk_, self.mean_log_time_, self.objective_, self.n_iter_, shortfall = fitted
        self.converged_ = not shortfall
        if shortfall:
            message = f"{shortfall} Try an alpha below {self.alpha_:g}."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.schema_, self.columns_ = covariates.schema, frame.columns.tolist()
        # Calibration costs five more fits, so it waits until a curve is asked for.
        self._calibration: Calibration | Uncalibrated | str
        refit = SurvivalSVM(
            self.kernel_, self.alpha_, rank_ratio=self.rank_ratio, solver=self.solver
        )
        refit.selector, refit.random_state = self.selector, self.random_state
        self._calibration = Uncalibrated(refit, frame.copy(), y.copy())
        self._out_of_fold: Floats | None = None
        return self

    def _check_settings(self) -> None:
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

    def _new_kernel(self) -> Kernel:
        if self.kernel is None:
            return AdaptiveKernel()
        if isinstance(self.kernel, type):
            raise DataError(f"Pass a kernel, not its class: {self.kernel.__name__}().")
        kernel: Kernel = (
            self.kernel if isinstance(self.kernel, Kernel) else PairwiseKernel(self.kernel)
        )
        return clone(kernel)

    def _new_solver(self, covariates: Covariates, outcome: Outcome) -> Any:
        if self.solver == "exact" and isinstance(self.kernel_, AdditiveKernel):
            return ExactSolver(self.kernel_, covariates, outcome, float(self.rank_ratio))
        from survkern.svm.gram import GramSolver

        return GramSolver(self.kernel_, covariates, outcome, float(self.rank_ratio))

    def _tune(
        self, covariates: Covariates, outcome: Outcome, cross_validate: tuning.CrossValidate
    ) -> tuning.Tuning | None:
        if not isinstance(self.alpha, str):
            return None
        if self.alphas is None:
            variance = self.kernel_.variance(covariates)
            grid = tuning.default_grid(self.alpha, outcome, variance, self.rank_ratio)
        else:
            grid = np.unique(np.asarray(self.alphas, float))
        folds = make_folds(self.cv, outcome.event, self.random_state)
        return tuning.tune(self.alpha, grid, folds, outcome, cross_validate)

    @property
    def cv_scores_(self) -> pd.Series:
        """The mean cross-validated C-index, by alpha."""
        if self.tuning_ is None:
            raise AttributeError("alpha was given, not tuned.")
        return pd.Series(self.tuning_.scores, pd.Index(self.tuning_.alphas, name="alpha"), name="c")

    @property
    def calibration_(self) -> Calibration:
        """The map from risk to survival, fitted on out-of-fold scores at first use."""
        self._check_fitted()
        state = self._calibration
        if isinstance(state, Uncalibrated):
            try:
                state, self._out_of_fold = state.calibrate(self.predict)
            except SurvkernError as error:
                state = f"The survival curves cannot be calibrated on so few rows. {error}"
            self._calibration = state
        if isinstance(state, str):
            raise DataError(state)
        return state

    def _hazards(self) -> ProportionalHazards:
        hazards = self.calibration_.hazards
        if not hazards.slope:
            warnings.warn(
                "On patients that it had not seen, this model did no better than chance, so every "
                "patient gets the same survival curve, and its risks should not be relied on.",
                DataWarning,
                stacklevel=3,
            )
        return hazards

    def out_of_fold_risk(self) -> Floats:
        """The training patients' scores, each from a fit that left that patient out."""
        if self.calibration_ and self._out_of_fold is None:
            raise DataError("A saved model holds no patients' scores. Pass the patients as X.")
        return np.array(self._out_of_fold)

    def cut_points(self, groups: int = 3) -> Floats:
        """The risks that split the training rows into equal groups."""
        if groups not in range(2, MOST_GROUPS + 1):
            raise DataError(f"groups must be from 2 to {MOST_GROUPS}, not {groups!r}.")
        return np.array(self.calibration_.cut_points[int(groups) - 2])

    def predict_risk_group(self, X: Any, groups: int = 3) -> Rows:
        """Each patient's group, from 1 for the lowest risk, by the training rows' cut points."""
        return np.searchsorted(self.cut_points(groups), self.predict(X)) + 1

    def predict_time(self, X: Any) -> Floats:
        """The regression's predicted survival times, for a model with ``rank_ratio`` below 1."""
        risk = self.predict(X)
        if np.isnan(self.mean_log_time_):
            raise DataError("With rank_ratio=1 the model only ranks. Use predict_median_survival.")
        return np.exp(np.minimum(self.mean_log_time_ - risk, 700))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `load_model` reads without R."""
        model_file.write(self, path)

    def __getstate__(self) -> dict[str, Any]:
        # Calibrate now, so that a pickle holds no patient rows and needs no R.
        if self.__sklearn_is_fitted__():
            with contextlib.suppress(DataError):
                _ = self.calibration_
        return dict(super().__getstate__())


def load_model(path: str | os.PathLike[str]) -> SurvivalSVM:
    """Read a model written by `SurvivalSVM.save`. It predicts identically, and needs no R.

    Examples
    --------
    >>> X, y = sk.load_dataset("veteran")
    >>> sk.SurvivalSVM().fit(X, y).save("model.json")
    >>> load_model("model.json").predict(X).shape
    (137,)
    """
    model = SurvivalSVM()
    model_file.read(path, model)
    return model
