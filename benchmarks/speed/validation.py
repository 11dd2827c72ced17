"""The time that validation takes, beside riskRegression's.

python -m benchmarks.speed.validation
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import survkern as sk
from benchmarks.speed.measure import cohort, command, duration, measure
from benchmarks.validation import TIME, score_in_r
from survkern import metrics
from survkern.errors import quietly
from survkern.metrics.horizon import Horizon
from tests.metrics.cohorts import simulated


def beside_score(competing: bool) -> tuple[str, str, str, str]:
    """The same three measures with their standard errors, from the same target."""
    d, y = simulated(100_000, competing=competing)

    def ours() -> list[metrics.Estimate]:
        horizon = Horizon.read(y, TIME)
        return [f(horizon, d.p, TIME) for f in (metrics.auc, metrics.brier, metrics.scaled_brier)]

    ours()
    found, theirs = measure(ours), score_in_r(d[["time", "status", "p"]])
    assert abs(found.value[0].estimate - theirs.estimate[0]) < 1e-4
    work = "AUC and Brier scores, 100,000 rows" + ", competing risks" * competing
    seconds = theirs.seconds[0]
    return work, duration(found.seconds), duration(seconds), f"{seconds / found.seconds:.0f}x"


def alone() -> Iterator[tuple[str, float]]:
    """Everything that `validate` gives, by size; then internal validation and the command."""
    for rows, competing in (1000, False), (100_000, False), (10**6, False), (10**6, True):
        d, y = simulated(rows, competing=competing)
        work = f"validate, {rows:,} rows" + ", competing risks" * competing
        yield work, measure(lambda d=d, y=y: sk.validate(d.p, None, y, TIME)).seconds
    X, y = cohort(10**6, 10)
    model, at = sk.KernelCox().fit(X[:3000], y[:3000]), float(pd.Series(y["time"]).median())
    seconds = measure(lambda: sk.validate(model, X, y, at)).seconds
    yield "validate a KernelCox on 10 variables, 1,000,000 rows", seconds
    seconds = measure(lambda: sk.validate_internally(model, X[:3000], y[:3000], at)).seconds
    yield "validate_internally, the same model, 3,000 rows", seconds
    with tempfile.TemporaryDirectory() as folder:
        model.save(saved := Path(folder, "model.json"))
        for rows in 1000, 10**6:
            table = X.assign(time=y["time"], event=y["event"].astype(int))[-rows:]
            table.to_csv(file := Path(folder, "cohort.csv"), index=False)
            outcome = "--time", "time", "--event", "event", "--at", at
            yield (
                f"survkern validate, {rows:,} rows",
                command("validate", saved, file, *outcome).seconds,
            )


if __name__ == "__main__":
    with quietly():
        lines = [beside_score(False), beside_score(True)]
        lines += [(work, duration(seconds), "", "") for work, seconds in alone()]
    print(
        pd.DataFrame(lines, columns=["work", "survkern", "Score", "ratio"]).to_markdown(index=False)
    )
