"""Comparing models on shared splits."""

from survkern.evaluation.comparison.api import (
    DEFAULT_MODELS,
    MODELS,
    PAPER_MODELS,
    compare,
    load_results,
    named_models,
)
from survkern.evaluation.comparison.results import Comparison
from survkern.evaluation.comparison.runner import RunOptions, run
from survkern.evaluation.comparison.study import Resampled, Split, Study

__all__ = [
    "DEFAULT_MODELS",
    "MODELS",
    "PAPER_MODELS",
    "Comparison",
    "Resampled",
    "RunOptions",
    "Split",
    "Study",
    "compare",
    "load_results",
    "named_models",
    "run",
]
