"""Cohorts with every feature of an outcome, and the published validation of Rotterdam on GBSG."""

import functools

import numpy as np
import pandas as pd

import survkern as sk
from tests.references import in_r


def simulated(rows=300, tied=False, competing=False, entry=False, seed=1):
    """`p` is the true risk by time 4 without the other cause, and `q` a worse prediction."""
    random = np.random.RandomState(seed)  # Its stream never changes, as recorded values need.
    x = random.normal(size=rows)
    ends = random.exponential(size=(3, rows)) * [[12], [8], [10 if competing else 1e9]]
    ends[1] /= np.exp(x)
    time, p = ends.min(axis=0), 1 - np.exp(-0.5 * np.exp(x))
    d = pd.DataFrame({"time": np.ceil(time) if tied else time, "status": ends.argmin(axis=0)})
    d["p"], d["q"] = p.round(1 if tied else 12), (p + random.uniform(size=rows)) / 2
    d["w"], d["id"] = random.uniform(0.2, 3, rows), random.randint(0, rows // 3, rows)
    d["entry"] = random.randint(0, 4, rows) * entry
    d = d[d.entry < d.time].reset_index(drop=True)
    return d, sk.make_target(d.time, d.status, 1, 0, d.entry if entry else None)


@functools.cache
def breast_cancer():
    """The two cohorts as McLernon et al. (2023) prepare them, with the risks from R's coxph."""
    d = in_r("""
        late <- with(rotterdam, recur == 0 & death == 1 & rtime < dtime)
        old <- with(rotterdam, data.frame(
            cohort = "rotterdam", days = ifelse(late, dtime, rtime), event = pmax(recur, death),
            size = size, grade = grade, nodes = nodes, age = age, pgr = pgr, er = er, hormon = hormon))
        new <- with(gbsg, data.frame(
            cohort = "gbsg", days = rfstime, event = status,
            size = cut(size, c(0, 20, 50, Inf), levels(old$size)), grade = grade, nodes = nodes,
            age = age, pgr = pgr, er = er, hormon = hormon))
        d <- transform(rbind(old, new), grade3 = 1 * (grade == 3), capped = pmin(nodes, 19))
        d <- transform(d, time = pmin(days / 365.25, 5), status = event * (days / 365.25 <= 5))
        d$curved <- with(d, capped^3 - pmax(capped - 1, 0)^3 * 9 / 8 + pmax(capped - 9, 0)^3 / 8) / 81
        fit <- coxph(Surv(time, status) ~ size + grade3 + capped + curved, d[d$cohort == "rotterdam", ])
        for (t in c(4.99, 5)) d[[paste0("risk", t)]] <- 1 - predict(
            fit, transform(d, time = t), type = "survival")
        d
    """)
    return tuple(d[d.cohort == name].reset_index(drop=True) for name in ("rotterdam", "gbsg"))
