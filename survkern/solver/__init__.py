"""The exact solver for additive survival SVMs: arrays in, arrays out."""

from survkern.solver.loss import loss_at
from survkern.solver.pairs import concordances, count_pairs, event_times_outlived
from survkern.solver.problem import Curve, Levels, Line, Problem, Solution, Term

__all__ = [
    "Curve",
    "Levels",
    "Line",
    "Problem",
    "Solution",
    "Term",
    "concordances",
    "count_pairs",
    "event_times_outlived",
    "loss_at",
]
