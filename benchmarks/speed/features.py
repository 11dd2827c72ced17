"""Every feature, through Python and the command line, from small cohorts to large ones."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

import survkern as sk
from benchmarks.speed.measure import Measured, alone, cohort, command, duration, measure

BY_ROWS = [(200, 10), (10_000, 10), (100_000, 10), (1_000_000, 10)]
BY_VARIABLES = [
    (200, 5),
    (200, 50),
    (200, 500),
    (10_000, 5),
    (10_000, 50),
    (10_000, 500),
    (1_000_000, 5),
]
# Ten times the rows may take this many times the time, and the memory.
MOST_TIME, MOST_MEMORY = 15, 11
COHORT = "cohort.csv", "--time", "time", "--event", "event"


def in_python(X: pd.DataFrame, y: Any) -> Iterator[tuple[str, Callable[[], Any]]]:
    """The features that are sensible at this size. Later ones use an earlier one's model."""
    rows, variables = X.shape
    model, alpha = sk.SurvivalSVM(), 1 / rows
    yield "read a CSV file", lambda: sk.read_cohort("cohort.csv", "time", "event", show=False)
    kernels = {"linear": sk.LinearKernel(), "clinical": sk.ClinicalKernel()}
    if rows > 2 * variables:
        kernels |= {
            "Cox ensemble": sk.EnsembleKernel(sk.CoxPH()),
            "AFT ensemble": sk.EnsembleKernel(sk.AFT()),
        }
    for name, kernel in kernels.items():
        yield f"fit, {name}", lambda kernel=kernel: sk.SurvivalSVM(kernel, alpha).fit(X, y)
    yield "fit, hybrid objective", lambda: sk.SurvivalSVM(None, alpha, rank_ratio=0.5).fit(X, y)
    yield "tune the recommended model", lambda: model.fit(X, y)
    yield "one fit and its calibration", lambda: sk.SurvivalSVM(None, alpha).fit(X, y).calibration_
    if rows > 2 * variables:
        yield "select by significance", lambda: sk.SignificanceSelector().fit(X, y)
    if rows * variables**2 <= 1e7 and rows > 2 * variables:
        yield "select by subsets", lambda: sk.SubsetSelector().fit(X, y)
    risk, times = model.predict(X), model.check_times([100, 300, 900])
    yield "C-index", lambda: sk.concordance(y, risk)
    yield "predict", lambda: model.predict(X)
    yield "survival at three times", lambda: model.predict_survival(X, times)
    yield "explain", lambda: model.explain(X)
    yield "save", lambda: model.save("model.json")
    yield "load", lambda: sk.load_model("model.json")
    yield "report", lambda: sk.write_report(model, X, y, "report.html")


def at_size(rows: int, variables: int) -> dict[str, Measured]:
    """Measure every feature on one cohort."""
    X, y = cohort(rows, variables)
    sk.AFT().fit(*cohort(100, 5))  # Starts R.
    found = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        X.assign(time=y["time"], event=y["event"]).to_csv("cohort.csv", index=False)
        for name, call in in_python(X, y):
            measured = measure(call, 0.3)
            found[name] = measured._replace(value=getattr(measured.value, "objective_", None))
        lines = {
            "fit": (*COHORT, "--out", "model.json"),
            "predict": ("model.json", "cohort.csv", "--at", 300),
        }
        if rows * variables <= 1e6 and rows > 2 * variables:
            lines["compare"] = (*COHORT, "--repeats", 2, "--kernel", "recommended", "--no-report")
        for name, arguments in lines.items():
            found[f"`survkern {name}`"] = command(name, *arguments)._replace(value=None)
    return found


def _cell(measured: Measured) -> str:
    memory = f", {measured.added:,.0f} MB" if measured.added >= 10 else ""
    return (
        duration(measured.seconds) + memory + (f" ({measured.value:.6g})" if measured.value else "")
    )


def _table(sizes: list[tuple[int, int]]) -> tuple[pd.DataFrame, list[dict[str, Measured]]]:
    found = [alone(at_size, *size, cores=2) for size in sizes]
    columns = {
        f"{rows:,} x {variables}": {name: _cell(measured) for name, measured in features.items()}
        for (rows, variables), features in zip(sizes, found, strict=True)
    }
    return pd.DataFrame(columns).fillna(""), found


def by_rows() -> pd.DataFrame:
    """Time, added memory and (in brackets) the objective; then the growth over the last step."""
    table, (*_, smaller, larger) = _table(BY_ROWS)
    growth = {}
    for name, large in larger.items():
        time = large.seconds / smaller[name].seconds
        memory = large.added / max(smaller[name].added, 1)
        met = time <= MOST_TIME and memory <= MOST_MEMORY
        growth[name] = f"{time:.0f}x, {memory:.0f}x" + ("" if met else " MISSED")
    return table.assign(growth=pd.Series(growth)).fillna("").reset_index(names="feature")


def by_variables() -> pd.DataFrame:
    """The same for few and for many variables."""
    return _table(BY_VARIABLES)[0].reset_index(names="feature")
