"""The processor time that validation takes, beside riskRegression's.

python -m benchmarks.speed.validation
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import survkern as sk
from benchmarks.speed.measure import cohort, command, duration
from benchmarks.validation import TIME, score_in_r
from survkern import metrics
from survkern.errors import quietly
from survkern.metrics.horizon import Horizon
from tests.metrics.cohorts import simulated


def seconds(function: Callable[..., object], *arguments: object) -> float:
    """Those of this process and of any that it starts."""
    start = time.process_time() + sum(os.times()[2:4])
    function(*arguments)
    return time.process_time() + sum(os.times()[2:4]) - start


def as_score(y: object, p: object) -> list[metrics.Estimate]:
    """The measures that ``Score`` gives, with their standard errors."""
    horizon = Horizon.read(y, TIME)
    return [f(horizon, p, TIME) for f in (metrics.auc, metrics.brier, metrics.scaled_brier)]


def lines() -> Iterator[tuple[str, str]]:
    """The work, and its time."""
    for competing, note in (False, ""), (True, ", competing risks"):
        d, y = simulated(1000, competing=competing)
        sk.validate(d.p, None, y, TIME)
        yield f"validate, 1,000 rows{note}", duration(seconds(sk.validate, d.p, None, y, TIME))
        d, y = simulated(100_000, competing=competing)
        ours, theirs = seconds(as_score, y, d.p), score_in_r(d[["time", "status", "p"]]).iloc[0]
        assert abs(as_score(y, d.p)[0].estimate - theirs.estimate) < 1e-4
        beside = f"Score {duration(theirs.seconds)}, {theirs.seconds / ours:.0f} times as long"
        yield f"AUC and Brier scores, 100,000 rows{note}", f"{duration(ours)}; {beside}"
        d, y = simulated(10**6, competing=competing)
        yield f"validate, 1,000,000 rows{note}", duration(seconds(sk.validate, d.p, None, y, TIME))
    X, y = cohort(10**6, 10)
    model, at = sk.KernelCox().fit(X[:3000], y[:3000]), float(np.median(y["time"]))
    yield "the same, of a KernelCox", duration(seconds(sk.validate, model, X, y, at))
    spent = seconds(sk.validate_internally, model, X[:3000], y[:3000], at)
    yield "validate_internally, 3,000 rows", duration(spent)
    with tempfile.TemporaryDirectory() as folder:
        model.save(saved := Path(folder, "model.json"))
        for rows in 1000, 100_000:
            table = X.assign(time=y["time"], event=y["event"].astype(int))[-rows:]
            table.to_csv(file := Path(folder, "cohort.csv"), index=False)
            outcome = "--time", "time", "--event", "event", "--at", at
            spent = seconds(command, "validate", saved, file, *outcome)
            yield f"survkern validate, {rows:,} rows", duration(spent)


if __name__ == "__main__":
    with quietly(), threadpool_limits(1):
        for line in lines():
            print(*line, sep=": ", flush=True)
