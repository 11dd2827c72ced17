"""The solvers for the SVM and for Cox's likelihood: arrays in, arrays out."""

from survkern.solver.loss import loss_at
from survkern.solver.pairs import concordances, count_pairs, event_times_outlived
from survkern.solver.problem import Curve, FoldPath, Levels, Line, Part, Problem, Solution

__all__ = [
    "Curve",
    "FoldPath",
    "Levels",
    "Line",
    "Part",
    "Problem",
    "Solution",
    "concordances",
    "count_pairs",
    "event_times_outlived",
    "loss_at",
]
