"""Comparing models on one cohort."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from survkern.cohort.columns import as_frame
from survkern.cohort.labels import one_or_more
from survkern.cohort.splits import repeat_seeds
from survkern.errors import DataError, DataWarning, check_choice
from survkern.evaluation.comparison import folder
from survkern.evaluation.comparison.results import Comparison
from survkern.evaluation.comparison.runner import RunOptions, run
from survkern.evaluation.comparison.study import Resampled, Study
from survkern.evaluation.comparison.timed_metrics import METRICS, valid_times
from survkern.kernels import ClinicalKernel, EnsembleKernel, LinearKernel
from survkern.models.estimator import training_cohort
from survkern.models.regression import AFT, CoxPH
from survkern.svm import SurvivalSVM

MODELS = {
    "cox": CoxPH(),
    "recommended": SurvivalSVM(),
    "linear": SurvivalSVM(LinearKernel(), "cv"),
    "clinical": SurvivalSVM(ClinicalKernel(), "cv"),
    "cox_ensemble": SurvivalSVM(EnsembleKernel(CoxPH()), "cv"),
    "aft_ensemble": SurvivalSVM(EnsembleKernel(AFT()), "cv"),
    "cox_range": SurvivalSVM(EnsembleKernel(CoxPH(), per="range"), "cv"),
    "aft_range": SurvivalSVM(EnsembleKernel(AFT(), per="range"), "cv"),
    "rbf": SurvivalSVM("rbf"),
    "aft": AFT(),
}
PAPER_MODELS: tuple[str, ...] = ("linear", "clinical", "cox_ensemble", "aft_ensemble")
DEFAULT_MODELS: tuple[str, ...] = ("cox", "recommended", *PAPER_MODELS)


def named_models(models: Mapping[str, Any] | Iterable[str]) -> dict[str, Any]:
    """Estimators by name, from names or from a mapping whose values may be names."""
    given = models.items() if isinstance(models, Mapping) else [(m, m) for m in one_or_more(models)]
    named = {}
    for name, model in given:
        is_estimator = hasattr(model, "get_params") and not isinstance(model, type)
        if is_estimator and not isinstance(name, str):
            raise DataError('Give estimators as a mapping from their names: {"mine": estimator}.')
        if not is_estimator:
            check_choice("A model that is not an estimator", model, MODELS)
        named[name] = model if is_estimator else MODELS[model]
    if not named:
        raise DataError("There are no models to compare.")
    return named


def compare(
    X: Any,
    y: Any,
    models: Mapping[str, Any] | Iterable[str] | None = None,
    *,
    repeats: int = 100,
    selector: Any = None,
    metrics: Sequence[str] = (),
    seed: int = 0,
    name: str = "cohort",
    jobs: int = 1,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    crosscheck: bool = False,
    progress: bool = True,
) -> Comparison:
    """Score models on repeated 2:1 event-stratified splits, which they all share.

    Parameters
    ----------
    X, y
        The cohort.
    models : names, or a mapping from name to estimator, optional
        By default ``cox``, ``recommended``, and the paper's ``linear``,
        ``clinical``, ``cox_ensemble`` and ``aft_ensemble``. Other names are
        ``cox_range``, ``aft_range``, ``rbf`` and ``aft``. Any scikit-survival
        estimator will do: it is given filled, dummy-coded numbers.
    repeats : int
    selector : SignificanceSelector or SubsetSelector, optional
        Run once per split, on the training rows, for all the models.
    metrics : sequence of {"uno_c", "auc", "ibs"}
        Beside Harrell's C.
    seed : int
        The same seed gives the same numbers, wherever the splits run.
    name : str
        The ``dataset`` column of the scores.
    jobs : int
        Worker processes; -1 for one per core.
    scheduler : str, optional
        The address of a Dask scheduler, in place of local workers.
    out : path, optional
        A folder that saves each split as it finishes. The same call resumes it.
    crosscheck : bool
        Also save the patients' rows there, for ``r_scripts/crosscheck.R``.
    progress : bool

    Examples
    --------
    >>> result = compare(*sk.load_dataset("veteran"), ["cox", "recommended"], repeats=5)
    >>> result.summary()[["model", "repeats", "failed"]]
             model  repeats  failed
    0          cox        5       0
    1  recommended        5       0
    """
    options = RunOptions(jobs, out, scheduler, progress)
    frame = as_frame(X)
    _, outcome = training_cohort(frame, y)
    if (events := outcome.event.sum()) < 3:
        raise DataError(f"A 2:1 split needs at least 3 events, and there are {events}.")
    patients = Resampled(frame, outcome.to_target(), repeat_seeds(seed, repeats))
    metrics = list(dict.fromkeys(one_or_more(metrics)))
    for metric in metrics:
        check_choice("A metric", metric, METRICS)
    study = Study(
        name,
        "I" if selector is None else "selected",
        patients,
        named_models(DEFAULT_MODELS if models is None else models),
        selector,
        metrics,
        valid_times(patients.y, map(patients.rows, range(repeats))) if metrics else (),
        crosscheck=crosscheck,
    )
    return run([study], options)


def load_results(path: str | os.PathLike[str]) -> Comparison:
    """Open the folder of a run of `compare`, `reproduce` or `simulate`.

    Examples
    --------
    >>> _ = sk.compare(*sk.load_dataset("veteran"), ["cox"], repeats=2, out="run")
    >>> len(load_results("run").scores)
    2
    """
    record, splits = folder.read_record(Path(path)), folder.read_splits(Path(path))
    if len(splits) < (total := record.total_splits):
        message = f"{path} holds {len(splits):,} of {total:,} splits. Run it again to finish."
        warnings.warn(message, DataWarning, stacklevel=2)
    return Comparison(record, splits, Path(path))
