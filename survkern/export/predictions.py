"""The table that ``survkern predict`` prints. score.R returns the same columns."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from survkern.arrays import Floats
from survkern.cohort.columns import Name, spelt_as
from survkern.cohort.covariates import Covariates
from survkern.cohort.labels import label
from survkern.errors import DataError
from survkern.models import ratios
from survkern.models.fitted import FittedModel
from survkern.models.hazards import Patients, Proportional
from survkern.models.intervals import as_hazard, log_limits, normal_quantile

Z = normal_quantile(0.95)


class PredictionTable:
    """The columns that were asked for. They are checked before any patient is read.

    ``references`` maps a variable to the reference of its hazard ratio, or to None.
    """

    def __init__(
        self,
        model: FittedModel,
        times: Sequence[float] = (),
        given: float = 0.0,
        groups: int = 3,
        explain: bool = False,
        restricted_mean: bool = False,
        references: Mapping[str, object] | None = None,
    ) -> None:
        self.model = model
        self.times = model.check_times(list(dict.fromkeys(times)), given)
        self.given, self.explain, self.restricted_mean = given, explain, restricted_mean
        self.cuts = model.cuts(groups)
        self.references: dict[Name, float] = {}
        for name, reference in (references or {}).items():
            self.model.require_errors()
            variables = {str(variable.name): variable for variable in self.model.schema}
            variable = variables[str(spelt_as([name], list(variables))[0])]
            if variable.kind == "block" or variable.name in self.model.strata:
                raise DataError(f"{name!r} is a block or gives strata, so it has no hazard ratio.")
            self.references[variable.name] = ratios.reference_code(variable, reference)

    def of(self, X: pd.DataFrame) -> pd.DataFrame:
        """A row for each patient."""
        model, patients = self.model, Covariates.read(X, self.model.schema)
        patients.warn_of_gaps(model.gap_effects)
        risks, stratum = model.risks(patients), model.stratum_of(patients)
        model.check_followed(stratum, self.times.max(initial=self.given))
        model.warn_of_curves(self.given)
        columns = {
            "risk": risks[:, 0],
            "risk_group": self.cuts.searchsorted(model.ranking_of(risks, patients)) + 1,
        }
        for rows, group in model.grouped(risks, stratum, self.given):
            for name, values in self._from_curves(group, patients.take(rows)):
                columns.setdefault(name, np.empty(patients.rows))[rows] = values
        for variable, reference in self.references.items():
            found = ratios.log_ratios(model.causes[0], patients, variable, reference)
            names = [f"hazard_ratio{limit}_of_{variable}" for limit in ("", "_lower", "_upper")]
            columns |= dict(zip(names, ratios.ratio_table(*found, Z).T, strict=True))
        if self.explain:
            terms = model.causes[0].terms
            columns |= {f"effect_of_{term.name}": term.contribution(patients) for term in terms}
        return pd.DataFrame(columns, copy=False)

    def _from_curves(self, group: Patients, patients: Covariates) -> Iterator[tuple[str, Floats]]:
        yield "median_survival", group.median()
        if len(self.times):
            for stem, values in self._by_time(group, patients).items():
                for time, column in zip(self.times, values.T, strict=True):
                    yield f"{stem}_at_{label(time)}", column

    def _by_time(self, group: Patients, patients: Covariates) -> dict[str, Floats]:
        """Each quantity, by patient and time."""
        model, times, competing = self.model, self.times, self.model.labels.competing
        errors = [cause.errors(patients) for cause in model.causes] if model.has_errors else []
        hazard = group.cumulative_hazard(times)
        found = {"survival": np.exp(-hazard)}
        if errors and isinstance(group, Proportional):
            low, high = log_limits(hazard, group.standard_errors(times, errors, None), Z)
            found |= {"survival_lower": np.exp(-high), "survival_upper": np.exp(-low)}
        if competing:
            found["incidence"] = incidence = group.incidence(times)
            if errors and isinstance(group, Proportional):
                se = group.standard_errors(times, errors, 0)
                low, high = log_limits(*as_hazard(incidence, se), Z)
                found |= {"incidence_lower": -np.expm1(-low), "incidence_upper": -np.expm1(-high)}
            for cause, code in enumerate(competing, 1):
                found[f"competing_{code}"] = group.incidence(times, cause)
        if self.restricted_mean:
            found["restricted_mean"] = np.hstack([group.restricted_mean(t) for t in times[:, None]])
        return found
