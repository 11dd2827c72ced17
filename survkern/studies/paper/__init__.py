"""The study of Lee et al. (2024), as configurations of the comparison engine."""

from survkern.studies.paper.api import reproduce
from survkern.studies.paper.example import worked_example

__all__ = ["reproduce", "worked_example"]
