"""Cox's partial likelihood and its derivatives, as in Therneau and Grambsch (2000), chapter 3.

With ``r_i = w_i exp(eta_i)``, and for each term ``e`` its mass ``m_e``, the total
``S0_e`` of ``r`` at risk and the mean row ``xbar_e`` of those at risk:

    log-likelihood   l = sum_i w_i d_i eta_i - sum_e m_e log S0_e
    hazard steps     h_e = m_e / S0_e
    expected events  E_i = r_i sum_e h_e, over the terms that i is at risk in
    score            U = X' (w d - E)
    information      I = X' diag(E) X - sum_e m_e xbar_e xbar_e'
"""

from typing import NamedTuple

import numpy as np

from survkern.arrays import Flags, Floats, Rows
from survkern.solver.features import Features, add_rows
from survkern.solver.risk_sets import RiskSets

LARGEST_EXPONENT = 200.0
_CELLS_AT_ONCE = 2**20


class Likelihood(NamedTuple):
    """The partial likelihood at one value of the log hazard ratios ``eta``."""

    sets: RiskSets
    eta: Floats
    ratio: Floats  # r
    totals: Floats  # S0

    @classmethod
    def at(cls, sets: RiskSets, eta: Floats) -> "Likelihood":
        """Evaluate the sums over the risk sets."""
        eta = eta.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT)
        ratio = sets.weight * np.exp(eta)
        return cls(sets, eta, ratio, sets.totals(ratio))

    def on(self, sets: RiskSets) -> "Likelihood":
        """The same, on thinned risk sets of the same patients."""
        return (
            self if sets is self.sets else self._replace(sets=sets, totals=sets.totals(self.ratio))
        )

    def value(self) -> float:
        """``l``."""
        sets = self.sets
        return float((sets.weight * sets.event) @ self.eta - sets.mass @ np.log(self.totals))

    def steps(self) -> Floats:
        """``h``: the steps of the baseline cumulative hazard."""
        return self.sets.mass / self.totals

    def expected(self) -> Floats:
        """``E``."""
        return self.ratio * self.sets.exposure(self.steps())

    def residuals(self) -> Floats:
        """``w d - E``: the martingale residuals, which are the derivative of ``l`` by ``eta``."""
        return self.sets.weight * self.sets.event - self.expected()

    def means(self, features: Features) -> Floats:
        """``xbar``, one row per term."""
        return self.sets.means(features, self.ratio, self.totals)

    def information(self, features: Features, factor: Floats | float = 1.0) -> Floats:
        """``I``, with each term multiplied by a ``factor`` of zero or more."""
        mass, means = factor * self.sets.mass, self.means(features)
        means *= np.sqrt(mass[:, None])
        return features.gram(self.ratio * self.sets.exposure(mass / self.totals)) - means.T @ means

    def score_covariance(self, features: Features, group: Rows | None, own_set: Rows) -> Floats:
        """The filling of the sandwich of Lin and Wei (1989): ``sum_g L_g L_g'`` over the groups.

        ``L_i = w_i d_i (x_i - xbar) - r_i sum_e h_e (x_i - xbar_e)`` is a patient's score
        residual. ``own_set`` is the risk set whose mean ``xbar`` each event is compared with.
        """
        sets, steps, means = self.sets, self.steps(), Features.of(self.means(features))
        count = len(sets.time) + 1
        running = means.sum_by(sets.set_of + 1, steps, count).cumsum(axis=0)
        share = 1 / np.bincount(sets.set_of)[sets.set_of]
        parts = (
            (running, sets.stop, self.ratio),
            (running, sets.first, -self.ratio * (sets.first > 0)),
            (
                means.sum_by(sets.set_of, steps * sets.fraction, count),
                sets.last,
                -self.ratio * sets.tied,
            ),
            (means.sum_by(sets.set_of, share, count), own_set, -sets.weight * sets.event),
        )
        residuals, covariance = self.residuals(), np.zeros((features.size, features.size))
        group = np.arange(len(residuals)) if group is None else group
        order, width = np.argsort(group, stable=True), 1 + _CELLS_AT_ONCE // features.size
        cuts = np.searchsorted(group[order], np.arange(width, group.max() + 1, width))
        for rows in np.split(order, cuts):
            bins = group[rows] % width
            sums = features.take(rows).sum_by(bins, residuals[rows], int(bins.max(initial=0)) + 1)
            for table, source, weight in parts:
                add_rows(table, source[rows], bins, weight[rows], sums, 0)
            covariance += sums.T @ sums
        return covariance


def pseudo_inverse(information: Floats) -> Floats:
    """The inverse, in the directions that have any information."""
    values, vectors = np.linalg.eigh(information)
    return vectors / np.where(values > 1e-11 * values.max(initial=0.0), values, np.inf) @ vectors.T


def are_sampling_weights(weight: Floats | None) -> bool:
    """Whole numbers count patients. Any other weights are sampling weights."""
    return weight is not None and bool((weight % 1).any())


def needs_sandwich(weight: Floats | None, group: Rows | None) -> bool:
    """R's rule: errors are robust with clusters, or with weights that are not counts."""
    return group is not None or are_sampling_weights(weight)


class CoxFit(NamedTuple):
    """The maximum of the partial likelihood. A column that says nothing has a variance of 0."""

    coef: Floats
    covariance: Floats
    log_likelihood: float
    risk_sets: RiskSets


def fit_cox(
    matrix: Floats,
    time: Floats,
    event: Flags,
    entry: Floats | None = None,
    stratum: Rows | None = None,
    weight: Floats | None = None,
    group: Rows | None = None,
) -> CoxFit:
    """A Cox model on a few columns, without R, by Newton's method with step halving."""
    sets = RiskSets.of(time, event, entry, stratum, weight)
    spread = matrix.std(axis=0)
    spread[spread == 0] = np.inf
    features = Features.of((matrix - matrix.mean(axis=0)) / spread)
    coef, here = np.zeros(features.size), Likelihood.at(sets, np.zeros(len(time)))
    for _ in range(30):
        score = features.total(here.residuals())
        covariance = pseudo_inverse(here.information(features))
        step, value = covariance @ score, here.value()
        if score @ step < 1e-12:  # Newton's decrement: the squared distance, in standard errors.
            break
        for _ in range(40):
            here = Likelihood.at(sets, features.times(coef + step))
            if here.value() >= value - 1e-12 * abs(value):
                break
            step /= 2
        coef += step
    if needs_sandwich(weight, group):
        covariance = covariance @ here.score_covariance(features, group, sets.last) @ covariance
    return CoxFit(coef / spread, covariance / np.outer(spread, spread), here.value(), sets)
