"""The gain in test C-index over Cox on real cohorts, and on small simulated ones."""

import warnings
from typing import Any

import click
import numpy as np
import pandas as pd

import survkern as sk
from benchmarks import cohorts
from benchmarks.peers import TunedBoosting, TunedForest
from survkern.arrays import Flags, Fold
from survkern.cohort.splits import repeat_seeds, stratified_split
from survkern.evaluation.comparison import (
    Comparison,
    Resampled,
    RunOptions,
    Study,
    named_models,
    run,
)
from survkern.report.tables import as_text
from survkern.studies.simulation import Recipe
from survkern.studies.simulation.study import Simulated

CAP = 450
MODELS = ["cox", "recommended", "linear", "clinical", "cox_ensemble", "cox_range"]
TARGETS = {"development": 0.012, "held-out": 0.006}
LARGEST_LOSS = 0.005


def capped_split(event: Flags, seed: int) -> Fold:
    """A 2:1 split, whose training rows are thinned to the cap with their share of events."""
    train, test = stratified_split(event, seed)
    if len(train) > CAP:
        shuffled = np.random.default_rng([seed, 1]).permutation(train)
        by_event = shuffled[np.argsort(event[shuffled], stable=True)]
        train = np.sort(by_event[np.linspace(0, len(train) - 1, CAP).astype(int)])
    return train, test


def gains(result: Comparison) -> pd.DataFrame:
    """Per cohort, Cox's mean test C-index and each model's paired gain over it."""
    table = result.differences("cox").pivot(index="dataset", columns="model", values="difference")
    cox = result.summary().query("model == 'cox'").set_index("dataset")["test_c_mean"]
    table = table.loc[cox.index, result.scores["model"].unique()[1:]]
    table.insert(0, "Cox's C", cox)
    return pd.concat([table, table.agg(["mean", "median"])]).reset_index(names="cohort")


@click.command()
@click.argument("which", type=click.Choice(["development", "held-out", "weak"]))
@click.option("--uncapped", is_flag=True, help="Use all the training rows.")
@click.option("--peers", is_flag=True, help="Add tuned forests and boosting, which take long.")
@click.option("--repeats", default=30)
@click.option("--jobs", default=-1)
@click.option("--out", help="A folder to save and resume the run in.")
def main(which: str, uncapped: bool, peers: bool, repeats: int, **options: Any) -> None:
    """Print the gains, and whether the recommended model meets its targets."""
    warnings.simplefilter("ignore", sk.MissingValueWarning)
    models = named_models(MODELS) | (
        {"forest": TunedForest(), "boosting": TunedBoosting()} if peers else {}
    )
    seeds, studies = repeat_seeds(0, repeats), []
    if which == "weak":
        for rows in (100, 200, 300):
            studies.append(
                Study(f"{rows} rows", "I", Simulated(Recipe(rows, strength=0.4), seeds), models)
            )
    else:
        for name in cohorts.DEVELOPMENT if which == "development" else cohorts.HELD_OUT:
            X, y = cohorts.load(name)
            print(f"{name}: {len(y):,} rows, {y['event'].sum():,} events; {', '.join(X)}")
            patients = Resampled(X, y, seeds, stratified_split if uncapped else capped_split)
            studies.append(Study(name, "I", patients, models))
    table = gains(run(studies, RunOptions(**options)))
    print(as_text(table, "github"))
    ours = table["recommended"]
    checks = [("Mean gain", ours.iloc[-2], TARGETS[which])] if which in TARGETS else []
    if which == "development":
        checks.append(("Worst cohort", ours.iloc[:-2].min(), -LARGEST_LOSS))
    if which == "held-out":  # Cox overfits its 80 genes so badly that it would carry the mean.
        clinical = ours.iloc[:-2][table["cohort"] != "breast_cancer"]
        checks.append(("Without breast_cancer", clinical.mean(), TARGETS[which]))
    for what, gain, target in checks:
        print(f"{what}: {gain:+.4f}, target {target:+.3f}, {'met' if gain >= target else 'MISSED'}")


if __name__ == "__main__":
    main()
