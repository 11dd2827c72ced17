"""Comparing models on shared splits."""

from survkern.comparison.api import (
    DEFAULT_MODELS,
    MODELS,
    PAPER_MODELS,
    compare,
    load_results,
    named_models,
)
from survkern.comparison.results import Comparison
from survkern.comparison.runner import RunOptions, run
from survkern.comparison.study import Resampled, Split, Study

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
