"""A fitted model's scores on one split."""

from collections.abc import Iterable, Sequence

import numpy as np

from survkern import metrics
from survkern.arrays import Floats, Fold
from survkern.cohort.cohort import Cohort
from survkern.cohort.outcome import Outcome
from survkern.errors import DataError, warn
from survkern.evaluation.comparison.records import Scores
from survkern.metrics.horizon import Horizon
from survkern.metrics.life_table import LifeTable
from survkern.models.adapters import Model

METRICS = ("uno_c", "auc", "ibs")


def valid_times(outcome: Outcome, splits: Iterable[Fold]) -> list[float]:
    """Up to 15 event times, from the 10th to the 80th percentile, that every split can score.

    Each lies after every test part's first event, and before the end of every part's follow-up,
    in every stratum.
    """
    time, event = outcome.time, outcome.event
    stratum = np.zeros(outcome.rows, np.intp) if outcome.stratum is None else outcome.stratum
    first, end = 0.0, np.inf
    for train, test in splits:
        first = max(first, time[test][event[test]].min(initial=np.inf))
        ends = (time[train][stratum[train] == k].max() for k in np.unique(stratum[train]))
        end = min(end, time[test].max(), *ends)
    low, high = np.quantile(time[event], [0.1, 0.8])
    usable = time[event & (time >= max(first, low)) & (time > 0) & (time <= high) & (time < end)]
    if len(np.unique(usable)) < 2:
        raise DataError("There are too few events to choose times that are valid in every split.")
    return list(np.unique(np.quantile(usable, np.linspace(0, 1, 15), method="lower")).tolist())


def score_split(
    model: Model,
    cohort: Cohort,
    rows: Fold,
    risk: Floats,
    chosen: Sequence[str],
    times: Sequence[float],
) -> Scores:
    """Harrell's C in the training and the test rows, and the chosen metrics in the test rows.

    A chosen metric that cannot be computed is left out with a warning, and the rest stand.
    """
    # Strata are predictors too, so patients are compared across them, as a model's score does.
    (train, test), outcome = rows, cohort.outcome._replace(stratum=None, group=None)
    tested = outcome.take(test)
    scores: Scores = {
        "train_c": metrics.concordance(outcome.take(train), risk[train]),
        "test_c": metrics.concordance(tested, risk[test]),
    }
    for name in chosen:
        try:
            if name == "uno_c":
                scores[name] = float(metrics.uno_c(tested, risk[test], times[-1]))
            elif name == "auc":
                scores[name] = _mean_auc(tested, risk[test], times)
            else:
                incidence = model.predict_incidence(cohort.covariates.take(test), times)
                scores[name] = float(metrics.integrated_brier(tested, incidence, times))
        except DataError as reason:
            warn(f"No {name}: {reason}")
    return scores


def _mean_auc(outcome: Outcome, risk: Floats, times: Sequence[float]) -> float:
    """``sum_k AUC(t_k) (F(t_k) - F(t_k-1)) / F(t_K)``, for the observed incidence ``F``."""
    table = LifeTable.of(outcome)
    horizons = [Horizon.at(table, time) for time in times]
    steps = np.diff([horizon.mass @ horizon.case for horizon in horizons], prepend=0)
    areas = [float(metrics.auc(horizon, risk, horizon.time)) for horizon in horizons]
    return float(np.average(areas, weights=steps))
