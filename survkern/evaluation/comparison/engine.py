"""One repeat of a comparison: split, select, fit (weight and tune), score."""

import dataclasses
import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController

from survkern.cohort.cohort import Cohort
from survkern.errors import SurvkernError, collecting_warnings
from survkern.evaluation.comparison.crosscheck import trace
from survkern.evaluation.comparison.patients import Resampled, Split
from survkern.evaluation.comparison.plan import Study
from survkern.evaluation.comparison.records import FitRecord, SplitRecord
from survkern.evaluation.comparison.scoring import score_split
from survkern.models.adapters import fresh_model
from survkern.selection import fit_selector

# Warning filters and thread limits belong to the process, so its threads take turns.
_turn = threading.Lock()
_thread_pools = functools.cache(ThreadpoolController)


def run_split(study: Study, repeat: int) -> SplitRecord:
    """Score every model of a study on one split, and on any halves of that repeat, on one core."""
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
    cohort, (train, test), overlap = split
    columns, selected = list(range(len(cohort.covariates.schema))), None
    shared = FitRecord("")
    with _recording(shared):
        training = Cohort.read(cohort.take(train))  # Fills and levels are learned once for all.
        if study.selector is not None:
            columns = [int(k) for k in fit_selector(study.selector, training)[1]]
            cohort, training = cohort.select(columns), training.select(columns)
            names = (study.sources.get(name, name) for name in cohort.covariates.names)
            selected = list(dict.fromkeys(map(str, names)))
    fits = [FitRecord(name, warnings=list(shared.warnings)) for name in study.models]
    for fit, estimator in zip(fits, study.models.values(), strict=True):
        if shared.error:
            fit.error = f"{'The split' if study.selector is None else 'Selection'} failed: "
            fit.error += shared.error
            continue
        with _recording(fit):
            model = fresh_model(estimator, curves="ibs" in study.metrics).fit(training, None)
            risk = model.predict_ranking(cohort.covariates)
            scores = score_split(model, cohort, split.rows, risk, study.metrics, study.times)
            if study.crosscheck:
                fit.trace = trace(model, cohort.covariates, split.rows, risk, repeat == 0)
            fit.scores = scores | {"alpha": getattr(model, "alpha_", None)}
    sizes = len(train), len(test), overlap
    return SplitRecord(study.dataset, study.scenario, repeat, *sizes, fits, columns, selected)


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
