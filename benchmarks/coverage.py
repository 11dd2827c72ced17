"""How often KernelCox's 95% intervals hold the truth, averaged over new patients."""

import itertools
import warnings

import click
import joblib
import numpy as np
import pandas as pd

import survkern as sk
from survkern.arrays import Floats

# Log hazard ratios, each zero at x = 0. Every cohort has all four, on standard normal columns.
EFFECTS = {
    "linear": lambda x: 0.5 * x,
    "threshold": lambda x: 0.8 * (x > 0.5),
    "u-shaped": lambda x: 0.3 * x**2,
    "null": lambda x: 0 * x,
}
CENSORING = {"light": 0.3, "heavy": 3.5}  # Rates, which censor about 17% and 64%.
TIMES = {"light": [0.2, 0.7], "heavy": [0.1, 0.3]}
BOUNDS = 0.93, 0.98


def patients(rows: int, random: np.random.Generator) -> tuple[pd.DataFrame, Floats]:
    """Covariates, and their hazards."""
    X = pd.DataFrame(random.normal(size=(rows, len(EFFECTS))), columns=list(EFFECTS))
    return X, np.exp(sum(effect(X[name].to_numpy()) for name, effect in EFFECTS.items()))


def holds(limits: tuple[pd.DataFrame, pd.DataFrame], truth: Floats) -> float:
    """The share of intervals that have the truth inside."""
    return float(np.mean((np.asarray(limits[0]) <= truth) & (truth <= np.asarray(limits[1]))))


def one_cohort(rows: int, censoring: str, seed: int, competing: bool) -> dict[str, float]:
    """Coverage among 200 new patients."""
    warnings.simplefilter("ignore", sk.DataWarning)
    random, times = np.random.default_rng([rows, seed, competing]), np.array(TIMES[censoring])
    (X, hazard), (new, true_hazard) = patients(rows, random), patients(200, random)
    other, true_other = (competing * 0.8 * np.exp(-0.4 * Z["linear"].to_numpy()) for Z in (X, new))
    rates = np.array([np.full(rows, CENSORING[censoring]), hazard, other + 1e-300])
    waits = random.exponential(size=rates.shape) / rates
    model = sk.KernelCox().fit(X, sk.make_target(waits.min(axis=0), waits.argmin(axis=0), 1, 0))
    total = (true_hazard + true_other)[:, None]
    survival = np.exp(-total * times)
    if competing:
        truth = true_hazard[:, None] / total * (1 - survival)
        error = float(np.mean(model.predict_incidence(new, times).to_numpy() - truth))
        return {"incidence": holds(model.incidence_interval(new, times), truth), "bias": error}
    found = {}
    for name, effect in EFFECTS.items():
        table = model.hazard_ratios(name, new[name], reference=0)
        found[name] = holds((table["lower"], table["upper"]), np.exp(effect(new[name].to_numpy())))
    return found | {
        "all four": float(np.mean(list(found.values()))),
        "survival": holds(model.survival_interval(new, times), survival),
    }


@click.command()
@click.option("--cohorts", default=200, help="Per setting.")
@click.option("--competing", is_flag=True, help="The cumulative incidence, beside another cause.")
@click.option("--jobs", default=-1)
def main(cohorts: int, competing: bool, jobs: int) -> None:
    """Print the coverage in each setting, and count the cells outside the bounds."""
    rows = {}
    for size, censoring in itertools.product((150, 500, 5000), CENSORING):
        runs = (joblib.delayed(one_cohort)(size, censoring, k, competing) for k in range(cohorts))
        rows[f"{size} rows, {censoring}"] = pd.DataFrame(joblib.Parallel(jobs)(runs)).mean()
    table = pd.DataFrame(rows).T
    print(table.to_markdown(floatfmt=".3f"))
    cells = table.drop(columns=["bias", "all four"], errors="ignore").stack()
    under, over = (cells < BOUNDS[0]).sum(), (cells > BOUNDS[1]).sum()
    print(f"\nOf {len(cells)} cells, {under} are under {BOUNDS[0]} and {over} over {BOUNDS[1]}.")


if __name__ == "__main__":
    main()
