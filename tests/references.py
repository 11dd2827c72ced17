"""Plain, slow ways to the same answers: a dense solver, and R in a process of its own."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

BIN = Path(sys.executable).parent
RSCRIPT = shutil.which("Rscript", path=BIN) or "Rscript"
ROOT = Path(__file__).parents[1]


def dense_solution(gram, y, alpha, rank_ratio=1.0):
    """The objective, and the training risks, by Newton's method on a list of all the pairs."""
    time, event = y["time"], y["event"]
    later = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    first, second = np.nonzero(event[:, None] & later)
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-13 * values.max()
    features = np.column_stack([vectors[:, kept] * np.sqrt(values[kept]), np.ones(len(y))])
    penalty = np.append(np.ones(kept.sum()), 0.0)  # The intercept is free.

    # Every term of the loss is weight / 2 * (target - row @ w)^2, and most are one-sided.
    rows, targets = features[first] - features[second], np.ones(len(first))
    weights, two_sided = np.full(len(first), alpha * rank_ratio), np.zeros(len(first), bool)
    if rank_ratio < 1:
        rows, targets = np.vstack([rows, -features]), np.append(targets, np.log(time))
        weights = np.append(weights, np.full(len(y), alpha * (1 - rank_ratio)))
        two_sided = np.append(two_sided, event)

    def errors(w):
        gaps = targets - rows @ w
        return np.where(two_sided, gaps, np.maximum(gaps, 0))

    def objective(w):
        return (penalty @ w**2 + weights @ errors(w) ** 2) / 2

    w = np.zeros(len(penalty))
    for _ in range(500):
        active = weights * (two_sided | (errors(w) > 0))
        gradient = penalty * w - rows.T @ (weights * errors(w))
        step = -np.linalg.solve(np.diag(penalty + 1e-14) + (rows.T * active) @ rows, gradient)
        if -gradient @ step < 1e-14 * objective(w):
            break
        while objective(w + step) > objective(w):
            step /= 2
        w += step
    return objective(w), features @ w


def in_r(code, **frames):
    """Run R code that ends in a table, with these data frames at hand."""
    lines = ["library(survival)", "options(digits = 17)"]
    for name, frame in frames.items():
        frame.to_csv(f"{name}.csv", index=False)
        lines.append(f"{name} <- read.csv('{name}.csv', stringsAsFactors = TRUE)")
    Path("script.R").write_text("\n".join([*lines, f"write.csv({{{code}}})"]), "utf-8")
    done = subprocess.run([RSCRIPT, "script.R"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout), index_col=0)


def in_python(code, **options):
    """Run Python code in a new process."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done
