"""What every survival model shares: one way to fit, to explain, and to leave the process."""

import copy
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from survkern.arrays import Floats
from survkern.cohort.cohort import Cohort, groups_of
from survkern.cohort.columns import Name, spelt_as
from survkern.cohort.covariates import Blocks
from survkern.cohort.grid import FEW
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import blocks_of
from survkern.errors import DataError, quietly, warn
from survkern.models import assembly, proportionality, ratios
from survkern.models.assembly import CauseFit
from survkern.models.coarsening import Rounding, coarse_model, rounding
from survkern.models.fitted import Cause, FittedModel
from survkern.models.gaps import warn_if_informative
from survkern.models.hazards import ProportionalHazards
from survkern.models.intervals import normal_quantile
from survkern.models.parameters import describe
from survkern.models.prediction import Predictor, index_of
from survkern.models.saved import file
from survkern.models.terms import BlockEffect, Term, require_additive


class SurvivalModel(Predictor):
    """The methods shared by `KernelCox`, `SurvivalSVM`, `CoxPH` and `AFT`.

    Wherever it appears, ``cause`` is the code of a competing cause, in place of the
    event of interest.

    Attributes
    ----------
    fitted_ : FittedModel
        All that the fit found, as one immutable value.
    """

    curves: bool
    strata: Name | Sequence[Name] | None = None
    blocks: Blocks | None = None

    @property
    def follows_r(self) -> bool:
        """Whether its tests are R's own, even where R ignores clusters and sampling weights."""
        return False

    def _blocks(self, X: Any, y: Any) -> Blocks | None:
        return self.blocks

    def _prepare(self, cohort: Cohort) -> Cohort:
        """Refuse settings, and parts of the cohort, that this model cannot honour."""
        return cohort

    def _fit_cause(self, cohort: Cohort, main: bool) -> CauseFit:
        """Fit to one cause; ``main`` says that it is the event of interest."""
        raise NotImplementedError

    def _has_gap_effects(self) -> bool:
        return False

    def _is_coarse(self) -> tuple[bool, bool]:
        """Whether the terms, and whether the times, are on a saved model's grid."""
        return False, False

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit one model per cause, and the hazards that turn their risks into probabilities.

        Parameters
        ----------
        X : DataFrame or array
        y : array
            From `make_target` or `read_cohort`.
        sample_weight : array, optional
            Whole numbers count patients. Others are sampling weights, and give robust errors.
        groups : array, optional
            Rows with one label, such as a patient's two eyes, stay in one fold, and errors
            are robust to their likeness. An index that has a name and repeats means the same.
        """
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # A failed fit must not leave the last model in use.
        blocks = self._blocks(X, y)
        cohort = Cohort.read(X, y, sample_weight, groups, strata=self.strata, blocks=blocks)
        counted = cohort.outcome.weights > 0
        if not counted.all():
            cohort = Cohort.read(cohort.take(np.flatnonzero(counted)))
        cohort, gap_effects = self._prepare(cohort), self._has_gap_effects()
        cohort.covariates.warn_of_gaps(gap_effects)
        if not gap_effects:
            warn_if_informative(cohort)
        first, *others = cohort.by_cause()
        fits = [self._fit_cause(first, main=True)]
        for code, other in zip(cohort.outcome.labels.competing, others, strict=False):
            if (events := np.count_nonzero(other.outcome.event)) >= FEW:
                fits.append(self._fit_cause(other, main=False))
            else:
                warn(f"Cause {code!r} has {events} event(s), so it has one hazard for everyone.")
                fits.append(CauseFit.without_terms(cohort.rows))
        coarse_terms, coarse_times = self._is_coarse()
        model = assembly.assemble(cohort, fits, gap_effects, coarse_terms)
        if self._needs_curves(cohort):
            model = assembly.with_curves(model, cohort, fits, coarse_times)
        self._adopt(model)
        if (held_out := fits[0].held_out) is not None:
            self.held_out_ = np.full((2, len(counted)), np.nan)
            self.held_out_[:, counted] = held_out, _held_out_ranking(model, cohort, fits)
        return self

    def _needs_curves(self, cohort: Cohort) -> bool:
        """With competing causes or strata, even ranking the patients takes the baselines."""
        return self.curves or bool(cohort.outcome.labels.competing or cohort.strata)

    def _adopt(self, model: FittedModel) -> None:
        self.fitted_, self.columns_ = model, list(model.columns)
        self.settings_ = describe(self)  # As they were at the fit, whatever is set later.

    @classmethod
    def of(cls, model: FittedModel, parameters: Mapping[str, Any]) -> Self:
        """The estimator that these parameters describe, fitted as ``model`` says."""
        estimator = cls(**parameters)
        estimator._adopt(model)
        return estimator

    def _cause(self, cause: object = None) -> Cause:
        found = self._model.causes[self._model.cause_number(cause)]
        if found.details is None:
            raise DataError(f"Cause {cause!r} had too few events to have any effects.")
        return found

    def out_of_fold_risk(self, ranking: bool = False) -> Floats:
        """The training patients' risks, each from a fit that left that patient out.

        With ``ranking``, they are as `predict_ranking` gives them, and patients whom
        the model cannot tell apart share one value. The baselines are still those of all the
        rows, so a ranking across small strata flatters the model.
        """
        self._model.known_hazards()
        if not hasattr(self, "held_out_"):
            raise DataError(
                "This model has no patients' scores: it is a regression, or was loaded or "
                "recalibrated. Pass the patients as X."
            )
        return np.array(self.held_out_[int(ranking)])

    @property
    def effects_(self) -> dict[Name, Term]:
        """The terms of the risk, by name. A variable's is a function of its value."""
        return {term.name: term for term in require_additive(self._cause().terms)}

    def explain(self, X: Any, cause: object = None) -> pd.DataFrame:
        """Each term's exact contribution to each patient's risk.

        A row sums to the patient's risk. Zero is the training rows' average. A variable's
        column includes the effect of a gap in it. An interaction or a block has its own.
        """
        terms, patients = require_additive(self._cause(cause).terms), self.read(X)
        parts = {term.name: term.contribution(patients) for term in terms}
        return pd.DataFrame(parts, index_of(X), copy=False)

    @property
    def importance_(self) -> pd.Series:
        """Each term's share of the spread (standard deviation) of the contributions."""
        spreads = pd.Series({name: term.spread for name, term in self.effects_.items()})
        return (spreads / (spreads.sum() or 1.0)).sort_values(ascending=False).rename("importance")

    def leading_columns(self, block: str, count: int = 10, cause: object = None) -> pd.Series:
        """A block's columns with the largest effects on the risk, per standard deviation."""
        terms = {t.name: t for t in self._cause(cause).terms if isinstance(t, BlockEffect)}
        if block not in terms:
            raise DataError(f"The model's blocks are {list(terms)}, not {block!r}.")
        variable = self._model.variable(block)
        effects = terms[block].coef * variable.sds
        order = np.argsort(-np.abs(effects), stable=True)[:count]
        return pd.Series(effects[order], [variable.levels[k] for k in order], name="effect per sd")

    def hazard_ratios(
        self,
        variable: Name,
        at: Any = None,
        reference: Any = None,
        *,
        where: Mapping[Name, Any] | None = None,
        cause: object = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """The hazard ratio of each value to a reference, with its ``lower`` and ``upper`` limits.

        Parameters
        ----------
        variable : column
        at : values, optional
            Numbers or levels; None among them is a gap. By default, every level, or
            the deciles of a number column.
        reference : value, optional
            By default the first level, or a number column's median.
        where : mapping, optional
            The values of the variables that this one interacts with. By default,
            their medians or most frequent levels.
        """
        model, z = self._model, normal_quantile(level)
        model.require_errors()
        names = [v.name for v in model.schema if v.kind != "block" and v.name not in model.strata]
        own, *others = map(model.variable, spelt_as([variable, *(where or {})], names))
        settings = zip(others, (where or {}).values(), strict=True)
        held = {v.name: float(ratios.code_of(v, [value])[0]) for v, value in settings}
        if at is None:
            continuous = own.kind == "continuous"
            codes = np.unique(own.quantile(np.arange(1, 10) / 10)) if continuous else own.values
            at = codes.tolist() if continuous else [own.show(code) for code in codes]
        at = [at] if np.ndim(at) == 0 else list(at)
        base = ratios.reference_code(own, reference)
        asked = ratios.code_of(own, at)
        ratios.warn_if_clamped(self._cause(cause), own, np.append(asked, base))
        found = ratios.contrast(model, self._cause(cause), own.name, asked, base, held)
        return pd.DataFrame(
            ratios.ratio_table(*found, z), pd.Index(at, name=own.name), ratios.COLUMNS
        )

    def proportional_hazards_test(
        self, X: Any, y: Any, sample_weight: Any = None, cause: object = None, groups: Any = None
    ) -> pd.DataFrame:
        """Test each term for an effect that changes with time, as R's ``cox.zph`` does.

        ``X`` and ``y`` are usually the training rows. A small ``p`` says that it changes.
        It allows for clusters and sampling weights, except in `CoxPH` and with a ``penalty``:
        those follow R, which takes rows as independent and weights as counts.
        """
        model, patients = self._model, self.read(X)
        hazards, number = model.known_hazards(), model.cause_number(cause)
        if not isinstance(hazards, ProportionalHazards):
            raise DataError("An AFT model does not assume proportional hazards.")
        outcome = Outcome.read(y, patients.rows, sample_weight, groups_of(X, groups))
        if model.strata:
            outcome = outcome._replace(stratum=model.stratum_of(patients))
        causes = outcome.by_cause()
        if len(causes) != len(model.causes) or not causes[number].event.any():
            raise DataError("y must have the model's causes, and events of the one to test.")
        terms, slope = self._cause(cause).terms, hazards.slopes[number]
        return proportionality.score_test(
            terms, slope, patients, causes[number], not self.follows_r
        )

    def recalibrated(self, X: Any, y: Any, sample_weight: Any = None, slope: bool = True) -> Self:
        """A copy with this cohort's baseline hazard, risk groups and, by default, slope.

        The effects keep their shapes. Validate the copy on yet other patients.
        """
        model = self._model
        with quietly():
            frame = self.read(X).as_given()
            blocks = blocks_of(model.schema)
            cohort = Cohort.read(frame, y, sample_weight, strata=model.strata, blocks=blocks)
        updated = copy.copy(self)
        if hasattr(updated, "held_out_"):
            del updated.held_out_
        updated.fitted_ = assembly.recalibrated(model, cohort, slope)
        return updated

    def save(self, path: str | os.PathLike[str], exact: bool = False, X: Any = None) -> Rounding:
        """Write the model as JSON, which `load_model` reads without R.

        The file holds each curve on a coarse grid, so that it discloses no patient. If
        that changes any prediction, the change is printed on standard error, and returned.

        Parameters
        ----------
        exact : bool
            Keep the full curves instead. Patients can be rebuilt from such a file.
        X : DataFrame, optional
            The patients to measure the change on. By default they are made up from
            each variable's training values.
        """
        model = self._model
        saved = model if exact else coarse_model(model)
        change = rounding(model, saved, None if X is None else self.read(X))
        file.write(path, self.settings_, saved)
        change.tell()
        return change

    def export(self, path: str | os.PathLike[str], time: float | None = None) -> None:
        """Write the saved form of the model for use without Python.

        The file's ending chooses: ``.html`` for an offline calculator, ``.R`` for a
        function in base R, and ``.csv`` for a table of points. ``time`` is the horizon
        that the calculator opens at, and that the table gives probabilities for.
        As in `save`, any change that the coarse grid makes is printed.
        """
        from survkern.export import write

        saved = coarse_model(self._model)
        write(saved, path, time)
        rounding(self._model, saved, None).tell()


def _held_out_ranking(model: FittedModel, cohort: Cohort, fits: Sequence[CauseFit]) -> Floats:
    """Folds differ a little, which must not part patients whose final risks are the same."""
    risks = []
    for fit in fits:
        held_out, ordered = fit.held_out_or_risk(), np.sort(fit.risk)
        tied = ordered[1:][ordered[1:] == ordered[:-1]]
        risks.append(
            np.where(np.isin(fit.risk, tied), fit.risk, held_out) if len(tied) else held_out
        )
    if isinstance(model.hazards, str):
        return risks[0]
    return model.ranking_of(np.column_stack(risks), cohort.covariates)
