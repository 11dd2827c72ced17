"""Running studies to the end, from wherever an earlier run stopped."""

import contextlib
import hashlib
import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from numbers import Integral
from pathlib import Path

import joblib

from survkern import __version__, r
from survkern.errors import DataError, warn
from survkern.evaluation.comparison import crosscheck, folder, formats, workers
from survkern.evaluation.comparison.engine import run_split
from survkern.evaluation.comparison.plan import Study
from survkern.evaluation.comparison.records import RunRecord, SplitRecord
from survkern.evaluation.comparison.results import Comparison
from survkern.files.writing import csv_text, write_atomically
from survkern.interrupts import noting_ctrl_c

_PACKAGES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "scikit-survival", "rpy2")


@dataclass(frozen=True)
class RunOptions:
    """How a run is carried out. None of this changes its numbers."""

    jobs: int = 1
    out: str | os.PathLike[str] | None = None  # "{run}" stands for the run's fingerprint.
    scheduler: str | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.jobs, Integral) or self.jobs == 0:
            raise DataError(f"jobs must be a count, or -1 for every core, not {self.jobs!r}.")


def run(studies: Sequence[Study], options: RunOptions) -> Comparison:
    """Score every split of every study, and save the results if there is a folder."""
    record, out = _record(studies), None
    if options.out is not None:
        fingerprint = hashlib.sha256(formats.encode_run(record)).hexdigest()[:8]
        out = Path(os.fspath(options.out).replace("{run}", fingerprint))
    with contextlib.ExitStack() as held:
        splits = held.enter_context(folder.claim(out, record)) if out else []
        _finish(studies, splits, options, out)
        result = Comparison(folder.read_record(out) if out else record, splits, out)
        if out:
            _write_tables(result, studies, out)
    if failed := len(result.failures):
        first = result.failures.iloc[0]
        warn(
            f"{failed:,} of {len(result.scores):,} fits failed, and have no score. "
            f"The first, {first.model}: {first.error}"
        )
    return result


def _record(studies: Sequence[Study]) -> RunRecord:
    software = {"survkern": __version__, "Python": platform.python_version()}
    software |= {name: metadata.version(name) for name in _PACKAGES}
    if any(study.uses_r() for study in studies):
        software |= r.versions()
    return RunRecord(formats.VERSION, [study.describe() for study in studies], software)


def _finish(
    studies: Sequence[Study], splits: list[SplitRecord], options: RunOptions, out: Path | None
) -> None:
    done = {(split.dataset, split.scenario, split.repeat) for split in splits}
    # Repeat by repeat, so that the mix of slow and quick splits, and so the time left, is steady.
    tasks = [
        (study, repeat)
        for repeat in range(max(len(study.patients.seeds) for study in studies))
        for study in studies
        if repeat < len(study.patients.seeds)
        and (study.dataset, study.scenario, repeat) not in done
    ]
    with (
        noting_ctrl_c() as pressed,
        workers.pool(options.jobs, options.scheduler, len(tasks)) as parallel,
        workers.progress(len(done) + len(tasks), len(done), options.progress) as advance,
    ):
        for split in parallel(joblib.delayed(run_split)(*task) for task in tasks):
            if pressed:
                raise KeyboardInterrupt
            if out:
                folder.append_split(out, split)
            splits.append(split)
            advance()


def _write_tables(result: Comparison, studies: Sequence[Study], out: Path) -> None:
    write_atomically(out / "scores.csv", csv_text(result.scores))
    if any(study.selector is not None for study in studies):
        write_atomically(out / "selected.csv", csv_text(result.selected))
    for name, table in crosscheck.tables(studies, result.splits):
        (out / "crosscheck").mkdir(exist_ok=True)
        write_atomically(out / "crosscheck" / f"{name}.csv", csv_text(table))
