"""Event-stratified splits and folds, which keep each patient's rows together."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from survkern.arrays import Flags, Fold, Rows
from survkern.errors import DataError, warn

MOST_REPEATS = 100_000
Seed = int | np.random.RandomState | None


def checked_seed(seed: Any) -> int:
    """A whole number. As in scikit-learn, None or a ``RandomState`` gives a new one each time."""
    if seed is None or isinstance(seed, np.random.RandomState):
        return int(check_random_state(seed).randint(2**31 - 1))
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise DataError(f"A seed must be a whole number, zero or more, not {seed!r}.")
    return int(seed)


def repeat_seeds(seed: Seed, repeats: int) -> list[int]:
    """One seed per repeat. More repeats add seeds, and leave the first ones as they were."""
    if not (isinstance(repeats, Integral) and 1 <= repeats <= MOST_REPEATS):
        raise DataError(f"repeats must be from 1 to {MOST_REPEATS:,}, not {repeats!r}.")
    return list(np.random.SeedSequence(checked_seed(seed)).generate_state(int(repeats)).tolist())


def count_events(event: Flags, patients: Rows | None) -> int:
    """How many patients or groups have an event."""
    return int(event.sum()) if patients is None else len(np.unique(patients[event]))


def stratified_split(event: Flags, seed: Seed, patients: Rows | None = None) -> Fold:
    """Training and test rows, 2:1 among the events and among the censored."""
    return _hold_out(_deal(event, 3, seed, patients) == 2)


def make_folds(cv: Any, event: Flags, seed: Seed, patients: Rows | None = None) -> list[Fold]:
    """Event-stratified folds for a number, or the folds of a scikit-learn splitter."""
    if isinstance(cv, str):  # As a splitter is in a model that was loaded from a file.
        raise DataError(f"cv must be a number of folds or a splitter, not the text {cv!r}.")
    if not isinstance(cv, Integral):
        return _given_folds(check_cv(cv), event, patients)
    count = int(cv)
    events = count_events(event, patients)
    what = "events" if patients is None else "patients or groups with an event"
    if count < 2:
        raise DataError(f"Cross-validation needs at least 2 folds, not {count}.")
    if events < 2:
        raise DataError(f"Cross-validation needs at least 2 {what}, and there is only one.")
    if events < count:
        warn(f"There are only {events} {what}, so {events} folds are used, not {count}.")
        count = events
    hand = _deal(event, count, seed, patients)
    return [_hold_out(hand == k) for k in range(count)]


def _given_folds(splitter: Any, event: Flags, patients: Rows | None) -> list[Fold]:
    """A splitter that ignores groups loses, from each fold's training rows, its test patients."""
    wants_groups = hasattr(splitter, "get_metadata_routing") and (
        splitter.get_metadata_routing().consumes("split", ["groups"])
    )
    if wants_groups and patients is None:
        raise DataError(f"{type(splitter).__name__} needs groups. Pass them to fit.")
    try:
        found = list(splitter.split(event[:, None], event, patients if wants_groups else None))
    except ValueError as error:
        raise DataError(f"The folds cannot be made: {error}") from None
    folds = [(np.asarray(train, np.intp), np.asarray(test, np.intp)) for train, test in found]
    if patients is not None:
        folds = [(a[~np.isin(patients[a], patients[b])], b) for a, b in folds]
    if not folds or not all(event[train].any() for train, _ in folds):
        raise DataError("A fold has no events to train on, once each patient is on one side only.")
    return folds


def _deal(event: Flags, hands: int, seed: Seed, patients: Rows | None) -> Rows:
    """Shuffle, then deal the events round the hands like cards, and then the censored."""
    if patients is not None:
        patient = np.unique(patients, return_inverse=True)[1]
        return _deal(np.bincount(patient, event) > 0, hands, seed, None)[patient]
    shuffled = np.random.default_rng(checked_seed(seed)).permutation(len(event))
    hand = np.empty(len(event), np.intp)
    hand[shuffled[np.argsort(~event[shuffled], stable=True)]] = np.arange(len(event)) % hands
    return hand


def _hold_out(test: Flags) -> Fold:
    return np.flatnonzero(~test), np.flatnonzero(test)
