"""Whether the survival curves are calibrated, and as accurate as Cox's."""

import warnings

import numpy as np
import pandas as pd

import survkern as sk
from benchmarks import cohorts
from survkern.cohort.outcome import Outcome
from survkern.cohort.splits import repeat_seeds, stratified_split
from survkern.cohort.target import Target
from survkern.plots.survival import kaplan_meier
from survkern.report.tables import as_text

REPEATS = 30
LARGEST_EXCESS = 0.005  # Over Cox's integrated Brier score.


def calibration_gap(X: pd.DataFrame, y: Target, model: sk.CoxPH | sk.SurvivalSVM) -> float:
    """The largest gap, over fifths of risk, between predicted and Kaplan-Meier survival.

    It is taken in the test rows at the median event time, and averaged over the splits.
    """
    time, gaps = np.median(y["time"][y["event"]]), []
    for seed in repeat_seeds(0, REPEATS):
        train, test = stratified_split(y["event"], seed)
        predicted = (
            model.fit(X.iloc[train], y[train]).predict_survival(X.iloc[test], time).to_numpy()[:, 0]
        )
        fifths, outcome = np.array_split(np.argsort(predicted), 5), Outcome.read(y[test])
        gaps.append(
            [predicted[k].mean() - kaplan_meier(outcome.take(k)).evaluate(time) for k in fifths]
        )
    return float(np.abs(np.mean(gaps, axis=0)).max())


def main() -> None:
    """Print both measures for real and simulated cohorts."""
    warnings.simplefilter("ignore", sk.DataWarning)
    data = {name: cohorts.clinical(name)[:2] for name in ("gbsg", "rotterdam")}
    for truth, shape in (("cox", "linear"), ("aft", "linear"), ("cox", "u-shaped")):
        data[f"simulated, {truth}, {shape}"] = sk.make_cohort(1500, truth=truth, shape=shape)[:2]
    rows = []
    for name, (X, y) in data.items():
        result = sk.compare(X, y, ["cox", "recommended"], repeats=REPEATS, metrics=["ibs"])
        cox, ours = result.summary()["ibs_mean"]
        gaps = [calibration_gap(X, y, model) for model in (sk.CoxPH(), sk.SurvivalSVM())]
        rows.append((name, cox, ours, "met" if ours - cox <= LARGEST_EXCESS else "MISSED", *gaps))
    columns = ["cohort", "Brier, Cox", "Brier, ours", "target", "gap, Cox", "gap, ours"]
    print(as_text(pd.DataFrame(rows, columns=columns), "github"))


if __name__ == "__main__":
    main()
