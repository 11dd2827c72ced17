"""Two of R's breast cancer cohorts, coded alike so that one can validate a model of the other."""

import numpy as np
import pandas as pd

from survkern import r
from survkern.cohort.target import Target, make_target

NAMES = ("rotterdam", "gbsg")
_SIZES = ["<=20", "20-50", ">50"]


def load(name: str) -> tuple[pd.DataFrame, Target]:
    """Years to recurrence or death, as in McLernon et al. (2023, doi:10.7326/M22-0844)."""
    table = r.read_dataset("survival", name)
    if name == "rotterdam":
        days = table["rtime"].where((table["recur"] == 1) | (table["death"] == 0), table["dtime"])
        event, size = table["recur"] + table["death"] > 0, table["size"].astype(str)
    else:
        days, event = table["rfstime"], table["status"] == 1
        size = pd.cut(table["size"], [0, 20, 50, np.inf], labels=_SIZES)
    flags = {
        "grade_3": table["grade"] == 3,
        "meno": table["meno"] == 1,
        "hormon": table["hormon"] == 1,
    }
    X = table[["age", "nodes", "pgr", "er"]].assign(
        size=pd.Categorical(size, _SIZES, ordered=True),
        **{key: pd.Categorical(np.where(flag, "yes", "no")) for key, flag in flags.items()},
    )
    return X, make_target(
        days / 365.25, event, outcome_name="recurrence or death", time_unit="years"
    )
