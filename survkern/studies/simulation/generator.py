"""Mixed-type cohorts whose true risks and survival curves are known."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from survkern.arrays import Floats
from survkern.cohort.limits import check_memory, check_size
from survkern.cohort.target import Target, make_target
from survkern.errors import DataError, check_choice

RandomSeed = int | np.random.RandomState | np.random.Generator | None
SHAPES = ("linear", "threshold", "u-shaped", "interaction")
# The centre and the standard deviation in which each kind of measurement is recorded.
_UNITS = {
    "clinical": {"age": (62.0, 10.0), "marker": (400.0, 90.0), "noise": (1.0, 0.2)},
    "standard": dict.fromkeys(("age", "marker", "noise"), (0.0, 1.0)),
}
_STAGES = ("I", "II", "III", "IV")
_SITE_EFFECTS = {"colon": 0.0, "lung": 0.4, "skin": -0.3}
_DAYS = 1000.0


@dataclass(frozen=True)
class Recipe:
    """How a cohort is made. `make_cohort` describes each field."""

    rows: int = 200
    censoring: float = 0.3
    noise: int = 3
    correlation: float = 0.2
    shape: str = "linear"
    truth: str = "cox"
    units: str = "clinical"
    strength: float = 1.0

    def __post_init__(self) -> None:
        check_choice("shape", self.shape, SHAPES)
        check_choice("truth", self.truth, ("cox", "aft"))
        check_choice("units", self.units, _UNITS)
        if not (0 <= self.censoring < 1 and 0 <= self.correlation < 1):
            raise DataError("censoring and correlation must be at least 0, and under 1.")
        if not (self.rows >= 1 and self.noise >= 0 and 0 <= self.strength <= 20):
            raise DataError("rows must be 1 or more, noise 0 or more, and strength from 0 to 20.")
        check_size("rows", self.rows)
        check_size("columns", 5 + self.noise)
        check_memory(2 * self.rows * (5 + self.noise), "The cohort", "Ask for fewer rows.")

    def draw(self, seed: RandomSeed) -> "SimulatedCohort":
        """One cohort."""
        random = np.random.default_rng(seed)
        X = self._covariates(random)
        risk = self.risk(X)
        if self.truth == "cox":  # A Gompertz baseline, which no AFT model shares.
            time = _DAYS * np.log1p(random.exponential(size=self.rows) / np.exp(risk))
        else:  # Log-normal, whose hazards are not proportional.
            time = _DAYS * np.exp(random.normal(size=self.rows) - risk)
        # Exponential censoring, at the rate that censors the chosen share of these patients.
        waits = random.exponential(size=self.rows)
        censored = round(self.censoring * self.rows)
        event = np.ones(self.rows, bool)
        if censored:
            rates = waits / time
            rate = np.partition(rates, censored - 1)[censored - 1]
            event, time = rates > rate, np.minimum(time, waits / rate)
        return SimulatedCohort(X, make_target(time, event), risk, self)

    def _covariates(self, random: np.random.Generator) -> pd.DataFrame:
        shared = random.normal(size=self.rows) * self.correlation**0.5

        def latent() -> Floats:
            return shared + random.normal(size=self.rows) * (1 - self.correlation) ** 0.5

        def measured(what: str) -> Floats:
            centre, spread = _UNITS[self.units][what]
            return centre + spread * latent()

        def levels(names: Collection[str], ordered: bool = False) -> pd.Categorical:
            codes = np.minimum(ndtr(latent()) * len(names), len(names) - 1).astype(int)
            return pd.Categorical.from_codes(codes, list(names), ordered)

        columns = {
            "age": measured("age"),
            "marker": measured("marker"),
            "stage": levels(_STAGES, ordered=True),
            "sex": levels(["female", "male"]),
            "site": levels(_SITE_EFFECTS),
        }
        for k in range(self.noise):
            columns[f"noise_{k + 1}"] = levels("abcd") if k % 3 == 2 else measured("noise")
        return pd.DataFrame(columns, copy=False)

    def risk(self, X: pd.DataFrame) -> Floats:
        """The true risk: the log hazard ratio, or minus the shift in log time."""
        units = _UNITS[self.units]
        age, marker = ((X[n].to_numpy() - units[n][0]) / units[n][1] for n in ("age", "marker"))
        male = (X["sex"] == "male").to_numpy() * 2.0 - 1
        # Each has mean zero and variance one.
        age_effect, marker_effect = {
            "linear": (age, marker),
            "threshold": (np.sign(age), np.sign(marker)),
            "u-shaped": (age, (marker**2 - 1) / 2**0.5),
            "interaction": (age, marker * male),
        }[self.shape]
        stage = X["stage"].cat.codes.to_numpy() - 1.5
        site = X["site"].map(_SITE_EFFECTS).to_numpy(float)
        total = 0.35 * age_effect + 0.5 * marker_effect + 0.25 * stage + 0.15 * male + site
        return np.asarray(self.strength * total)


class SimulatedCohort(NamedTuple):
    """Covariates, outcomes, and the truth behind them."""

    X: pd.DataFrame
    y: Target
    risk: Floats
    recipe: Recipe

    def survival(self, times: ArrayLike) -> Floats:
        """The true probability of surviving past each time, one row per patient."""
        scaled = np.atleast_1d(times) / _DAYS
        if self.recipe.truth == "cox":
            return np.exp(-np.outer(np.exp(self.risk), np.expm1(scaled)))
        return np.asarray(ndtr(-np.log(scaled) - self.risk[:, None]))


def make_cohort(rows: int = 200, *, seed: RandomSeed = 0, **recipe: Any) -> SimulatedCohort:
    """Simulate a cohort with age, a marker, an ordinal stage, sex, a site, and noise.

    Parameters
    ----------
    rows : int
    seed : int
    censoring : float, default 0.3
        The share of patients who are censored.
    noise : int, default 3
        Variables with no effect. Every third is nominal.
    correlation : float, default 0.2
        Between the latent normal variables behind any two columns.
    shape : {"linear", "threshold", "u-shaped", "interaction"}
        The marker's effect, and for a threshold also age's. The interaction is with sex.
    truth : {"cox", "aft"}
        Proportional hazards with a Gompertz baseline, or a log-normal model.
    units : {"clinical", "standard"}
        Measurements on scales of their own, or standardised. The patients are the same.
    strength : float, default 1
        Multiplies every effect.

    Examples
    --------
    >>> X, y, risk, _ = make_cohort(500, censoring=0.4, shape="u-shaped", seed=1)
    >>> X.shape, int(y["event"].sum())
    ((500, 8), 300)
    """
    return Recipe(rows, **recipe).draw(seed)
