"""Test C-index and integrated Brier score of our models and of R's, on the same splits.

The peers are slow, so their predictions are kept in a folder. Ours are fitted on every run.
"""

import time as clock
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

import survkern as sk
from benchmarks import cohorts
from benchmarks.cohorts import Sample
from benchmarks.peers import PEERS, Prediction, predict_in_r
from survkern.arrays import Flags, Floats, Fold
from survkern.catalogue import MODELS
from survkern.cohort.outcome import Outcome
from survkern.cohort.splits import repeat_seeds, stratified_split
from survkern.metrics import integrated_brier

CAP = 450  # Training rows. Most clinical studies are no larger, and the peers stay affordable.
FOLDER = Path("results/accuracy")
OURS = ("kernel_cox", "recommended")


class Suite(NamedTuple):
    """Some cohorts, and the models that ours are measured against on them."""

    load: Callable[[str], Sample]
    cohorts: Iterable[str]
    rivals: tuple[str, ...]
    repeats: int = 10


GLMNET = ("glmnet_ridge", "glmnet_lasso")
SUITES = {
    "clinical": Suite(
        cohorts.clinical,
        cohorts.CLINICAL,
        ("cox", "cox_splines", "cox_ridge", "glmnet_ridge", "gam", "forest"),
    ),
    "competing": Suite(cohorts.competing, ("mgus2", "pbc", "follic"), ("csc", "fine_gray")),
    "expression": Suite(cohorts.expression, cohorts.EXPRESSION, GLMNET),
    "sparse": Suite(cohorts.sparse, ("weak", "strong"), (*GLMNET, "without_genes"), 5),
    "noise": Suite(cohorts.with_noise, ("veteran", "pbc", "gbsg", "colon"), ("without_genes",), 5),
}


def capped_split(event: Flags, seed: int) -> Fold:
    """A 2:1 split, whose training rows are thinned to the cap with their share of events."""
    train, test = stratified_split(event, seed)
    if len(train) > CAP:
        shuffled = np.random.default_rng([seed, 1]).permutation(train)
        by_event = shuffled[np.argsort(event[shuffled], stable=True)]
        train = np.sort(by_event[np.linspace(0, len(train) - 1, CAP).astype(int)])
    return train, test


def predict_here(model: BaseEstimator, sample: Sample, split: Fold, times: Floats) -> Prediction:
    """Fit one of our models, with any genes as a block."""
    (X, y, genes), (train, test), model = sample, split, clone(model)
    if genes:
        model.set_params(blocks={"genes": list(genes)})
    X_train, X_test, start = X.iloc[train], X.iloc[test], clock.process_time()
    model.fit(X_train, y[train])
    risk, incidence = model.predict_ranking(X_test), model.predict_incidence(X_test, times)
    return Prediction(risk, np.asarray(incidence), clock.process_time() - start)


def score_cohort(
    sample: Sample,
    models: Mapping[str, BaseEstimator],
    peers: Sequence[str],
    repeats: int,
    folder: Path,
    cap: bool = True,
) -> pd.DataFrame:
    """Each model's mean scores over the splits. Peers that are not in the folder are run."""
    outcome = Outcome.read(sample.y)
    split = capped_split if cap else stratified_split
    splits = [split(outcome.event, seed) for seed in repeat_seeds(0, repeats)]
    shares = np.linspace(0.1, 0.8, 15)
    times = np.unique(np.quantile(outcome.time[outcome.event], shares, method="lower"))
    # The name changes with the question, so that a stale answer is never read.
    key = joblib.hash(repr([list(sample.X), times.tolist(), [s[0].tolist() for s in splits]]))[:8]
    files = {peer: folder / f"{peer}-{key}.joblib" for peer in peers}
    if missing := [peer for peer in peers if not files[peer].exists()]:
        folder.mkdir(parents=True, exist_ok=True)
        for peer, predictions in predict_in_r(missing, sample, splits, times).items():
            joblib.dump([tuple(prediction) for prediction in predictions], files[peer])
    predicted = {peer: joblib.load(file) for peer, file in files.items()}
    for name, model in models.items():
        given = sample
        if name == "without_genes":
            given = Sample(sample.X.drop(columns=list(sample.genes)), sample.y)
        predicted[name] = [predict_here(model, given, split, times) for split in splits]
    rows = []
    for name, predictions in predicted.items():
        for (_, test), (risk, incidence, seconds) in zip(splits, predictions, strict=True):
            seen = outcome.take(test)
            c = sk.concordance(seen, risk)
            known = (times > 0) & (times <= seen.time.max())
            ibs = integrated_brier(seen, incidence[:, known], times[known])
            rows.append((name, c, float(ibs), seconds))
    scores = pd.DataFrame(rows, columns=["model", "c", "ibs", "seconds"])
    return scores.groupby("model", sort=False).mean(skipna=False)


def summary(scores: pd.DataFrame, ours: str) -> pd.DataFrame:
    """One model against each other, and the best rival on each cohort: means, medians and wins."""
    columns = {}
    for measure, sign in (("c", 1), ("ibs", -1)):
        table = sign * scores[measure].unstack(sort=False)
        table["best rival"] = table.drop(columns=[ours, *OURS], errors="ignore").max(axis=1)
        gain = table.rsub(table[ours], axis=0)
        columns |= {
            measure: sign * table.mean(),
            f"{measure}: mean gain": gain.mean(),
            f"{measure}: median gain": gain.median(),
            f"{measure}: wins": (gain > 0).sum().astype(str) + "/" + gain.count().astype(str),
        }
    seconds = scores["seconds"].groupby("model").mean()
    return pd.DataFrame(columns).assign(**{"time ratio": seconds / seconds[ours]})


@click.command()
@click.argument("suite", type=click.Choice(list(SUITES)))
@click.option("--cohort", "names", multiple=True, help="Only this cohort. Repeatable.")
@click.option("--model", "chosen", multiple=True, help="Only this model or peer. Repeatable.")
@click.option("--uncapped", is_flag=True, help="Use all the training rows.")
@click.option("--repeats", type=int, help="Splits per cohort.")
@click.option("--out", type=Path, default=FOLDER, help="Where the peers' predictions are kept.")
def main(
    suite: str, names: list[str], chosen: list[str], uncapped: bool, repeats: int | None, out: Path
) -> None:
    """Print each cohort's scores, then the gains of our two models. A positive gain is better."""
    warnings.simplefilter("ignore", sk.DataWarning)
    warnings.simplefilter("ignore", sk.RWarning)
    load, every, rivals, usual = SUITES[suite]
    chosen = chosen or [*OURS, *rivals]
    makers = MODELS | {"without_genes": MODELS["kernel_cox"]}
    models = {name: makers[name]() for name in chosen if name not in PEERS}
    peers = [name for name in chosen if name in PEERS]
    scores = pd.concat(
        {
            name: score_cohort(
                load(name), models, peers, repeats or usual, out / suite / name, not uncapped
            )
            for name in names or every
        }
    )
    tables = {measure: scores[measure].unstack(sort=False) for measure in scores}
    tables |= {f"{ours} against": summary(scores, ours) for ours in OURS if ours in models}
    for title, table in tables.items():
        print(table.rename_axis(title).to_markdown(floatfmt=".4f"), end="\n\n")


if __name__ == "__main__":
    main()
