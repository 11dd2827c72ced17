"""Choosing whole variables from the training rows."""

from survkern.selection.base import Selector, fit_selector
from survkern.selection.significance import SignificanceSelector
from survkern.selection.subsets import SubsetSelector

__all__ = ["Selector", "SignificanceSelector", "SubsetSelector", "fit_selector"]
