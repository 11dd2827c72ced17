"""Comparing models on one cohort."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name, as_frame, spelt_as
from survkern.cohort.covariates import KEEP, Blocks
from survkern.cohort.labels import one_or_more
from survkern.cohort.leaks import refuse_leaks
from survkern.cohort.splits import Seed, repeat_seeds
from survkern.errors import DataError, UnsupportedError, check_choice, warn
from survkern.evaluation.comparison import folder
from survkern.evaluation.comparison.crosscheck import refuse_unchecked
from survkern.evaluation.comparison.differences import count_halvings
from survkern.evaluation.comparison.lineup import DEFAULT_MODELS, Models, named_models, refusals
from survkern.evaluation.comparison.patients import Resampled
from survkern.evaluation.comparison.plan import Study
from survkern.evaluation.comparison.results import Comparison
from survkern.evaluation.comparison.runner import RunOptions, run
from survkern.evaluation.comparison.scoring import METRICS, valid_times
from survkern.evaluation.comparison.wording import left_out


def compare(
    X: Any,
    y: Any,
    models: Models | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    strata: Name | Sequence[Name] | None = None,
    blocks: Blocks | None = None,
    keep: Name | Sequence[Name] = (),
    repeats: int = 100,
    selector: BaseEstimator | None = None,
    metrics: Sequence[str] = (),
    seed: Seed = 0,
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
        The cohort. It can have competing risks and delayed entry.
    models : names, or a mapping from name to estimator, optional
        By default ``cox``, ``cox_splines``, ``cox_ridge``, ``kernel_cox``,
        ``recommended``, and the paper's ``linear``, ``clinical``, ``cox_ensemble``
        and ``aft_ensemble``, less any that cannot honour the cohort. Other names are
        ``cox_range``, ``aft_range``, ``rbf`` and ``aft``. Any scikit-survival
        estimator will do: it is given filled, dummy-coded numbers.
    sample_weight, groups, strata, blocks : optional
        As in `KernelCox`, for every model. Weights count in the scores too, and a
        group's rows stay on one side of each split.
    keep : columns
        Use these although they seem to give the outcome away.
    repeats : int
    selector : SignificanceSelector, SubsetSelector or a scikit-learn selector, optional
        Run once per split, on the training rows, for all the models.
    metrics : sequence of {"uno_c", "auc", "ibs"}
        Beside Harrell's C.
    seed : int, RandomState or None
        The same integer gives the same scores, wherever the splits run.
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
    metrics = list(dict.fromkeys(one_or_more(metrics)))
    for metric in metrics:
        check_choice("A metric", metric, METRICS)
    named, seeds = (
        named_models(DEFAULT_MODELS if models is None else models),
        repeat_seeds(seed, repeats),
    )
    frame = as_frame(X).copy(deep=False)
    frame.attrs[KEEP] = [*frame.attrs.get(KEEP, ()), *spelt_as(one_or_more(keep), list(frame))]
    cohort = Cohort.read(frame, y, sample_weight, groups, strata=strata, blocks=blocks)
    refuse_leaks(cohort)
    patients = Resampled.of(cohort, seeds)
    if patients.events < 3:
        what = "events" if patients.together is None else "patients or groups with an event"
        raise DataError(f"A 2:1 split needs at least 3 {what}, and there are {patients.events}.")
    if crosscheck:
        refuse_unchecked(cohort)
    refused = refusals(named, cohort, selecting=selector is not None)
    if refused and models is not None:
        raise UnsupportedError(" ".join(f"Model {k!r}: {why}" for k, why in refused.items()))
    for sentence in left_out(refused):
        warn(sentence)
    study = Study(
        name,
        "I" if selector is None else "selected",
        patients,
        {key: model for key, model in named.items() if key not in refused},
        selector,
        metrics,
        valid_times(cohort.outcome, map(patients.rows, range(repeats))) if metrics else (),
        count_halvings(repeats, len(named) - len(refused)),
        refused,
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
