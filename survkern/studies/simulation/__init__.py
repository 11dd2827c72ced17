"""Simulated cohorts with a known truth, and a study of the models on them."""

from survkern.studies.simulation.generator import Recipe, SimulatedCohort, make_cohort
from survkern.studies.simulation.study import (
    FACTORS,
    Simulation,
    choose_factors,
    simulation_studies,
)

__all__ = [
    "FACTORS",
    "Recipe",
    "SimulatedCohort",
    "Simulation",
    "choose_factors",
    "make_cohort",
    "simulation_studies",
]
