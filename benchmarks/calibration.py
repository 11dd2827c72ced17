"""Whether the survival curves are calibrated, and as accurate as Cox's."""

import warnings

import numpy as np
import pandas as pd

import survkern as sk
from benchmarks import cohorts
from survkern.catalogue import MODELS
from survkern.cohort.splits import repeat_seeds, stratified_split
from survkern.cohort.target import Target
from survkern.metrics.horizon import Horizon

REPEATS = 30
NAMES = ["cox", "kernel_cox", "recommended"]


def calibration_gap(X: pd.DataFrame, y: Target, name: str) -> float:
    """The largest gap, over fifths of risk, between the predicted and the Kaplan-Meier risk.

    It is taken in the test rows at the median event time, and averaged over the splits.
    """
    time, gaps = float(np.median(y["time"][y["event"]])), []
    for seed in repeat_seeds(0, REPEATS):
        train, test = stratified_split(y["event"], seed)
        model = MODELS[name]().fit(X.iloc[train], y[train])
        predicted = model.predict_incidence(X.iloc[test], time).to_numpy()[:, 0]
        fifths = np.array_split(np.argsort(predicted), 5)
        states = [Horizon.read(y[test][k], time) for k in fifths]
        gaps.append(
            [predicted[k].mean() - s.mass @ s.case for k, s in zip(fifths, states, strict=True)]
        )
    return float(np.abs(np.mean(gaps, axis=0)).max())


def main() -> None:
    """Print both measures for real and simulated cohorts."""
    warnings.simplefilter("ignore", sk.DataWarning)
    data = {name: cohorts.clinical(name)[:2] for name in ("gbsg", "rotterdam")}
    for truth, shape in (("cox", "linear"), ("aft", "linear"), ("cox", "u-shaped")):
        data[f"simulated, {truth}, {shape}"] = sk.make_cohort(1500, truth=truth, shape=shape)[:2]
    rows = {}
    for cohort, (X, y) in data.items():
        brier = sk.compare(X, y, NAMES, repeats=REPEATS, metrics=["ibs"]).summary()["ibs_mean"]
        rows[cohort] = [*brier, *(calibration_gap(X, y, name) for name in NAMES)]
    columns = [f"{measure}, {name}" for measure in ("Brier", "gap") for name in NAMES]
    print(pd.DataFrame(rows, columns).T.to_markdown(floatfmt=".4f"))


if __name__ == "__main__":
    main()
