"""Uno's C, the time-dependent AUC and the integrated Brier score, from scikit-survival."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from survkern.arrays import Floats, Fold
from survkern.cohort.target import Target
from survkern.errors import DataError, DataWarning

METRICS = ("uno_c", "auc", "ibs")


def valid_times(y: Target, splits: Iterable[Fold]) -> list[float]:
    """Up to 15 event times, from the 10th to the 80th percentile, that every split can score.

    Each lies after every test part's first event, and before the end of every part's follow-up.
    """
    time, event = y["time"], y["event"]
    first, end = 0.0, np.inf
    for train, test in splits:
        first = max(first, time[test][event[test]].min(initial=np.inf))
        end = min(end, time[train].max(), time[test].max())
    low, high = np.quantile(time[event], [0.1, 0.8])
    usable = time[event & (time >= max(first, low)) & (time <= high) & (time < end)]
    if len(np.unique(usable)) < 2:
        raise DataError("There are too few events to choose times that are valid in every split.")
    return list(np.unique(np.quantile(usable, np.linspace(0, 1, 15), method="lower")).tolist())


def timed_scores(
    metrics: Sequence[str],
    times: Floats,
    y_train: Target,
    y_test: Target,
    risk: Floats,
    curves: Callable[[], Any],
) -> dict[str, float]:
    """The chosen metrics on the test rows, with censoring weights from the training rows."""
    from sksurv.metrics import (
        concordance_index_ipcw,
        cumulative_dynamic_auc,
        integrated_brier_score,
    )

    # The weights are undefined past the training rows' follow-up, so stop just past the last time.
    end = np.nextafter(times[-1], np.inf)
    y_test = y_test.copy()
    y_test["event"] &= y_test["time"] < end
    y_test["time"] = np.minimum(y_test["time"], end)
    scores = {}
    if "uno_c" in metrics:
        scores["uno_c"] = concordance_index_ipcw(y_train, y_test, risk, tau=end)[0]
    if "auc" in metrics:
        scores["auc"] = cumulative_dynamic_auc(y_train, y_test, risk, times)[1]
    if "ibs" in metrics:
        try:
            scores["ibs"] = integrated_brier_score(y_train, y_test, np.asarray(curves()), times)
        except DataError as reason:
            warnings.warn(f"No Brier score: {reason}", DataWarning, stacklevel=2)
    return {name: float(value) for name, value in scores.items()}
