"""What survkern asks of R: arrays in, arrays out."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from survkern.arrays import Flags, Floats, Rows
from survkern.r.apart import call_apart
from survkern.r.session import session

AFT_FAMILIES = ("weibull", "lognormal", "loglogistic")
# In rows times squared columns, of which R gets through about 1e8 a second.
LONG_WORK = 7e8


class Response(NamedTuple):
    """What a regression is fitted to. With ``group``, its errors are robust."""

    time: Floats
    event: Flags
    entry: Floats | None = None
    stratum: Rows | None = None
    weight: Floats | None = None
    group: Rows | None = None


class Fit(NamedTuple):
    """One fit by ``coxph`` or ``survreg``.

    The last two estimates are the intercept and the log scale, which are 0 for
    Cox. A constant or collinear column has an estimate and a variance of 0.
    """

    family: str
    log_likelihood: float
    estimates: Floats
    covariance: Floats
    warning: str
    error: str

    @property
    def coef(self) -> Floats:
        """The covariates' coefficients."""
        return self.estimates[:-2]

    @property
    def scale(self) -> float:
        """An AFT model's scale, and 1 for Cox."""
        return float(np.exp(self.estimates[-1]))

    @property
    def risk_coef(self) -> Floats:
        """The coefficients, signed so that higher means an earlier event."""
        return self.coef if self.family == "cox" else -self.coef


def fit_many(
    matrix: Floats,
    response: Response,
    row_sets: Sequence[Rows],
    column_sets: Sequence[Rows],
    families: Sequence[str],
) -> list[Fit]:
    """Fit every family to every set of columns in every set of rows, in one call.

    The family varies fastest and the rows slowest. A fit that fails carries its error.
    """
    arguments = (
        matrix,
        [np.empty(0) if part is None else part for part in response],
        [rows + 1 for rows in row_sets],
        [columns + 1 for columns in column_sets],
        list(families),
    )
    rows = sum(map(len, row_sets)) + 500 * len(row_sets)  # Each fit also has a fixed cost.
    if rows * sum(len(columns) ** 2 + 20 for columns in column_sets) * len(families) > LONG_WORK:
        numbers, warnings, errors = call_apart("fit_many", *arguments)
    else:
        with session() as r:
            numbers, warnings, errors = r.call("fit_many", *arguments)
    fits, start = [], 0
    cases = itertools.product(row_sets, column_sets, families)
    for (_, columns, family), warning, error in zip(cases, warnings, errors, strict=True):
        size = len(columns) + 2
        values = numbers[start : start + 1 + size + size * size]
        start += len(values)
        estimates, covariance = values[1 : size + 1], values[size + 1 :].reshape(size, size)
        estimates[covariance.diagonal() == 0] = 0.0
        if not error and not (np.abs(values).max() < 1e250 and abs(estimates[-1]) < 200):
            error = "the estimates are not finite"
        fits.append(Fit(family, values[0], estimates, covariance, warning.strip(), error))
    return fits


def read_dataset(package: str, name: str) -> pd.DataFrame:
    """A data frame that ships with an R package."""
    with session() as r:
        names, columns = r.call("read_dataset", package, name)
    frame = {}
    for column, (values, levels) in zip(names, columns, strict=True):
        gaps = np.isnan(values)
        values[gaps] = np.nan  # R's NA is a signalling NaN.
        codes = np.where(gaps, 0, values).astype(int) - 1
        frame[column] = pd.Categorical.from_codes(codes, levels) if levels else values
    return pd.DataFrame(frame)


def versions() -> dict[str, str]:
    """The versions of R and of its survival package."""
    with session() as r:
        return dict(zip(("R", "survival"), r.call("versions"), strict=True))
