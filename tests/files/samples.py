"""One simulated cohort, and a way to read any table as a saved file."""

from pathlib import Path

import numpy as np
import pandas as pd

import survkern as sk


def patients(rows=200, seed=0):
    random = np.random.default_rng(seed)
    age = random.integers(35, 85, rows)
    death, leaving = (
        random.exponential(900 * np.exp((60 - age) / 30)),
        random.uniform(0, 2500, rows),
    )
    return pd.DataFrame(
        {
            "patient": [f"AB-{k:04}" for k in range(rows)],
            "age": age,
            "sex": random.choice(["f", "m"], rows),
            "stage": random.choice(["I", "II", "III"], rows),
            "marker": random.gamma(3, 2, rows).round(2),
            "days": np.ceil(np.minimum(death, leaving)).astype(int),
            "died": (death < leaving).astype(int),
        }
    )


TABLE = patients()
COVARIATES = ["age", "sex", "stage", "marker"]


def read(table, time="days", event="died", **options):
    """A frame is saved as CSV first. Anything else is a path."""
    if isinstance(table, pd.DataFrame):
        Path("cohort.csv").write_text(table.to_csv(index=False), "utf-8")
        table = "cohort.csv"
    return sk.read_cohort(table, time, event, **{"show": False} | options)


def assert_same(X, y, table=TABLE):
    assert y[["event", "time"]].tolist() == list(
        zip(table["died"] == 1, table["days"], strict=True)
    )
    assert list(X) == COVARIATES
    assert X.to_numpy().tolist() == table[COVARIATES].to_numpy().tolist()


def labels(y):
    return y.dtype.metadata["survkern"]
