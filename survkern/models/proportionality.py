"""The score test of proportional hazards (Grambsch and Therneau, 1994), as in R's ``cox.zph``.

A term's columns ``x`` gain the partners ``g(t) x``, with ``g`` one minus the Kaplan-Meier
estimate. If ``U`` and ``I`` are the score and the information of ``(x, g x)``, the test is

    u' V^-1 u,   u = U_g - I_gx I_xx^-1 U_x,   V = I_gg - I_gx I_xx^-1 I_xg

over that term's partners. A curve or a block has one column: its fitted effect.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from survkern.arrays import Floats
from survkern.cohort.covariates import Covariates
from survkern.cohort.outcome import Outcome
from survkern.models.design_effect import design_effect
from survkern.models.terms import Effect, Term
from survkern.solver.features import Features
from survkern.solver.partial_likelihood import Likelihood, pseudo_inverse
from survkern.solver.risk_sets import RiskSets


def score_test(
    terms: Sequence[Term], slope: float, patients: Covariates, outcome: Outcome, robust: bool
) -> pd.DataFrame:
    """A row per term and one for them all, with ``chisq``, ``df`` and ``p``.

    With ``robust``, each statistic is divided by the design effect of clusters and weights.
    """
    effects = [term.contribution(patients) for term in terms]
    parts = {t.name: _columns(t, x, patients) for t, x in zip(terms, effects, strict=True)}
    matrix = np.hstack([np.empty((outcome.rows, 0)), *parts.values()])
    features = Features.of((matrix - matrix.mean(axis=0)) / matrix.std(axis=0))
    sets = outcome.risk_sets()
    here = Likelihood.at(sets, slope * sum(effects, np.zeros(outcome.rows)))
    g = _kaplan_meier_before(outcome, sets.time)
    by_term, at_event = g[sets.set_of], np.append(g, 0.0)[sets.last] * sets.event
    expected = here.ratio * sets.exposure(by_term * here.steps())
    score = features.total(sets.weight * at_event - expected)
    plain, cross, partners = (here.information(features, by_term**power) for power in range(3))
    regression = cross @ pseudo_inverse(plain)
    score -= regression @ features.total(here.residuals())
    variance = partners - regression @ cross
    if robust:
        variance *= design_effect(here, features, outcome.group)
    stops = np.cumsum([part.shape[1] for part in parts.values()])
    spans = {
        n: slice(stop - x.shape[1], stop) for (n, x), stop in zip(parts.items(), stops, strict=True)
    }
    rows = {}
    for name, span in (spans | {"GLOBAL": slice(0, len(score))}).items():
        if span.stop > span.start:
            inverse = pseudo_inverse(variance[span, span])
            freedom = max(round(np.trace(inverse @ variance[span, span])), 1)
            statistic = score[span] @ inverse @ score[span]
            rows[name] = statistic, freedom, chdtrc(freedom, max(statistic, 0))
    return pd.DataFrame.from_dict(rows, "index", columns=["chisq", "df", "p"])


def _columns(term: Term, effect: Floats, patients: Covariates) -> Floats:
    if isinstance(term, Effect) and term.basis.shape == "levels":
        variable = patients.variable(term.name)
        codes = np.nan_to_num(patients[term.name], nan=variable.fill)
        return 1.0 * (codes[:, None] == np.intersect1d(codes, term.knots[1:])[1:])
    return effect[:, None] if np.ptp(effect) > 0 else np.empty((len(effect), 0))


def _kaplan_meier_before(outcome: Outcome, times: Floats) -> Floats:
    """One minus the estimate just before each time, with no weights and no strata, as in R."""
    sets = RiskSets.of(outcome.time, outcome.event, outcome.entry)
    # The product of 1 - 1 / (n - k) over Efron's terms is 1 - d / n.
    survival = np.append(1.0, np.cumprod(1 - 1 / sets.totals(sets.weight)))
    return 1 - survival[sets.time[sets.set_of].searchsorted(times)]
