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
