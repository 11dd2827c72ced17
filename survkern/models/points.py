"""A model as points that can be added by hand, at round values where the patients are."""

from typing import NamedTuple

import numpy as np

from survkern.arrays import Floats
from survkern.cohort.schema import Variable
from survkern.errors import DataError, quoted
from survkern.models.fitted import FittedModel
from survkern.models.hazards import ProportionalHazards
from survkern.models.terms import Effect, require_additive

_TAIL = 0.01  # The share of patients who may lie past each end of a scale.
_FEW_VALUES = 8
# Round numbers within a power of ten, from the finest set to the coarsest.
_LADDERS = ((1, 1.5, 2, 3, 4, 5, 7), (1, 2, 3, 5), (1, 2, 5), (1, 3), (1,))


class Scale(NamedTuple):
    """One variable's points."""

    variable: Variable
    values: Floats  # Round numbers in order, or level codes. `Variable.show` names them.
    points: Floats
    gap: float | None  # The points of a missing value, if gaps have an effect of their own.


class Points(NamedTuple):
    """``risk = least + total / per_risk``. The widest scale runs from 0 to 100 points."""

    model: FittedModel
    scales: tuple[Scale, ...]
    per_risk: float
    least: float

    @classmethod
    def of(cls, model: FittedModel, most: int = 12) -> "Points":
        """The event of interest's points, at about ``most`` values of each number column."""
        terms = [term for term in require_additive(model.causes[0].terms) if term.spread > 0]
        effects = [term for term in terms if isinstance(term, Effect)]
        if others := [term.name for term in terms if not isinstance(term, Effect)]:
            raise DataError(
                "Points are given for one variable at a time, so they cannot show an "
                f"interaction or a block: {quoted(others)}. explain and score.R can, and the "
                "calculator shows interactions."
            )
        found = []
        for effect in effects:
            variable = model.variable(effect.name)
            values = round_values(variable, most)
            has_gap = model.gap_effects and variable.missing > 0
            found.append((variable, values, effect(np.append(values, [np.nan] * has_gap))))
        if not (widest := max((np.ptp(risks) for *_, risks in found), default=0.0)):
            raise DataError("No variable has any effect, so there are no points.")
        scales = []
        for variable, values, risks in found:
            points = (risks - risks.min()) * 100 / widest
            gap = float(points[-1]) if len(points) > len(values) else None
            scales.append(Scale(variable, values, points[: len(values)], gap))
        return cls(model, tuple(scales), 100 / widest, sum(risks.min() for *_, risks in found))

    @property
    def most(self) -> float:
        """The largest total."""
        return float(sum(max(scale.points.max(), scale.gap or 0.0) for scale in self.scales))

    def strata(self) -> list[str]:
        """The name of each baseline: one empty name if there are no strata."""
        hazards = self.model.known_hazards()
        if not isinstance(hazards, ProportionalHazards):
            return [""]
        variables = [self.model.variable(name) for name in self.model.strata]
        return [
            ", ".join(f"{v.name} = {v.show(code)}" for v, code in zip(variables, key, strict=True))
            for key in hazards.keys
        ]

    def survival(self, totals: Floats, times: Floats, stratum: int = 0) -> Floats:
        """A row per total and a column per time; NaN after the stratum's follow-up."""
        if len(self.model.causes) > 1:
            raise DataError(
                "With competing risks, the probability also depends on the other causes' "
                "effects, so one total of points cannot give it. The calculator can."
            )
        risks = (self.least + totals / self.per_risk)[:, None]
        survival, known = np.full((len(totals), len(times)), np.nan), self.model.ends()[stratum]
        for rows, group in self.model.grouped(risks, np.full(len(totals), stratum), 0.0):
            survival[rows] = np.exp(-group.cumulative_hazard(np.minimum(times, known)))
        return np.where(times <= known, survival, np.nan)


def is_scale(variable: Variable) -> bool:
    """Whether a variable is shown along a scale, rather than as its few values."""
    if variable.kind != "continuous" or len(variable.values) > _FEW_VALUES:
        return variable.kind == "continuous"
    # A coarse grid can have few knots too, but they are means, and not round.
    return variable.varies and any(x % 1 and float(f"{x:.3g}") != x for x in variable.values)


def smooth_quantile(variable: Variable, shares: Floats) -> Floats:
    """Quantiles that suit a coarse grid: each value's patients are spread to halfway each side."""
    values, below = variable.values, np.append(0.0, variable.counts.cumsum())
    edges = np.concatenate([values[:1], (values[1:] + values[:-1]) / 2, values[-1:]])
    found = np.interp(shares * below[-1], below, edges)
    return found.round() if np.mean(values % 1 == 0) > 0.5 else found


def usual_range(variable: Variable) -> tuple[float, float]:
    """Where nearly all of the patients are."""
    ends = variable.quantile(shares := np.array([_TAIL, 1 - _TAIL]))
    low, high = np.where(ends % 1, smooth_quantile(variable, shares), ends) * is_scale(variable)
    low, high = (low, high) if high > low else variable.values[[0, -1]]
    return float(low), float(high)


def is_skewed(variable: Variable) -> bool:
    """Whether an even scale would crowd half of the patients into its first sixth."""
    low, high = usual_range(variable)
    middle = float(variable.quantile(0.5))
    return is_scale(variable) and 0 <= 4 * low < high and middle - low < (high - low) / 6


def small_value(variable: Variable) -> float:
    """Of a skewed variable: a value that a tenth of the positive ones do not exceed."""
    positive = variable.values > 0
    below = variable.counts[positive].cumsum()
    return float(variable.values[positive][below.searchsorted(below[-1] / 10)])


def round_values(variable: Variable, most: int = 12) -> Floats:
    """A variable's few values, or at most this many round numbers across its usual range."""
    if not is_scale(variable):
        return variable.values
    low, high = usual_range(variable)
    if not is_skewed(variable):
        return round_numbers(low, high, most)
    first = low or small_value(variable)
    powers = np.arange(np.floor(np.log10(first)) - 1, np.log10(high) + 1)
    # A saved model's knots are means, but those of a count still start 0, 1.
    is_count = first >= 1 and (variable.values[:2] % 1 == 0).all()
    for ladder in _LADDERS:
        values = _tidy(np.outer(10.0**powers, ladder).ravel())
        values = values[(values >= first * 0.75) & (values <= high * 1.1)]
        values = np.append([0.0] * (low == 0), values[values % 1 == 0] if is_count else values)
        if len(values) <= most:
            break
    return values[:: -(-len(values) // most)]


def round_numbers(low: float, high: float, most: int) -> Floats:
    """Multiples of 1, 2 or 5 times a power of ten, from near ``low`` to near ``high``."""
    least = (high - low) / (most - 1)
    steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    step = steps[steps >= least * (1 - 1e-9)][0]
    multiples = np.arange(np.ceil(low / step - 0.3), np.floor(high / step + 0.3) + 1)
    return _tidy(multiples * step)


def _tidy(values: Floats) -> Floats:
    """Without the errors of binary arithmetic, or a negative zero."""
    return np.array([float(f"{value:.12g}") for value in values]) + 0.0
