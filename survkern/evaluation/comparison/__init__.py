"""Comparing models on shared splits."""

from survkern.evaluation.comparison.api import compare, load_results
from survkern.evaluation.comparison.results import Comparison
from survkern.evaluation.comparison.wording import comparator, comparison_methods, verdict

__all__ = ["Comparison", "comparator", "compare", "comparison_methods", "load_results", "verdict"]
