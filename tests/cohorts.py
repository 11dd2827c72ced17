"""Random small cohorts for the property tests."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import survkern as sk

COLUMNS = {
    "normal": lambda r, n: r.normal(size=n),
    "skewed": lambda r, n: r.lognormal(0, 3, n),
    "tied": lambda r, n: r.integers(0, 4, n),
    "nearly tied": lambda r, n: (
        r.integers(0, 4, n) + r.integers(0, 2, n) * 10.0 ** -r.integers(6, 16)
    ),
    "text": lambda r, n: r.choice(list("abcd"), n),
    "flag": lambda r, n: r.random(n) < 0.3,
    "ordinal": lambda r, n: pd.Categorical(r.choice(list("xyz"), n), list("zxy"), ordered=True),
    "gaps": lambda r, n: np.where(r.random(n) < 0.2, np.nan, r.normal(size=n)),
    "constant": lambda r, n: np.ones(n),
}


@st.composite
def cohorts(draw, rows=(5, 40), columns=COLUMNS):
    """Mixed columns, of which the first varies; tied or untied times; a comparable pair."""
    n, random = draw(st.integers(*rows)), np.random.default_rng(draw(st.integers(0, 2**32)))
    kinds = ["normal", *draw(st.lists(st.sampled_from(list(columns)), max_size=5))]
    X = pd.DataFrame({f"{kind} {k}": columns[kind](random, n) for k, kind in enumerate(kinds)})
    time = 2.0 + random.integers(0, draw(st.sampled_from([3, 10, 10_000])), n)
    event = random.random(n) < draw(st.sampled_from([0.2, 0.7, 1.0]))
    time[0], event[0] = 1.0, True
    return X, sk.make_target(time, event)


FEATURES = ("competing", "entry", "strata", "weights", "groups")


def study(rows, *features, seed=0, tick=0.05):
    """A cohort with tied times and these of `FEATURES`: X, y, and the other arguments of fit."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"a": random.normal(size=rows), "b": random.normal(50, 10, rows)})
    X["arm"] = random.choice(["p", "q", "r"], rows)
    if "strata" in features:
        X["centre"] = random.choice(["north", "south"], rows)
    entry = random.integers(0, 3, rows) * (random.random(rows) < 0.5) * ("entry" in features) / 2
    time = (
        entry
        + np.ceil(random.exponential(3 * np.exp(-X["a"] / 2 - (X["arm"] == "q") / 2)) / tick) * tick
    )
    status = random.choice(
        3 if "competing" in features else 2,
        rows,
        p=[0.2, 0.5, 0.3] if "competing" in features else [0.3, 0.7],
    )
    options = {}
    if "weights" in features:
        options["sample_weight"] = random.uniform(0.5, 2, rows)
    if "groups" in features:
        options["groups"] = random.integers(0, rows // 3, rows)
    y = sk.make_target(time, status, 1, 0, entry if "entry" in features else None)
    return X, y, options
