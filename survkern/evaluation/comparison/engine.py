"""One repeat of a comparison: split, select, fit (weight and tune), score."""

import dataclasses
import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from survkern.errors import SurvkernError, collecting_warnings
from survkern.evaluation.comparison.crosscheck import trace
from survkern.evaluation.comparison.patients import Resampled, Split
from survkern.evaluation.comparison.plan import Study
from survkern.evaluation.comparison.records import FitRecord, SplitRecord
from survkern.evaluation.comparison.scoring import timed_scores
from survkern.metrics import concordance
from survkern.models.adapters import fresh_model

# Warning filters and thread limits belong to the process, so its threads take turns.
_turn = threading.Lock()
_thread_pools = functools.cache(ThreadpoolController)


def run_split(study: Study, repeat: int) -> SplitRecord:
    """Score every model of a study on one split, on one core."""
    with _turn, _thread_pools().limit(limits=1):
        split = study.patients.draw(repeat)
        record = _run_models(study, split, repeat)
        if repeat < study.halvings:
            assert isinstance(study.patients, Resampled)
            untraced = dataclasses.replace(study, crosscheck=False)
            for half in study.patients.halves(repeat):
                folds = [_run_models(untraced, split._replace(rows=rows), repeat) for rows in half]
                for k, fit in enumerate(record.fits):
                    fit.halves.append([fold.fits[k].scores for fold in folds])
        return record


def _run_models(study: Study, split: Split, repeat: int) -> SplitRecord:
    train, test = split.rows
    record = SplitRecord(
        study.dataset, study.scenario, repeat, len(train), len(test), split.overlap, [], [], None
    )
    X, selection = split.X, FitRecord("")
    if study.selector is not None:
        with _recording(selection):
            selector = clone(study.selector).fit(X.iloc[train], split.y[train])
            X = X.loc[:, selector.get_support()]
            record.selected = list(dict.fromkeys(str(study.sources.get(c, c)) for c in X))
    record.columns = split.X.columns.get_indexer(X.columns).tolist()
    X_train = X.iloc[train]
    for name, estimator in study.models.items():
        fit = FitRecord(name, warnings=list(selection.warnings))
        if selection.error:
            fit.error = f"Selection failed: {selection.error}"
        else:
            with _recording(fit):
                model = fresh_model(estimator).fit(X_train, split.y[train])
                _score(fit, model, X, split, study, repeat)
        record.fits.append(fit)
    return record


def _score(
    fit: FitRecord, model: Any, X: pd.DataFrame, split: Split, study: Study, repeat: int
) -> None:
    (train, test), y, risk = split.rows, split.y, model.predict(X)
    scores = {
        "train_c": concordance(y[train], risk[train]),
        "test_c": concordance(y[test], risk[test]),
    }
    if study.metrics:
        times = np.array(study.times)
        curves = functools.partial(model.predict_survival, X.iloc[test], times)
        scores |= timed_scores(study.metrics, times, y[train], y[test], risk[test], curves)
    if study.crosscheck:
        fit.trace = trace(model, X, split.rows, risk, with_gram=repeat == 0)
    fit.scores = {**scores, "alpha": getattr(model, "alpha_", None)}


@contextmanager
def _recording(fit: FitRecord) -> Iterator[None]:
    """Note the warnings and the error, if any, of one step."""
    with collecting_warnings(fit.warnings):
        try:
            yield
        except MemoryError:
            raise  # The machine's fault, not the model's; the run can be resumed.
        except Exception as error:
            ours = isinstance(error, SurvkernError)
            fit.error = str(error) if ours else f"{type(error).__name__}: {error}"
