"""Finding the interactions, and the single columns of a block, that have strong evidence.

At a fit, further columns have a score ``U`` and, once the fitted terms have been allowed
for, an information ``V``. If their coefficients have the prior variance ``t``, the log of
the Bayes factor for including them is

    U' (V + I / t)^-1 U / 2 - log det(I + t V) / 2

A candidate is admitted when that factor passes ``e`` times the number of candidates.
"""

import itertools

import numpy as np

from survkern.arrays import Floats
from survkern.cohort.cohort import Cohort
from survkern.cohort.columns import Name
from survkern.cohort.grid import coarsened
from survkern.errors import quietly
from survkern.kernel_cox.problem import CoxProblem
from survkern.kernels import AdaptiveKernel
from survkern.kernels.base import Pairs
from survkern.kernels.terms import Block, Pair
from survkern.solver.marginal_likelihood import Posterior

PRIOR_VARIANCE = 0.05  # Of the log hazard that a real interaction or column adds.
MOST_ROUNDS = 4
_COLUMNS_TRIED = 10
MOST_PAIRS = 5
MOST_VARIABLES = 25  # The most important ones are the candidates.
_MOST_LEVELS = 10


def _log_bayes_factor(problem: CoxProblem, found: Posterior, columns: Floats) -> float:
    features, prior, residuals = problem.solver.features, problem.solver.prior, found.residuals
    z = columns - found.expected @ columns / found.expected.sum()
    weighted = z * found.expected[:, None]
    cross = prior.project(np.column_stack([features.total(w.copy()) for w in weighted.T]))
    explained = found.whitening @ cross
    sizes, vectors = np.linalg.eigh(z.T @ weighted - explained.T @ explained)
    sizes, score = np.maximum(sizes, 0), residuals @ z @ vectors
    fit = score**2 / (sizes + 1 / PRIOR_VARIANCE) - np.log1p(PRIOR_VARIANCE * sizes)
    return float(fit.sum() / 2)


def with_strong_columns(problem: CoxProblem, found: Posterior) -> Posterior:
    """The fit again, for as long as any block has columns that its one variance does not suit.

    One variance for all suits many small effects, and would drown a few large ones.
    """
    blocks = {k: t for k, t in enumerate(problem.kernel.terms_) if isinstance(t, Block)}
    for _ in range(MOST_ROUNDS):
        admitted = False
        for k, block in blocks.items():
            scores = np.abs(block.correlate(problem.covariates, found.residuals))
            leading = np.argsort(-scores, stable=True)[:_COLUMNS_TRIED]
            columns = block.columns(problem.covariates, leading).T
            evidence = np.array([_log_bayes_factor(problem, found, z[:, None]) for z in columns])
            if len(chosen := leading[evidence > 1 + np.log(len(scores))]):
                problem.single_out(k, block, chosen)
                found, admitted = problem.solver.fit(), True
        if not admitted:
            break
    return found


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
        evidence = {
            names: _log_bayes_factor(problem, found, pair.features(covariates))
            for names, pair in candidates.items()
            if names not in admitted
        }
        best = max(evidence, key=evidence.__getitem__, default=None)
        if best is None or evidence[best] < 1 + np.log(len(candidates)):
            break
        admitted.append(best)
    return admitted
