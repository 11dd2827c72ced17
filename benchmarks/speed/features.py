"""Every feature, through Python and the command line, from small cohorts to large ones."""

import contextlib
import functools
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
COHORT = "cohort.csv", "--time", "time", "--event", "event"


def in_python(X: pd.DataFrame, y: Any) -> Iterator[tuple[str, Callable[[], Any]]]:
    """The features that are sensible at this size. Later ones use an earlier one's model."""
    rows, variables = X.shape
    model, svm, alpha = sk.KernelCox(), sk.SurvivalSVM(), 1 / rows
    once = functools.partial(sk.SurvivalSVM, alpha=alpha, curves=False)
    yield "read a CSV file", lambda: sk.read_cohort("cohort.csv", "time", "event", show=False)
    kernels = {"linear": sk.LinearKernel(), "clinical": sk.ClinicalKernel()}
    if rows > 2 * variables:
        kernels |= {
            "Cox ensemble": sk.EnsembleKernel(sk.CoxPH()),
            "AFT ensemble": sk.EnsembleKernel(sk.AFT()),
        }
    for name, kernel in kernels.items():
        yield f"one SVM, {name}", lambda kernel=kernel: once(kernel).fit(X, y)
    yield "one SVM, hybrid objective", lambda: once(None, rank_ratio=0.5).fit(X, y)
    yield "`SurvivalSVM()`, tuned and calibrated", lambda: svm.fit(X, y)
    yield "save the SVM", lambda: svm.save("model.json")
    yield "`KernelCox()`", lambda: model.fit(X, y)
    yield (
        'the same, with `interactions="auto"`',
        lambda: sk.KernelCox(interactions="auto").fit(X, y),
    )
    if rows > 5 * variables:
        yield "select by significance", lambda: sk.SignificanceSelector().fit(X, y)
    if rows * variables**2 <= 1e7 and rows > 2 * variables:
        yield "select by subsets", lambda: sk.SubsetSelector().fit(X, y)
    risk, times = model.predict(X), model.check_times([100, 300, 900])
    yield "C-index", lambda: sk.concordance(y, risk)
    yield "predict", lambda: model.predict(X)
    yield "survival at three times", lambda: model.predict_survival(X, times)
    yield "their intervals", lambda: model.survival_interval(X, times)
    yield "test proportional hazards", lambda: model.proportional_hazards_test(X, y)
    yield "validate", lambda: sk.validate(model, X, y, time=300)
    yield "explain", lambda: model.explain(X)
    yield "save", lambda: model.save("model.json")
    yield "load", lambda: sk.load_model("model.json")
    yield "export a calculator", lambda: model.export("calculator.html")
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
            "validate": ("model.json", *COHORT, "--at", 300),
            "export": ("model.json", "calculator.html"),
        }
        if rows * variables <= 1e6 and rows > 2 * variables:
            lines["compare"] = (
                *COHORT,
                "--repeats",
                2,
                "--model",
                "cox",
                "--model",
                "recommended",
                "--no-report",
            )
        for name, arguments in lines.items():
            found[f"`survkern {name}`"] = command(name, *arguments)._replace(value=None)
    return found


def _cell(measured: Measured) -> str:
    memory = f", {measured.added:,.0f} MB" if measured.added >= 10 else ""
    return (
        duration(measured.seconds) + memory + (f" ({measured.value:.6g})" if measured.value else "")
    )


def table(sizes: list[tuple[int, int]]) -> pd.DataFrame:
    """Time, added memory and (in brackets) the SVM's objective, at each size."""
    columns = {
        f"{rows:,} x {variables}": {
            name: _cell(measured)
            for name, measured in alone(at_size, rows, variables, cores=2).items()
        }
        for rows, variables in sizes
    }
    return pd.DataFrame(columns).fillna("").reset_index(names="feature")
