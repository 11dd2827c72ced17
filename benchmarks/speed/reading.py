"""Reading a cohort, with every check, beside ``pandas.read_csv`` on the same file.

python -m benchmarks.speed.reading
"""

import contextlib
import functools
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from tabulate import tabulate

import survkern as sk
from survkern.errors import quietly

MOST_RATIO = 3


def registry(rows: int, columns: int) -> pd.DataFrame:
    """An ID, an outcome, and in turn: whole numbers, levels, and rounded numbers with gaps."""
    random = np.random.default_rng(0)
    kinds = [
        lambda: random.integers(20, 90, rows),
        lambda: random.choice(["I", "II", "III", "IV"], rows),
        lambda: np.where(random.random(rows) < 0.05, np.nan, random.gamma(4, 9, rows).round(1)),
        lambda: random.normal(size=rows).round(3),
    ]
    table = {f"x{k}": kinds[k % 4]() for k in range(columns - 3)}
    return pd.DataFrame(_patients(rows) | table)


def expression(rows: int, columns: int) -> pd.DataFrame:
    """An ID, an outcome, and genes to four decimals."""
    genes = np.random.default_rng(0).normal(8, 2, (rows, columns)).round(4)
    return pd.concat([pd.DataFrame(_patients(rows)), pd.DataFrame(genes).add_prefix("g")], axis=1)


def counts(rows: int, columns: int) -> pd.DataFrame:
    """The same with genotypes of 0, 1 or 2, each of which is a level to screen."""
    genes = np.random.default_rng(0).integers(3, size=(rows, columns))
    return pd.concat([pd.DataFrame(_patients(rows)), pd.DataFrame(genes).add_prefix("g")], axis=1)


def _patients(rows: int) -> dict[str, object]:
    random = np.random.default_rng(1)
    return {
        "patient": [f"P{k:07}" for k in range(rows)],
        "days": np.ceil(random.exponential(900, rows)).astype(int),
        "died": random.integers(2, size=rows),
    }


CASES = [
    (registry, 200, 10),
    (registry, 1_000_000, 10),
    (registry, 10_000, 500),
    (expression, 10_000, 500),
    (expression, 500, 20_000),
    (counts, 500, 20_000),
]


def seconds(call: Callable[[], object]) -> float:
    """The least processor time of three calls."""
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def write(table: pd.DataFrame) -> None:
    """Save cohort.csv."""
    options = csv.WriteOptions(quoting_style="none")
    csv.write_csv(pa.Table.from_pandas(table), "cohort.csv", options)


def main() -> None:
    """Print the times, and fail if a large file takes over three times as long as in pandas."""
    lines = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), quietly():
        for make, rows, columns in CASES:
            write(make(rows, columns))
            ours = seconds(
                functools.partial(sk.read_cohort, "cohort.csv", "days", "died", show=False)
            )
            theirs = seconds(functools.partial(pd.read_csv, "cohort.csv"))
            lines.append((make.__name__, rows, columns, ours, theirs, ours / theirs))
    headers = "file", "rows", "columns", "read_cohort (s)", "pandas.read_csv (s)", "ratio"
    print(tabulate(lines, headers, "github", floatfmt=".3g", intfmt=","))
    sys.exit(any(ratio > MOST_RATIO for _, rows, *_, ratio in lines if rows > 200))


if __name__ == "__main__":
    main()
