"""Whether validation agrees with riskRegression, and how often its intervals cover the truth.

python -m benchmarks.validation [agreement] [coverage] [internal] [--cohorts N]
"""

import io
import itertools
import subprocess
import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

import survkern as sk
from benchmarks.peers import RSCRIPT
from survkern import metrics
from survkern.cohort.target import Target
from survkern.errors import quietly
from survkern.evaluation.validation.scoring import BOUNDS, NAMES, PAIRED
from survkern.metrics.horizon import Horizon
from tests.metrics.cohorts import simulated

TIME = 4
SETTINGS = {
    "calibrated": {"calibrated": True},
    "miscalibrated": {},
    "tied times": {"tied": True},
    "competing risks": {"competing": True},
    "delayed entry": {"entry": True},
    "weights, clusters": {"sampled": True},
}
SIGNALS = {
    "noise": (300, [0.0] * 10),
    "strong": (500, [0.6] * 3 + [0] * 2),
}


def score_in_r(d: pd.DataFrame) -> pd.DataFrame:
    """The AUC, the Brier and scaled Brier scores, and the differences of the first two."""
    with tempfile.TemporaryDirectory() as folder:
        d.to_csv(file := Path(folder, "cohort.csv"), index=False)
        command = [RSCRIPT, Path(__file__).with_suffix(".R"), file]
        return pd.read_csv(io.StringIO(subprocess.check_output(command, text=True)))


def agreement(cohorts: int) -> pd.DataFrame:
    """The largest gaps from ``Score``, on the cohorts whose values the tests record, and larger."""
    rows = {}
    for size, tied, competing in itertools.product([300, 5000], [False, True], [False, True]):
        d, y = simulated(size, tied, competing)
        auc, brier = ([f(y, p, TIME) for p in (d.p, d.q)] for f in (metrics.auc, metrics.brier))
        ours = (
            auc[0],
            brier[0],
            metrics.scaled_brier(y, d.p, TIME),
            auc[1] - auc[0],
            brier[1] - brier[0],
        )
        theirs = score_in_r(d)
        rows[size, tied, competing] = {
            "estimate": f"{(theirs.estimate - [e.estimate for e in ours]).abs().max():.0e}",
            "standard error": f"{([e.se for e in ours] / theirs.se - 1).abs().max():.3%}",
        }
    return pd.DataFrame(rows).T.rename_axis(["rows", "tied", "competing"])


def measures(
    rows: int,
    seed: int,
    calibrated: bool = False,
    tied: bool = False,
    competing: bool = False,
    entry: bool = False,
    sampled: bool = False,
) -> pd.DataFrame:
    """Those of one prediction of a Cox model's events, and its differences from a worse one."""
    random = np.random.default_rng(seed)
    x, first = random.normal(size=rows), random.exponential(size=rows)
    options = {}
    if sampled:  # Pairs are alike in their covariate and, half of the time, in their luck.
        x = (x + x[::2].repeat(2)[:rows]) / np.tile([2, np.sqrt(2)], rows)[:rows]
        first = np.where(random.random(rows) < 0.5, first[::2].repeat(2)[:rows], first)
        options = {"sample_weight": random.uniform(0.5, 2, rows), "groups": np.arange(rows) // 2}
    start = random.uniform(0, 3, rows) * (random.random(rows) < 0.5) * entry
    other = random.exponential(10, rows) if competing else np.full(rows, np.inf)
    ends = np.array([start + random.exponential(12, rows), 8 * first / np.exp(x), other])
    time = np.ceil(ends.min(axis=0)) if tied else ends.min(axis=0)
    seen, eta = start < time, x if calibrated else 1.3 * x + 0.3
    p, q = (-np.expm1(-0.5 * np.exp(z))[seen] for z in (eta, x / 2 + random.normal(size=rows) / 2))
    y = sk.make_target(time[seen], ends.argmin(axis=0)[seen], 1, 0, start[seen] if entry else None)
    horizon = Horizon.read(y, TIME, **options)
    found = {name: getattr(metrics, name)(horizon, p, TIME) for name in NAMES}
    for name in PAIRED:
        found[f"{name} difference"] = found[name] - getattr(metrics, name)(horizon, q, TIME)
    return pd.DataFrame(
        [(e.estimate, e.lower, e.upper) for e in found.values()], list(found), BOUNDS
    )


def _covers(found: pd.DataFrame, truth: pd.Series) -> pd.Series:
    return (found.lower <= truth) & (truth <= found.upper)


def coverage(cohorts: int) -> pd.DataFrame:
    """The percentage of intervals from 1,000 rows that hold the value from 500,000."""
    columns = {}
    for name, setting in SETTINGS.items():
        truth = measures(500_000, 0, **setting).estimate.copy()
        truth["ici"] *= name != "calibrated"  # Exactly 0, where any estimate is a little above.
        results = (measures(1000, seed + 1, **setting) for seed in range(cohorts))
        columns[name] = 100 * sum(_covers(found, truth) for found in results) / cohorts
    return pd.DataFrame(columns).round(1)


def linear_cohort(rows: int, effects: list[float], seed: int) -> tuple[pd.DataFrame, Target]:
    """Normal covariates with these log hazard ratios."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, len(effects)))).add_prefix("x")
    time, stop = random.exponential(8 / np.exp(X @ effects)), random.exponential(12, rows)
    return X, sk.make_target(np.minimum(time, stop), time < stop)


def internal(cohorts: int) -> pd.DataFrame:
    """How often internal validation covers what the final model achieves on 20,000 new rows."""
    columns = {}
    for name, (rows, effects) in SIGNALS.items():
        new, model, found = linear_cohort(20_000, effects, 0), sk.CoxPH(), []
        for seed in range(cohorts // 10):
            X, y = linear_cohort(rows, effects, seed + 1)
            truth = sk.validate(model.fit(X, y), *new, TIME).metrics.estimate
            table = sk.validate_internally(model, X, y, TIME).metrics
            found.append([100 * _covers(table, truth), table.estimate - truth])
        columns[f"{name}: coverage"], columns[f"{name}: bias"] = (
            pd.DataFrame(part).mean() for part in zip(*found, strict=True)
        )
    return pd.DataFrame(columns).round(3)


PARTS = {"agreement": agreement, "coverage": coverage, "internal": internal}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--cohorts", default=1000, help="Per setting; a tenth as many for internal.")
def main(parts: tuple[str, ...], cohorts: int) -> None:
    """Run the named parts, or all of them."""
    for part in parts or PARTS:
        with quietly():
            print(f"## {part}\n\n{PARTS[part](cohorts).to_markdown()}\n", flush=True)


if __name__ == "__main__":
    main()
