"""Finding the interactions that have strong evidence.

At the additive fit, a pair's product columns have a score ``U`` and, once the other terms
have been allowed for, an information ``V``. If their coefficients have the prior variance
``t``, the log of the Bayes factor for including them is

    U' (V + I / t)^-1 U / 2 - log det(I + t V) / 2

A pair is admitted when that factor passes ``e`` times the number of candidates.
"""

import itertools

import numpy as np

from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name
from survkern.cohort.grid import coarsened
from survkern.errors import quietly
from survkern.kernel_cox.problem import CoxProblem
from survkern.kernels import AdaptiveKernel
from survkern.kernels.base import Pairs
from survkern.kernels.terms import Pair

PRIOR_VARIANCE = 0.05  # Of the log hazard that a real interaction adds.
MOST_PAIRS = 5
MOST_VARIABLES = 25  # The most important ones are the candidates.
_MOST_LEVELS = 10


def strong_pairs(cohort: Cohort) -> Pairs:
    """The pairs, admitted one at a time, with the model refitted after each."""
    covariates = cohort.covariates
    usable = {
        v.name
        for v in cohort.predictors
        if v.kind != "block"
        and (v.kind != "nominal" or len(v.levels) <= _MOST_LEVELS)
        and coarsened(v, 4).varies
    }
    admitted: list[tuple[Name, Name]] = []
    candidates: dict[tuple[Name, Name], Pair] = {}
    while len(admitted) < MOST_PAIRS and len(usable) > 1:
        with quietly():
            problem = CoxProblem(AdaptiveKernel(), cohort, admitted, None)
        found = problem.solver.fit()
        if not admitted:
            ranked = sorted(problem.terms(found), key=lambda term: -term.spread)
            leading = [term.name for term in ranked if term.name in usable][:MOST_VARIABLES]
            names = itertools.combinations(sorted(leading, key=covariates.position.__getitem__), 2)
            candidates = {
                (a, b): Pair.of(covariates.variable(a), covariates.variable(b), curves=0.0)
                for a, b in names
            }
        here, features, prior = found.likelihood, problem.solver.features, problem.solver.prior
        expected, residuals = here.expected() / found.temper, here.residuals() / found.temper
        evidence = {}
        for names_of_pair, pair in candidates.items():
            if names_of_pair not in admitted:
                z = pair.features(covariates)
                z -= expected @ z / expected.sum()
                weighted = z * expected[:, None]
                cross = prior.project(
                    np.column_stack([features.total(w.copy()) for w in weighted.T])
                )
                information = z.T @ weighted - (half := found.whitening @ cross).T @ half
                sizes, vectors = np.linalg.eigh(information)
                sizes, score = np.maximum(sizes, 0), residuals @ z @ vectors
                fit = score**2 / (sizes + 1 / PRIOR_VARIANCE) - np.log1p(PRIOR_VARIANCE * sizes)
                evidence[names_of_pair] = fit.sum() / 2
        best = max(evidence, key=evidence.__getitem__, default=None)
        if best is None or evidence[best] < 1 + np.log(len(candidates)):
            break
        admitted.append(best)
    return admitted
