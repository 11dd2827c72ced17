"""Matplotlib plots. Each draws on ``ax``, or on a new figure, and returns the axes.

A ``model`` is any fitted or loaded model of survkern's, or a ``Pipeline`` that ends in one.
"""

from survkern.plots.effects import effect, interaction
from survkern.plots.explanation import breakdown, importance, leading_columns, weights
from survkern.plots.nomograms import nomogram
from survkern.plots.results import scores, selection, shortfalls
from survkern.plots.survival import calibration, curve, risk_groups
from survkern.plots.validation import calibration_curve, decision_curve, instability, subgroups

__all__ = [
    "breakdown",
    "calibration",
    "calibration_curve",
    "curve",
    "decision_curve",
    "effect",
    "importance",
    "instability",
    "interaction",
    "leading_columns",
    "nomogram",
    "risk_groups",
    "scores",
    "selection",
    "shortfalls",
    "subgroups",
    "weights",
]
