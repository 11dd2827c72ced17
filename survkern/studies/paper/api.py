"""Reproducing the paper, from the settings to the tables and figures."""

import os
from collections.abc import Sequence

from survkern.cohort.labels import one_or_more
from survkern.evaluation.comparison.runner import RunOptions, run
from survkern.studies.paper import outputs
from survkern.studies.paper.protocol import Protocol
from survkern.studies.paper.tables import Reproduction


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
    options, studies = RunOptions(jobs, out, scheduler, progress), protocol.studies()
    result = Reproduction(run(studies, options), protocol, studies, options)
    if result.folder:
        outputs.write(result, result.folder)
    return result
