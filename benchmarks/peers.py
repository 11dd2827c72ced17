"""Running the R peers in peers.R on a cohort's splits."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.cohorts import Sample
from survkern.arrays import Floats, Fold
from survkern.cohort.outcome import Outcome

# An Rscript that has the packages in benchmarks/environment.yml. `make peers` builds one.
RSCRIPT = os.environ.get("SURVKERN_PEERS_RSCRIPT", ".venv-peers/bin/Rscript")
PEERS = ("gam", "glmnet_ridge", "glmnet_lasso", "forest", "csc", "fine_gray")


class Prediction(NamedTuple):
    """What a model says of one split's test rows, and the processor time that it took."""

    risk: Floats
    incidence: Floats  # Rows by times.
    seconds: float


def run_r(*arguments: object) -> str:
    """What a script prints under the peers' R."""
    # The R that survkern embeds leaves its own paths in the environment.
    clean = {name: value for name, value in os.environ.items() if not name.startswith("R_")}
    return subprocess.check_output([RSCRIPT, *map(str, arguments)], env=clean, text=True)


def predict_in_r(
    peers: Sequence[str], sample: Sample, splits: Sequence[Fold], times: Floats
) -> dict[str, list[Prediction]]:
    """Each peer's predictions for each split."""
    outcome, genes = Outcome.read(sample.y), set(sample.genes)
    columns = {"time": outcome.time, "cause": np.where(outcome.event, 1, 2 * outcome.ended)}
    for k, (name, column) in enumerate(sample.X.items()):
        if column.dtype == "category":
            columns[f"factor{k}"] = column.cat.codes
        else:
            columns[f"{'gene' if name in genes else 'number'}{k}"] = column
    roles = np.zeros((outcome.rows, len(splits)))
    for k, (train, test) in enumerate(splits):
        roles[train, k], roles[test, k] = 1, 2
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.array(list(columns.values()), float).tofile(folder / "cohort.bin")
        np.savetxt(folder / "columns.txt", list(columns), "%s")
        np.savetxt(folder / "roles.txt", roles, "%d")
        np.savetxt(folder / "times.txt", times)
        run_r(Path(__file__).with_suffix(".R"), folder, *peers)

        def read(peer: str, split: int) -> Prediction:
            values = np.fromfile(folder / f"{peer}-{split}.bin")
            table = values[1:].reshape(-1, 1 + len(times))
            return Prediction(table[:, 0], table[:, 1:], values[0])

        return {peer: [read(peer, k) for k in range(len(splits))] for peer in peers}
