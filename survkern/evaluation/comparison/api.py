"""Comparing models on one cohort."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import as_frame
from survkern.cohort.labels import one_or_more
from survkern.cohort.splits import repeat_seeds
from survkern.errors import DataError, check_choice, warn
from survkern.evaluation.comparison import folder
from survkern.evaluation.comparison.differences import count_halvings
from survkern.evaluation.comparison.lineup import DEFAULT_MODELS, Models, named_models
from survkern.evaluation.comparison.patients import Resampled
from survkern.evaluation.comparison.plan import Study
from survkern.evaluation.comparison.results import Comparison
from survkern.evaluation.comparison.runner import RunOptions, run
from survkern.evaluation.comparison.scoring import METRICS, valid_times


def compare(
    X: Any,
    y: Any,
    models: Models | None = None,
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
    outcome = Cohort.read(frame, y).outcome
    if (events := outcome.event.sum()) < 3:
        raise DataError(f"A 2:1 split needs at least 3 events, and there are {events}.")
    patients = Resampled(frame, outcome.to_target(), repeat_seeds(seed, repeats))
    metrics = list(dict.fromkeys(one_or_more(metrics)))
    for metric in metrics:
        check_choice("A metric", metric, METRICS)
    named = named_models(DEFAULT_MODELS if models is None else models)
    study = Study(
        name,
        "I" if selector is None else "selected",
        patients,
        named,
        selector,
        metrics,
        valid_times(patients.y, map(patients.rows, range(repeats))) if metrics else (),
        count_halvings(repeats, len(named)),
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
    record = folder.read_record(Path(path))
    splits = folder.read_splits(Path(path), record.version)
    if len(splits) < (total := record.total_splits):
        warn(f"{path} holds {len(splits):,} of {total:,} splits. Run it again to finish.")
    return Comparison(record, splits, Path(path))
