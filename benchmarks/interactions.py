"""How often ``interactions="auto"`` admits a false pair, and how much of a real one it recovers."""

import warnings

import click
import joblib
import pandas as pd
from sklearn.base import clone

import survkern as sk

MODELS = {"KernelCox": sk.KernelCox(curves=False), "SurvivalSVM": sk.SurvivalSVM(curves=False)}
TEST_ROWS = 2000


def one_cohort(name: str, rows: int, seed: int) -> dict[str, float]:
    """The simulation study's cohorts: three with additive effects, and one with its interaction."""
    warnings.simplefilter("ignore", sk.DataWarning)
    auto, found = clone(MODELS[name]).set_params(interactions="auto"), {}
    for shape in ("linear", "threshold", "u-shaped"):
        X, y, _, _ = sk.make_cohort(rows, shape=shape, seed=seed)
        found[f"false pair, {shape}"] = len(auto.fit(X, y).effects_) > X.shape[1]
    for shape, key in (("linear", "without it"), ("interaction", "additive")):
        X, y, risk, _ = sk.make_cohort(rows + TEST_ROWS, shape=shape, seed=seed)
        best = sk.concordance(y[rows:], risk[rows:])
        found[key] = best - clone(MODELS[name]).fit(X[:rows], y[:rows]).score(X[rows:], y[rows:])
    found["auto"] = best - auto.fit(X[:rows], y[:rows]).score(X[rows:], y[rows:])
    return found


@click.command()
@click.option("--cohorts", default=100, help="Per setting.")
@click.option("--jobs", default=-1)
def main(cohorts: int, jobs: int) -> None:
    """Print the shares of false pairs, and the test C-index below the true risk's.

    The interaction costs the additive model's shortfall, less its shortfall in the same
    cohort without the interaction. ``recovered`` is the share of that which "auto" wins back.
    """
    table = {}
    for name in MODELS:
        for rows in (200, 400):
            runs = (joblib.delayed(one_cohort)(name, rows, seed) for seed in range(cohorts))
            table[f"{name}, {rows} rows"] = pd.DataFrame(joblib.Parallel(jobs)(runs)).mean()
    means = pd.DataFrame(table).T
    cost = means["additive"] - means["without it"]
    print(
        means.assign(recovered=(means["additive"] - means["auto"]) / cost).to_markdown(
            floatfmt=".3f"
        )
    )


if __name__ == "__main__":
    main()
