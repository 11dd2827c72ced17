"""How a new cohort differs from the one that a model was trained on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from survkern.arrays import Floats
from survkern.cohort.covariates import Covariates
from survkern.cohort.schema import UNSEEN, Variable, learn_variable

Row = tuple[str, float, float, float]


def case_mix(patients: Covariates, weight: Floats) -> pd.DataFrame:
    """Each variable's training and new values, and their standardised mean difference.

    ``smd = (new - training) / sqrt((v_new + v_training) / 2)``, where ``v`` is the variance,
    which is ``p (1 - p)`` for a share (Austin, 2009). A block's is the mean absolute ``smd``.
    """
    rows = [
        (str(variable.name), *row)
        for variable, x in zip(patients.schema, patients.columns, strict=True)
        for row in _rows(variable, x, weight)
    ]
    columns = ["variable", "statistic", "training", "new", "smd"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:2])


def _rows(old: Variable, x: Floats, weight: Floats) -> Iterator[Row]:
    if old.kind == "block":
        new = learn_variable(old.name, old.kind, old.levels, x, weight)[0]
        smd = np.abs(_standardised(new.means - old.means, new.sds**2 + old.sds**2)).mean()
        yield "mean of columns", old.means.mean(), new.means.mean(), smd
        return
    gaps, total = np.isnan(x), old.counts.sum()
    if (measured := weight[~gaps]).any():
        x, share = x[~gaps], measured / measured.sum()
        if old.kind == "continuous":
            mean = float(share @ x)
            variance = float(share @ (x - mean) ** 2)
            yield (
                "mean",
                old.mean,
                mean,
                float(_standardised(mean - old.mean, variance + old.sd**2)),
            )
            yield "sd", old.sd, np.sqrt(variance), np.nan
        else:
            before = pd.Series(old.counts / total, old.values)
            shares = pd.concat([before, pd.Series(share).groupby(x).sum()], axis=1).fillna(0)
            for code in sorted(shares.index, key=lambda code: (code == UNSEEN, code)):
                yield _shares(f"share of {old.show(code)}", *shares.loc[code])
    if old.missing or gaps.any():
        yield _shares(
            "missing share", old.missing / (old.missing + total), np.average(gaps, weights=weight)
        )


def _shares(name: str, old: float, new: float) -> Row:
    return name, old, new, float(_standardised(new - old, old * (1 - old) + new * (1 - new)))


def _standardised(gap: Floats | float, variances: Floats | float) -> Floats:
    return np.asarray(gap / np.sqrt(np.maximum(variances / 2, 1e-24)) * (np.abs(gap) > 1e-12))
