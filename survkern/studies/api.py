"""The two studies, from their settings to their tables and figures."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from survkern.cohort.labels import one_or_more
from survkern.evaluation.comparison import RunOptions, run
from survkern.studies.paper import Protocol, Reproduction
from survkern.studies.paper import outputs as reproduction
from survkern.studies.simulation import Simulation, choose_factors, simulation_studies
from survkern.studies.simulation import outputs as simulation


def reproduce(
    dataset: Sequence[str] = (),
    scenario: Sequence[str] = (),
    *,
    repeats: int = 100,
    as_published: bool = False,
    select: str = "subsets",
    search: str = "auto",
    baselines: bool = False,
    seed: int = 0,
    download: bool = False,
    jobs: int = -1,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Reproduction:
    """Run the study of Lee et al. (2024), and set its tables beside the published ones.

    Parameters
    ----------
    dataset : one or more of {"pancreatic", "veteran", "lung", "melanoma"}
        By default, all that are at hand.
    scenario : one or more of {"I", "II", "III"}
        All variables, or those selected with a Cox or an AFT model. By default, all three.
    repeats : int
    as_published : bool
        Follow the authors' steps, seeds and files, faults included.
    select : {"subsets", "significance"}
    search : {"auto", "exhaustive", "stepwise"}
        How subsets are searched. As published, ``"auto"`` is exhaustive, which
        takes hours on pancreatic.
    baselines : bool
        Add plain Cox and the recommended model.
    download : bool
        Fetch the authors' files that are needed.
    seed, jobs, scheduler, out, progress
        As in `compare`. The folder also gets the tables and the figures.

    Examples
    --------
    >>> result = reproduce("veteran", "I", repeats=2, jobs=1)
    >>> result.table2()["test_c_paper"].tolist()
    [0.6998, 0.6967, 0.6967, 0.696]
    """
    protocol = Protocol(
        one_or_more(dataset),
        one_or_more(scenario),
        repeats,
        as_published,
        select,
        search,
        baselines,
        seed,
        download,
    )
    options = RunOptions(jobs, out, scheduler, progress)
    result = Reproduction(run(protocol.studies(), options), protocol)
    if result.folder:
        reproduction.write(result, result.folder)
    return result


def simulate(
    factor: Mapping[str, Sequence[Any]] | Iterable[str] = (),
    models: Mapping[str, Any] | Iterable[str] = (),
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
        simulation.write(result, result.folder)
    return result
