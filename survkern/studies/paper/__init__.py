"""The study of Lee et al. (2024), as configurations of the comparison engine."""

from survkern.studies.paper.example import WorkedExample, worked_example
from survkern.studies.paper.protocol import SCENARIOS, Protocol
from survkern.studies.paper.tables import Reproduction

__all__ = ["SCENARIOS", "Protocol", "Reproduction", "WorkedExample", "worked_example"]
