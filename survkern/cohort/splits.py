"""Event-stratified splits and folds."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from survkern.arrays import Flags, Fold
from survkern.errors import DataError, DataWarning

MOST_REPEATS = 100_000


def repeat_seeds(seed: int, repeats: int) -> list[int]:
    """One seed per repeat. More repeats add seeds, and leave the first ones as they were."""
    if not (isinstance(repeats, Integral) and 1 <= repeats <= MOST_REPEATS):
        raise DataError(f"repeats must be from 1 to {MOST_REPEATS:,}, not {repeats!r}.")
    return list(np.random.SeedSequence(_checked(seed)).generate_state(int(repeats)).tolist())


def stratified_split(event: Flags, seed: Any) -> Fold:
    """Training and test rows, 2:1 among the events and among the censored."""
    return _hold_out(_deal(event, 3, seed) == 2)


def make_folds(cv: Any, event: Flags, seed: Any) -> list[Fold]:
    """Event-stratified folds for a number, or the folds of a scikit-learn splitter."""
    if isinstance(cv, str):  # As a splitter is in a model that was loaded from a file.
        raise DataError(f"cv must be a number of folds or a splitter, not the text {cv!r}.")
    if not isinstance(cv, Integral):
        folds = check_cv(cv).split(event[:, None], event)
        return [(np.asarray(train, np.intp), np.asarray(test, np.intp)) for train, test in folds]
    count, events = int(cv), int(event.sum())
    if count < 2:
        raise DataError(f"Cross-validation needs at least 2 folds, not {count}.")
    if events < 2:
        raise DataError("Cross-validation needs at least 2 events, and there is only one.")
    if events < count:
        message = f"There are only {events} events, so {events} folds are used, not {count}."
        warnings.warn(message, DataWarning, stacklevel=2)
        count = events
    hand = _deal(event, count, seed)
    return [_hold_out(hand == k) for k in range(count)]


def _checked(seed: Any) -> int:
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise DataError(f"A seed must be a whole number, zero or more, not {seed!r}.")
    return int(seed)


def _deal(event: Flags, hands: int, seed: Any) -> Any:
    """Shuffle, then deal the events round the hands like cards, and then the censored."""
    shuffled = np.random.default_rng(_checked(seed)).permutation(len(event))
    hand = np.empty(len(event), np.intp)
    hand[shuffled[np.argsort(~event[shuffled], stable=True)]] = np.arange(len(event)) % hands
    return hand


def _hold_out(test: Flags) -> Fold:
    return np.flatnonzero(~test), np.flatnonzero(test)
