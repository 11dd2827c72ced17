"""The time that the plots and the report take, beside the fit.

python -m benchmarks.speed.reporting
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import survkern as sk
from benchmarks.speed.measure import cohort, duration
from survkern.errors import quietly
from survkern.plots.style import new_figure, svg
from survkern.report.tables import as_text


def cpu(call: Callable[[], object]) -> str:
    """The processor's time, which other work on the machine hardly changes."""
    start = time.process_time()
    call()
    return duration(time.process_time() - start)


def drawn(plot: Callable[..., object], *arguments: object) -> str:
    """The time to draw a plot and save it."""
    figure = new_figure(7, 5)
    return cpu(lambda: (plot(*arguments, ax=figure.subplots()), svg(figure)))


def timings(rows: int, folder: Path, levels: int = 0, genes: int = 0) -> dict[str, str]:
    """One cohort of ten variables, and perhaps a nominal one with many levels, or a block."""
    (X, y), random = cohort(rows, 10), np.random.default_rng(0)
    if levels:
        X["centre"] = pd.Categorical(random.integers(levels, size=rows))
    block = pd.DataFrame(random.normal(size=(rows, genes))).add_prefix("gene")
    X, model = X.join(block), sk.KernelCox(blocks={"genes": list(block)} if genes else None)
    extra = f", {levels} levels" * bool(levels) + f", {genes:,} genes" * bool(genes)
    return {
        "cohort": f"{rows:,} rows{extra}",
        "fit": cpu(lambda: model.fit(X, y)),
        "effect": drawn(sk.plots.effect, model, X.columns[0]),
        "curve": drawn(sk.plots.curve, model, X[:1]),
        "risk_groups": drawn(sk.plots.risk_groups, model, y, X),
        "report": cpu(lambda: sk.write_report(model, X, y, folder / "report.html")),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place, quietly():
        timings(100, Path(place))  # Loads the solver, matplotlib and R.
        found = [timings(rows, Path(place)) for rows in (500, 10_000, 100_000, 1_000_000)]
        found += [timings(10_000, Path(place), levels=900), timings(500, Path(place), genes=20_000)]
    print(as_text(pd.DataFrame(found), "pipe"))
