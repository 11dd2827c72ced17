"""Each patient's state at one time, weighted by the inverse probability of censoring."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from survkern.arrays import Flags, Floats, Rows
from survkern.cohort.outcome import Outcome
from survkern.errors import DataError
from survkern.metrics.estimate import UndefinedError
from survkern.metrics.life_table import LifeTable


class Horizon(NamedTuple):
    """The patients whose state at ``time`` is known, each standing for a share of everyone.

    The masses sum to 1, and those of the cases to the Aalen-Johansen estimate. An event at
    ``T`` weighs ``1 / G(T-)`` and a patient followed beyond ``time`` weighs ``1 / G(time)``
    (Gerds and Schumacher, 2006). Every measure takes a `Horizon` as ``y``, to share this work.
    """

    table: LifeTable
    time: float
    case: Flags  # Had the event of interest by then.
    free: Flags  # Was still under observation, free of every event.
    mass: Floats

    @classmethod
    def read(
        cls,
        y: Any,
        time: float,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> "Horizon":
        """Check a target and a time."""
        if isinstance(y, Horizon):
            return y
        return cls.at(LifeTable.of(Outcome.read(y, None, sample_weight, groups)), time)

    @classmethod
    def at(cls, table: LifeTable, time: float) -> "Horizon":
        """The states at this time, which must be within follow-up."""
        outcome, weight = table.outcome, table.outcome.weights
        time = checked_time(time, outcome)
        entered = (weight > 0) & (True if outcome.entry is None else outcome.entry < time)
        ended, free = table.ended & (outcome.time <= time), entered & (outcome.time > time)
        if not free.any():  # Follow-up was cut at the horizon, so those censored there reached it.
            free = entered & ~ended & (outcome.time == time)
        row = np.searchsorted(table.times, time, "right") - 1
        mass = weight * ended * table.mass_per_event()[table.last]
        if free.any():
            mass[free] = weight[free] * (table.survival[row] / weight[free].sum())
        elif table.survival[row] > 0:
            raise UndefinedError(
                f"Nobody is under observation at time {time:g}; follow-up ends at "
                f"{outcome.time.max(initial=0):g}. Choose another time, in the unit of y."
            )
        if table.survival[row] == 0 and outcome.time[weight > 0].max() > (
            emptied := table.times[np.argmin(table.survival)]
        ):
            raise UndefinedError(
                f"Everyone under observation at time {emptied:g} had an event, before others "
                "entered, so survival cannot be estimated. Start from a later time (given)."
            )
        return cls(table, time, ended & outcome.event, free, mass)

    @property
    def outcome(self) -> Outcome:
        """The patients."""
        return self.table.outcome

    @property
    def clusters(self) -> int:
        """The number of independent units."""
        group = self.outcome.group
        return self.outcome.rows if group is None else int(np.count_nonzero(np.bincount(group)))

    def within(self, stratum: Rows | None) -> "Horizon":
        """The same, but with patients ranked only against others in their stratum."""
        outcome = self.outcome._replace(stratum=stratum)
        return self._replace(table=self.table._replace(outcome=outcome))

    def mean(self, values: Floats | Flags) -> tuple[float, Floats]:
        """``sum_i m_i f_i``, the mean had nobody been censored; and the influences on it."""
        parts = self.mass * values
        return float(parts.sum()), self.influence(parts)

    def influence(self, parts: Floats) -> Floats:
        """Each patient's influence on ``sum_i m_i f_i``, given its ``parts``.

        A weight acts on the patient's own part; on the number at risk ``Y_k``, which divides
        the parts ``P_k`` of row ``k``; and on ``log(1 - d_k / Y_k)``, which scales all later
        parts ``L_k``. With ``dN`` for the patient's own event, the last two come to
        ``w sum_k [(d_k / Y_k - dN_k) L_k / (Y_k - d_k) - P_k / Y_k]``, over the rows at risk.
        """
        table, weight, free = self.table, self.outcome.weights, self.free
        of_free = parts @ free
        in_row = np.bincount(table.last, parts * ~free, len(table.times))
        later = (of_free + in_row.sum() - in_row.cumsum()) * (table.times <= self.time)
        later *= table.per_survivor
        running = (table.hazard * later - in_row * table.per_at_risk).cumsum()
        through_others = running[table.last] - running[table.first]
        through_others -= table.ended * later[table.last]
        if of_free:
            through_others -= free * (of_free / (weight @ free))
        return parts + weight * through_others

    def shares(self) -> Floats:
        """Each patient's share of the population, for averaging a prediction.

        Late entrants had to survive until entry, so a plain mean would be too healthy.
        """
        weight = self.outcome.weights
        return weight / weight.sum() if self.outcome.entry is None else self.mass


def checked_time(time: object, outcome: Outcome) -> float:
    """A positive time, tied to an observed time from which it differs by rounding alone."""
    if not isinstance(time, Real) or not 0 < float(time) < np.inf:
        raise DataError(f"time must be one positive number, in the unit of y, not {time!r}.")
    near = outcome.time[np.abs(outcome.time - float(time)) <= 1e-9 * float(time)]
    return float(near.max() if len(near) else time)
