"""Measures of a prediction's accuracy."""

from survkern.metrics.c_index import concordance

__all__ = ["concordance"]
