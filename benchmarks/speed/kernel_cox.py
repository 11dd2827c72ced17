"""KernelCox beside mgcv, and on long, wide and awkward cohorts."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

import survkern as sk
from benchmarks import cohorts
from benchmarks.peers import run_r
from benchmarks.speed.measure import Measured, alone, cohort, continuous, duration, measure


def fit(rows: int, variables: int, feature: str = "") -> Measured:
    """One fit to continuous columns, with its baseline, intervals and risk groups."""
    X, y = cohort(rows, variables)
    X, random, model = continuous(X), np.random.default_rng(0), sk.KernelCox()
    options: dict[str, Any] = {}
    if feature == "entry":
        y = sk.make_target(y["time"] + 1, y["event"], entry=y["time"] * random.random(rows) ** 4)
    elif feature == "two causes":
        y = sk.make_target(y["time"], y["event"] * random.integers(1, 3, rows), 1, 0)
    elif feature == "strata":
        X, model = X.assign(centre=random.integers(0, 10, rows)), sk.KernelCox(strata="centre")
    elif feature == "weights":
        options["sample_weight"] = random.uniform(0.5, 2, rows)
    elif feature == "clusters":
        options["groups"] = np.arange(rows) // 2
    sk.KernelCox().fit(*cohort(100, 5))
    return measure(lambda: model.fit(X, y, **options).n_iter_)


def wide(rows: int, genes: int) -> Measured:
    """One fit with a block."""
    X, y = cohort(rows, 5)
    block = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, genes)), copy=False)
    X = pd.concat([X, block.add_prefix("g")], axis="columns")
    del block
    model = sk.KernelCox(blocks={"genes": list(X)[5:]})
    sk.KernelCox().fit(*cohort(100, 5))
    return measure(lambda: model.fit(X, y).n_iter_)


def beside_mgcv(name: str | int) -> list[str]:
    """The times, and the partial log-likelihoods reached with so many degrees of freedom."""
    X, y = cohort(name, 10) if isinstance(name, int) else cohorts.clinical(name)[:2]
    ours = measure(lambda: sk.KernelCox().fit(X, y), 2)
    levels = {n: "level " + X[n].astype(str) for n in X.select_dtypes(exclude="number")}
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        X.assign(**levels, time=y["time"], event=1 * y["event"]).to_csv(file.name, index=False)
        printed = run_r(Path(__file__).with_name("gam.R"), file.name)
    seconds, likelihood, freedom = map(float, printed.split())
    return [
        f"{name if isinstance(name, str) else 'simulated'}, {len(X):,} x {X.shape[1]}",
        *map(duration, (ours.seconds, seconds)),
        f"{seconds / ours.seconds:.0f}x" + " MISSED" * (seconds < 50 * ours.seconds),
        f"{ours.value.log_likelihood_:.1f} ({ours.value.degrees_of_freedom_.sum():.1f})",
        f"{likelihood:.1f} ({freedom:.1f})",
    ]


def by_size() -> Iterator[list[str]]:
    """Each cohort in a process of its own, on two cores, with the seconds that it may take."""

    def row(what: str, found: Measured, seconds: float, megabytes: float = np.inf) -> list[str]:
        verdict = "met" if found.seconds <= seconds and found.peak <= megabytes else "MISSED"
        return [what, duration(found.seconds), f"{found.peak:,.0f} MB", duration(seconds), verdict]

    plain = alone(fit, 10**6, 10, cores=2)
    yield row("1,000,000 x 10", plain, 15, 1200)
    for feature in ("entry", "strata", "weights", "clusters", "two causes"):
        yield row(
            f"the same, {feature}", alone(fit, 10**6, 10, feature, cores=2), 2 * plain.seconds
        )
    yield row("10,000 x 200", alone(fit, 10_000, 200, cores=2), 10)
    yield row("500 x 20,000, as a block", alone(wide, 500, 20_000, cores=2), 1)
    yield row("5,000 x 20,000, as a block", alone(wide, 5000, 20_000, cores=2), 60, 4000)


@click.command()
@click.argument("part", type=click.Choice(["mgcv", "sizes"]))
def main(part: str) -> None:
    """Print one table. The machine should be otherwise idle."""
    if part == "mgcv":
        rows = [alone(beside_mgcv, name) for name in ("rotterdam", "flchain", 2000, 20_000)]
        columns = ["cohort", "survkern", "mgcv", "ratio", "log-likelihood (edf)", "mgcv's"]
    else:
        rows, columns = list(by_size()), ["cohort", "time", "memory", "allowed", "verdict"]
    print(pd.DataFrame(rows, columns=columns).to_markdown(index=False))


if __name__ == "__main__":
    main()
