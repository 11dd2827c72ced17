"""Who is in a cohort, and how much it has to learn from."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from survkern.cohort.grid import FEW
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import Variable
from survkern.metrics import aalen_johansen
from survkern.models.points import is_scale

_MOST_LEVELS = 12
_COLUMNS = ["variable", "level", "patients", "share", "median", "q1", "q3"]


def patient_table(variables: Iterable[Variable]) -> pd.DataFrame:
    """Each number's median and quartiles, and each level's and each gap's count and share.

    A nominal level of fewer than five patients is not named, since its name could be theirs.
    """
    rows = [{"variable": str(v.name), **row} for v in variables for row in _rows(v)]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _rows(variable: Variable) -> Iterator[dict[str, object]]:
    counts = variable.counts
    if variable.kind == "block":
        yield {"level": f"{len(variable.levels):,} columns"}
        return
    found: list[tuple[str, float]] = []
    if is_scale(variable):
        q1, q3 = variable.quantile([0.25, 0.75])
        yield {"level": "median (quartiles)", "median": variable.fill, "q1": q1, "q3": q3}
    else:
        named = np.sort(np.argsort(-counts, stable=True)[:_MOST_LEVELS])
        named = named[counts[named] >= FEW] if variable.kind == "nominal" else named
        found = [(variable.show(variable.values[k]), counts[k]) for k in named]
        if others := len(counts) - len(named):
            found.append((f"{others:,} other level(s)", counts.sum() - counts[named].sum()))
    for level, count in found + [("missing", variable.missing)] * (variable.missing > 0):
        yield {"level": level, "patients": count, "share": count / rows_of(variable)}


def rows_of(variable: Variable) -> float:
    """The patients that a variable was learned from."""
    return float(variable.counts.sum() + variable.missing * (variable.kind != "block"))


def parameter_count(variables: Iterable[Variable]) -> int:
    """The coefficients of a regression on these variables with no curves."""
    return sum(
        len(v.levels) if v.kind == "block" else len(v.values) - 1 if v.kind == "nominal" else 1
        for v in variables
        if v.varies
    )


def since(outcome: Outcome, given: float) -> tuple[Outcome, np.ndarray]:
    """The outcomes from this time on, of those who count and were still followed; and who."""
    kept = (outcome.weights > 0) & ((outcome.time > given) | (given == 0))
    outcome = outcome.take(kept)
    entry = None if outcome.entry is None else np.maximum(outcome.entry, given)
    return outcome._replace(entry=entry), kept


def observed_by_group(
    outcome: Outcome, group: np.ndarray, predicted: np.ndarray, time: float, given: float = 0.0
) -> pd.DataFrame:
    """Each group's ``rows``, and its mean ``predicted`` and observed risks by ``time``."""
    later, kept = since(outcome, given)
    rows = {}
    for name in np.unique(group[kept]):
        own = group[kept] == name
        part = later.take(own)
        mean = np.average(predicted[kept][own], weights=part.weights)
        observed = aalen_johansen(part, time).iloc[0][["estimate", "lower", "upper"]]
        rows[name] = {"rows": np.count_nonzero(group == name), "predicted": mean, **observed}
    return pd.DataFrame.from_dict(rows, "index")
