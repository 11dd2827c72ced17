"""Writes example_cohort.csv. Nobody in it is real."""

from pathlib import Path

import numpy as np
import pandas as pd

import survkern as sk

X, y, _, _ = sk.make_cohort(400, shape="u-shaped", noise=1, censoring=0.35, seed=2024)
table = pd.DataFrame(
    {
        "patient": [f"S{number:03}" for number in range(1, len(X) + 1)],
        "age": X["age"].round().astype(int),
        "sex": X["sex"],
        "stage": X["stage"],
        "site": X["site"],
        "marker": X["marker"].round(1).mask(np.random.default_rng(0).random(len(X)) < 0.04),
        "creatinine": X["noise_1"].round(2),
        "days": np.ceil(y["time"]).astype(int),
        "died": np.where(y["event"], "yes", "no"),
    }
)
table.to_csv(Path(__file__).with_name("example_cohort.csv"), index=False, lineterminator="\n")
