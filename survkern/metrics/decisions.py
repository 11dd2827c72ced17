"""Decision curves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survkern.arrays import Rows
from survkern.errors import DataError
from survkern.metrics.horizon import Horizon
from survkern.metrics.predictions import checked_probabilities


def net_benefit(
    y: Any,
    probability: ArrayLike,
    time: float,
    sample_weight: ArrayLike | None = None,
    *,
    thresholds: ArrayLike | None = None,
) -> pd.DataFrame:
    """The net benefit of treating those whose predicted probability reaches a threshold.

    ``NB = P (F - (1 - F) q / (1 - q))`` at the threshold ``q``, where ``P`` is the share of
    patients who are treated, and ``F`` their Aalen-Johansen risk by ``time`` (Vickers et al.,
    2008). It is NaN if none of them was followed that long. Treating nobody gives 0.

    Returns
    -------
    DataFrame
        Columns ``model`` and ``treat_all``, by threshold: 0.01 to 0.99 unless others are given.

    Examples
    --------
    >>> y = sk.make_target(time=[1, 2, 3, 4], event=[1, 1, 1, 0])
    >>> net_benefit(y, [0.9, 0.7, 0.3, 0.1], time=2, thresholds=[0.5]).loc[0.5].tolist()
    [0.5, 0.0]
    """
    horizon = Horizon.read(y, time, sample_weight)
    cuts = np.arange(1, 100) / 100 if thresholds is None else np.unique(np.array(thresholds, float))
    if not ((cuts >= 0) & (cuts < 1)).all():
        raise DataError("thresholds must be probabilities, from 0 to below 1.")
    predicted = checked_probabilities(probability, horizon.outcome.rows)
    order = np.argsort(predicted)
    starts = np.searchsorted(predicted[order], cuts)
    # From the highest threshold down, each batch joins those treated. The last makes everyone.
    batches, shares = np.split(order, starts)[::-1], horizon.shares()
    treated = np.cumsum([shares[batch].sum() for batch in batches])[::-1]
    risk = np.array(list(_growing_risks(horizon, batches)))[::-1]
    true, false, odds = treated * risk, treated * (1 - risk), cuts / (1 - cuts)
    columns = {"model": true[1:] - false[1:] * odds, "treat_all": true[0] - false[0] * odds}
    return pd.DataFrame(columns, pd.Index(cuts, name="threshold"))


def _growing_risks(horizon: Horizon, batches: list[Rows]) -> Iterator[float]:
    """The observed risk in the first batch, in the first two, and so on, from one life table."""
    table, weight = horizon.table, horizon.outcome.weights
    rows = np.searchsorted(table.times, horizon.time, "right")
    ended = table.ended & (horizon.outcome.time <= horizon.time)
    leaving, events, cases = np.zeros((3, rows))
    risk, reached = 0.0, False
    for batch in batches:
        if len(batch := batch[weight[batch] > 0]):
            first, last = (np.minimum(row[batch], rows - 1) for row in (table.first, table.last))
            np.add.at(leaving, np.append(last, first), np.append(weight[batch], -weight[batch]))
            np.add.at(events, last, weight[batch] * ended[batch])
            np.add.at(cases, last, weight[batch] * horizon.case[batch])
            at_risk = np.maximum(leaving[::-1].cumsum()[::-1], events + 1e-300)
            survival = (1 - events / at_risk).cumprod()
            reached = reached or bool(horizon.free[batch].any())
            known = reached or survival[-1] < 1e-9
            risk = survival[:-1] @ (cases / at_risk)[1:] if known else np.nan
        yield risk
