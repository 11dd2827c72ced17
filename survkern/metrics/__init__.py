"""Measures of a prediction's accuracy, and what was observed with no model."""

from survkern.metrics.c_index import concordance, harrell_c, uno_c
from survkern.metrics.calibration import calibration_curve, ici, observed_expected, slope
from survkern.metrics.decisions import net_benefit
from survkern.metrics.estimate import Estimate
from survkern.metrics.observed import aalen_johansen, kaplan_meier, median_follow_up
from survkern.metrics.roc import auc
from survkern.metrics.squared_error import brier, integrated_brier, scaled_brier

__all__ = [
    "Estimate",
    "aalen_johansen",
    "auc",
    "brier",
    "calibration_curve",
    "concordance",
    "harrell_c",
    "ici",
    "integrated_brier",
    "kaplan_meier",
    "median_follow_up",
    "net_benefit",
    "observed_expected",
    "scaled_brier",
    "slope",
    "uno_c",
]
