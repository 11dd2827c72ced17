"""Time and peak memory, of a call or of a command, and the cohorts to measure them on."""

import ctypes
import gc
import multiprocessing
import os
import re
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import survkern as sk
from survkern.cohort.target import Target


class Measured(NamedTuple):
    """The median time, and the memory in megabytes."""

    seconds: float
    peak: float  # Of the whole process.
    added: float  # Over what the process held before.
    value: Any


def _megabytes(field: str, status: str | None = None) -> float:
    found = re.search(rf"{field}:\s+(\d+)", status or Path("/proc/self/status").read_text())
    return int(found[1]) * 1024 / 1e6


def measure(call: Callable[[], Any], at_least: float = 0.5) -> Measured:
    """Repeat a call until this many seconds have passed."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, times = _megabytes("VmRSS"), []
    while not times or sum(times) < at_least:
        value = None
        start = time.perf_counter()
        value = call()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            peak = _megabytes("VmHWM")
    return Measured(float(np.median(times)), peak, peak - before, value)


def command(*arguments: object, **environment: str) -> Measured:
    """Run ``survkern`` once, start-up included. The peak is that of its main process."""
    code = "import sys, survkern.cli; survkern.cli.main(); "
    code += "sys.stderr.write(open('/proc/self/status').read())"
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(done.stderr)
    peak = _megabytes("VmHWM", done.stderr)
    return Measured(seconds, peak, peak, done.stderr)


def _warm_and_call(function: Callable[..., Any], cores: int, *arguments: Any) -> Any:
    warnings.simplefilter("ignore")
    sk.SurvivalSVM().fit(*cohort(100, 5))
    with threadpool_limits(cores):
        return function(*arguments)


def alone(function: Callable[..., Any], *arguments: Any, cores: int = 1) -> Any:
    """Call a function in a new process, in which the solver is loaded."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_warm_and_call, function, cores, *arguments).result()


def cohort(rows: int, variables: int, censoring: float = 0.3) -> tuple[pd.DataFrame, Target]:
    """Mixed columns. Of ten, six are continuous with no ties, one ordinal and three nominal."""
    X, y, _, _ = sk.make_cohort(
        rows, noise=variables - 5, censoring=censoring, shape="u-shaped", seed=11
    )
    return X, y


def continuous(X: pd.DataFrame) -> pd.DataFrame:
    """The same cohort with every column continuous and untied, which is the costliest case."""
    random = np.random.default_rng(0)
    levels = X.select_dtypes("category")
    return X.assign(**{name: X[name].cat.codes + random.random(len(X)) for name in levels})


def duration(seconds: float) -> str:
    """A time, to three digits."""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"
