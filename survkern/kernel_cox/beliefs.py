"""What is believed of each family of terms before the fit. See `survkern.solver.smoothing`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from survkern.solver.smoothing import Hyperprior

_SHARED = 1e9  # A nu so large that every term has its family's variance.


class Family(NamedTuple):
    """One kind of term."""

    scale: float  # The variance that all such terms add to the log hazard.
    kappa: float
    nu: float = _SHARED


# On real cohorts, effects are mostly straight and of like sizes, and predictions gain by saying so.
FOR_ESTIMATE = {
    "line": Family(0.3, 10.0, 20.0),
    "curve": Family(0.08, 4.0, 1.0),
    "pair": Family(0.03, 1.0),
    "block": Family(0.1, 0.1, 1.0),
    "column": Family(0.1, 2.0),  # One of a block's, that stands out from the rest.
    "kernel": Family(0.3, 0.5),  # Any kernel but the default keeps its own weights.
}
# The odds, before the fit, that any covariate matters; and what is kept of effects that are noise.
ODDS_OF_SIGNAL, LEAST_CREDENCE = 5.0, 0.05
# Intervals must also hold where that is wrong.
FOR_ERRORS = FOR_ESTIMATE | {"line": Family(0.5, 1.0, 2.0), "curve": Family(1.0, 8.0, 0.5)}


class Component(NamedTuple):
    """Coefficients that share a variance."""

    term: int  # Its place among the kernel's terms.
    family: str
    weight: float
    size: int


def hyperprior(components: Sequence[Component], families: Mapping[str, Family]) -> Hyperprior:
    """The beliefs as arrays. Each pair and each block is a family of its own."""
    alone = [part.family in ("pair", "block") for part in components]
    keys = [(part.family, part.term * own) for part, own in zip(components, alone, strict=True)]
    number = {key: k for k, key in enumerate(dict.fromkeys(keys))}
    weight = np.where(alone, 1.0, [part.weight for part in components])
    beliefs = np.array([families[name] for name, _ in number]).T
    return Hyperprior(np.array([number[key] for key in keys]), weight, *beliefs)
