"""Matplotlib plots. Each draws on ``ax``, or on a new figure, and returns the axes."""

from survkern.plots.explanation import breakdown, effect, importance, weights
from survkern.plots.nomograms import nomogram
from survkern.plots.results import scores, selection, shortfalls
from survkern.plots.survival import calibration, risk_groups

__all__ = [
    "breakdown",
    "calibration",
    "effect",
    "importance",
    "nomogram",
    "risk_groups",
    "scores",
    "selection",
    "shortfalls",
    "weights",
]
