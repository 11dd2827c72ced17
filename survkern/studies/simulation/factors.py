"""The simulation's settings: one factor at a time, about a base cohort."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from survkern.arrays import Floats
from survkern.cohort.cohort import Cohort
from survkern.cohort.labels import one_or_more
from survkern.cohort.splits import repeat_seeds
from survkern.cohort.target import Target
from survkern.errors import DataError, check_choice
from survkern.evaluation.comparison.lineup import DEFAULT_MODELS, Models, named_models
from survkern.evaluation.comparison.patients import Split
from survkern.evaluation.comparison.plan import Study
from survkern.evaluation.comparison.records import Json
from survkern.models.base import CohortEstimator
from survkern.studies.simulation.generator import Recipe

Factors = Mapping[str, Sequence[Any]]  # Each field of a Recipe has values of its own type.
FACTORS: Factors = {
    "rows": (100, 200, 400, 1600),
    "censoring": (0.1, 0.3, 0.7),
    "noise": (0, 3, 20),
    "correlation": (0.0, 0.2, 0.7),
    "shape": ("linear", "threshold", "u-shaped", "interaction"),
    "truth": ("cox", "aft"),
    "units": ("clinical", "standard"),
    "strength": (0.4, 1.0, 2.0),
}
SIMULATED_MODELS = (*DEFAULT_MODELS, "cox_range")
TEST_ROWS = 2000
TRUTH = "true_risk"


@dataclass(frozen=True)
class Simulated:
    """A new cohort for each seed, with further patients to test on."""

    recipe: Recipe
    seeds: Sequence[int]

    def draw(self, repeat: int) -> Split:
        """The patients of a repeat."""
        rows = self.recipe.rows
        X, y, _, _ = replace(self.recipe, rows=rows + TEST_ROWS).draw(self.seeds[repeat])
        return Split(Cohort.read(X, y), (np.arange(rows), np.arange(rows, len(y))), overlap=0.0)

    def describe(self) -> Json:
        """The recipe."""
        return {"recipe": asdict(self.recipe), "test_rows": TEST_ROWS}


class TrueRisk(CohortEstimator):
    """The model that knows the truth."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def fit(self, X: pd.DataFrame, y: Target) -> Self:
        """There is nothing to learn."""
        return self

    def predict(self, X: pd.DataFrame) -> Floats:
        """The true risk."""
        return self.recipe.risk(X)


def setting_name(factor: str, value: float | str) -> str:
    """The ``dataset`` of a setting's scores."""
    return "base" if getattr(Recipe(), factor) == value else f"{factor}={value}"


def choose_factors(
    factors: Factors | Iterable[str],
) -> Factors:
    """Each factor's values, from names or a mapping; all the factors if there are none."""
    for factor in (names := one_or_more(factors)):
        check_choice("A factor", factor, FACTORS)
    values = factors if isinstance(factors, Mapping) else FACTORS
    return {factor: values[factor] for factor in names} or dict(FACTORS)


def simulation_studies(factors: Factors, models: Models, repeats: int, seed: int) -> list[Study]:
    """One study per distinct setting. They share their seeds, and differ by one factor."""
    recipes = {
        setting_name(factor, value): replace(Recipe(), **{factor: value})
        for factor, values in factors.items()
        for value in values
    }
    named, seeds = named_models(models or SIMULATED_MODELS), repeat_seeds(seed, repeats)
    if TRUTH in named or not recipes:
        raise DataError(f"A simulation needs a setting to vary, and no model named {TRUTH!r}.")
    return [
        Study(name, "I", Simulated(recipe, seeds), {TRUTH: TrueRisk(recipe), **named})
        for name, recipe in recipes.items()
    ]
