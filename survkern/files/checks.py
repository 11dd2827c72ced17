"""The checks of `compare` and `fit`, made while reading so that one error has them all."""

from collections.abc import Container, Mapping

import numpy as np
import pandas as pd

from survkern.arrays import Floats
from survkern.cohort.columns import Name
from survkern.cohort.leaks import find_leaks, is_entry_time, leak_message
from survkern.cohort.outcome import Outcome
from survkern.cohort.repeats import MOST_COLUMNS, alike_rows
from survkern.errors import quoted
from survkern.files.repeated import Patients

_ENTRY = "it never exceeds the time"


def suspects(X: pd.DataFrame, outcome: Outcome) -> dict[str, str]:
    """The columns that give the outcome away or are an entry time, each with its evidence."""
    is_number = np.array([dtype.kind == "f" for dtype in X.dtypes], bool)
    numbers, factors = X.iloc[:, is_number].to_numpy(float), X.iloc[:, ~is_number]
    names = [*X.columns[is_number].tolist(), *factors]
    parts = [numbers, *(_as_numbers(column) for _, column in factors.items())]
    levels = {name: column.cat.categories.tolist() for name, column in factors.items()}
    found = {str(name): why for name, why in find_leaks(names, parts, levels, outcome).items()}
    below = ~(numbers[:1000] > outcome.time[:1000, None]).any(axis=0)
    below &= np.fmax.reduce(numbers) > outcome.time.min()
    entries = [names[k] for k in np.flatnonzero(below) if is_entry_time(numbers[:, k], outcome)]
    # The age at entry also follows the age at exit closely, but the remedy differs.
    return found | {name: _ENTRY for name in entries if "equals" not in found.get(name, "")}


def messages(found: Mapping[str, str]) -> list[str]:
    """What to tell the user of these `suspects`."""
    leaks: dict[Name, str] = {name: why for name, why in found.items() if why != _ENTRY}
    said = [leak_message(leaks)] if leaks else []
    if entries := [name for name in found if name not in leaks]:
        said.append(
            f"Column {quoted(entries)} never exceeds the time, so it is probably when patients "
            "came under observation, or when something happened to them later. Name it with "
            "entry (--entry), leave it out with drop (--drop), or insist with keep (--keep)."
        )
    return said


def alike(X: pd.DataFrame, outcome: Outcome, leaks: Container[str]) -> Patients | None:
    """The patients, if some rows are too alike for chance."""
    spread = X.iloc[:, :: -(-X.shape[1] // MOST_COLUMNS)]
    columns = [_as_numbers(column) for name, column in spread.items() if name not in leaks]
    if (number := alike_rows(columns, outcome)) is None:
        return None
    return Patients(pd.factorize(number)[0], "another row's outcome and covariates are repeated")


def _as_numbers(column: pd.Series) -> Floats:
    if column.dtype.kind == "f":
        return column.to_numpy()
    return np.where(column.array.codes < 0, np.nan, column.array.codes.astype(float))
