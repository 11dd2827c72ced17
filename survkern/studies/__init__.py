"""The paper's study and the simulation study, each with its settings, tables and figures."""

from survkern.studies.api import reproduce, simulate

__all__ = ["reproduce", "simulate"]
