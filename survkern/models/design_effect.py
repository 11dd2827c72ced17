"""How much less evidence clustered or sampled rows hold than their likelihood says."""

import numpy as np

from survkern.arrays import Rows
from survkern.solver.features import Features
from survkern.solver.partial_likelihood import Likelihood, needs_sandwich, pseudo_inverse


def design_effect(here: Likelihood, features: Features, group: Rows | None) -> float:
    """The mean ratio of robust to plain variance, ``tr(I^-1 B) / rank`` (Rao and Scott, 1981).

    Clusters never count for more than independent rows. Without them or sampling weights, it is 1.
    """
    if not features.size or not needs_sandwich(here.sets.weight, group):
        return 1.0
    information = here.information(features)
    inverse = pseudo_inverse(information)
    fillings = (here.score_covariance(features, each, here.sets.last) for each in (None, group))
    spread = max(float(np.vdot(inverse, filling)) for filling in fillings)
    return spread / max(float(np.vdot(inverse, information)), 1.0) or 1.0
