"""The study of Lee et al. (2024), as configurations of the comparison engine."""

from survkern.paper.example import WorkedExample, worked_example
from survkern.paper.protocol import SCENARIOS, Protocol
from survkern.paper.tables import Reproduction

__all__ = ["SCENARIOS", "Protocol", "Reproduction", "WorkedExample", "worked_example"]
