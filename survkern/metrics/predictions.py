"""The checks on a column of predictions, and the scale on which calibration is modelled."""

import numpy as np
from numpy.typing import ArrayLike

from survkern.arrays import Floats
from survkern.errors import DataError, listing


def checked_risks(given: ArrayLike, rows: int) -> Floats:
    """One finite number per patient."""
    try:
        risk = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise DataError("The predictions must be numbers, with no gaps.") from error
    if risk.shape in {(rows,), (rows, 1)}:
        if len(gaps := np.flatnonzero(~np.isfinite(risk))):
            raise DataError(
                "The predictions must be one finite number per patient, but are not at "
                f"positions {listing(gaps)} (counting from 0)."
            )
        return risk.reshape(rows)
    raise DataError(f"There are {rows:,} patients, but the predictions have shape {risk.shape}.")


def checked_probabilities(given: ArrayLike, rows: int) -> Floats:
    """One probability per patient."""
    risk = checked_risks(given, rows)
    if rows and (risk.min() < -1e-12 or risk.max() > 1 + 1e-12):
        raise DataError(
            "The predictions must be probabilities of the event, from 0 to 1, but run from "
            f"{risk.min():.3g} to {risk.max():.3g}. Divide percentages by 100."
        )
    return risk.clip(0, 1)


def cloglog(probability: Floats) -> Floats:
    """``log(-log(1 - p))``: the log cumulative hazard.

    A 0 or a 1 comes from rounding. It is put halfway to the nearest other value, where it
    keeps its rank and cannot dominate a regression.
    """
    inside = (probability > 0) & (probability < 1)
    low = probability.min(where=inside, initial=0.5) / 2
    high = (1 + probability.max(where=inside, initial=0.5)) / 2
    return np.log(-np.log1p(-probability.clip(max(low, 1e-300), min(high, 1 - 2.0**-53))))


def from_cloglog(eta: Floats) -> Floats:
    """The inverse of `cloglog`."""
    return -np.expm1(-np.exp(np.minimum(eta, 50)))
