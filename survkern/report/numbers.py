"""Numbers as a paper prints them: to the digits that matter, and never as -0.000."""

import numpy as np
import pandas as pd

from survkern.plots.subject import percent

NONE = "\u2013"


def significant(value: float, digits: int = 3) -> str:
    """A number to this many digits, or whole if it is large."""
    if np.isnan(value):
        return NONE
    return f"{value:.0f}" if 10**digits / 10 <= abs(value) < 1e9 else f"{value:z.{digits}g}"


def p_value(p: float) -> str:
    """A p-value, to a thousandth at most."""
    return NONE if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.{2 + (p < 0.095)}f}"


def with_interval(estimate: float, lower: float, upper: float, least: int = 2) -> str:
    """An estimate and its limits, to enough decimals for two digits of the interval's width."""
    width = upper - lower
    if np.isnan(estimate):
        return NONE
    if estimate == 0 == width:
        return "0"
    if np.isnan(width):
        return significant(estimate)
    decimals = max(least, 1 - int(np.floor(np.log10(width)))) if 0 < width < 1 else least
    if 0 < min(lower, estimate) < 0.5 * 10.0**-decimals:  # A ratio's limit is never zero.
        return "{} ({} to {})".format(*(significant(x, 2) for x in (estimate, lower, upper)))
    numbers = [
        f"{x:z.{decimals}f}" if decimals <= 8 and abs(x) < 1e4 else f"{x:z.2g}"
        for x in (estimate, lower, upper)
    ]
    return "{} ({} to {})".format(*numbers)


def intervals(table: pd.DataFrame, estimate: str = "estimate", least: int = 2) -> list[str]:
    """`with_interval` for each row."""
    rows = table[[estimate, "lower", "upper"]].to_numpy(float)
    return [with_interval(value, lower, upper, least) for value, lower, upper in rows]


def percents(estimate: float, lower: float, upper: float) -> str:
    """A probability and its limits."""
    if np.isnan(estimate):
        return NONE
    limits = "" if np.isnan(lower) else f" ({percent(lower)} to {percent(upper)})"
    return percent(estimate) + limits


def once(names: pd.Series) -> pd.Series:
    """A column in which a name is given only in the first of its rows."""
    return names.mask(names == names.shift(), "")
