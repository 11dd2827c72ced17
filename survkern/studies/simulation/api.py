"""Running the simulation study, from the settings to the table and figure."""

import os
from collections.abc import Iterable

from survkern.evaluation.comparison.lineup import Models
from survkern.evaluation.comparison.runner import RunOptions, run
from survkern.studies.simulation import outputs
from survkern.studies.simulation.factors import Factors, choose_factors, simulation_studies
from survkern.studies.simulation.tables import Simulation


def simulate(
    factor: Factors | Iterable[str] = (),
    models: Models = (),
    *,
    repeats: int = 100,
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Simulation:
    """Measure how far each model falls short of the true risk, as one factor at a time varies.

    Parameters
    ----------
    factor : names, or a mapping from name to values
        Any of `make_cohort`'s ``rows``, ``censoring``, ``noise``, ``correlation``,
        ``shape``, ``truth``, ``units`` and ``strength``. By default, all of them.
    models : names, or a mapping from name to estimator
        By default `compare`'s, and ``cox_range``.
    repeats : int
        New cohorts per setting. Each is tested on 2,000 further patients.
    seed, jobs, scheduler, out, progress
        As in `compare`. The folder also gets the table and the figure.

    Examples
    --------
    >>> simulate({"rows": [150]}, ["cox"], repeats=2, jobs=1).shortfalls()[["value", "model"]]
      value model
    0   150   cox
    """
    factors = choose_factors(factor)
    studies = simulation_studies(factors, models, repeats, seed)
    result = Simulation(run(studies, RunOptions(jobs, out, scheduler, progress)), factors)
    if result.folder:
        outputs.write(result, result.folder)
    return result
