"""Grouping the columns of a wide cohort for which no blocks were declared."""

import collections
import re

import numpy as np
import pandas as pd
from scipy.special import ndtri

from survkern.arrays import Flags, Floats
from survkern.cohort.covariates import Blocks
from survkern.cohort.encoding import encode_block
from survkern.cohort.outcome import Outcome
from survkern.cohort.schema import column_chunks
from survkern.errors import quoted, warn

NAME = "other columns"
NARROW = 100  # Up to this many number columns are never grouped.
MOST_ALONE = 20  # For each reason to stay out of the block.


def is_wide(columns: int, outcome: Outcome) -> bool:
    """Whether there are too many columns for each to have a term of its own."""
    return columns > min(max(NARROW, int(outcome.event.sum())), 1000)


def group_columns(
    frame: pd.DataFrame, outcome: Outcome, declared: Blocks, alone: list[object]
) -> Blocks:
    """The declared blocks and, if the other number columns are too many, one that holds them.

    A column stays out of it if it is unlike the rest, as age is among genes, or if
    its log-rank test is significant after Bonferroni's adjustment.
    """
    numeric = frame.columns[frame.dtypes.isin([d for d in set(frame.dtypes) if d.kind in "iufb"])]
    names = numeric.difference([*alone, *(n for block in declared.values() for n in block)], False)
    if not is_wide(len(names), outcome):
        return declared
    z, mean, sd, whole = _describe(encode_block(frame, frame.columns.get_indexer(names)), outcome)
    strong = np.abs(z) > -ndtri(0.025 / len(names))
    strong[np.argsort(-np.abs(z))[MOST_ALONE:]] = False
    signs = whole, ~whole, _far(mean), _far(np.log(sd + 1e-300)), _odd_names(names)
    apart = np.any([strong, *(sign for sign in signs if sign.sum() <= MOST_ALONE)], axis=0)
    warn(
        f"There are {len(names):,} number columns for {outcome.event.sum():,} events, so "
        f"{(~apart).sum():,} of them share one term, {NAME!r}. Those that have their own are "
        f"{quoted(names[apart], 10) or 'none'}. To choose for yourself, declare blocks (--block)."
    )
    return {**declared, NAME: names[~apart].tolist()}


def _describe(matrix: Floats, outcome: Outcome) -> tuple[Floats, Floats, Floats, Flags]:
    """Per column: the score test's z, the mean, the deviation, and whether it is whole numbers."""
    expected = outcome._replace(weight=None).expected_events()
    found = []
    for chunk in column_chunks(matrix):
        x = matrix[:, chunk]
        known = ~np.isnan(x)
        x = np.where(known, x, 0.0) if not known.all() else x
        mean = x.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        centred = (x - mean) * known
        sd = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(x))
        centred = centred.clip(-3 * sd, 3 * sd, out=centred)  # One outlier is no evidence.
        score = (outcome.event - expected) @ centred
        variance = expected @ np.square(centred, out=centred)
        z = score / np.sqrt(np.maximum(variance, outcome.event.sum() * sd**2 / 2) + 1e-300)
        found.append((z, mean, sd, (x[:100] % 1 == 0).all(axis=0)))
    z, mean, sd, whole = map(np.concatenate, zip(*found, strict=True))
    return z, mean, sd, whole


def _far(statistic: Floats) -> Flags:
    low, high = np.quantile(statistic, [0.05, 0.95])
    return np.asarray(np.abs(statistic - (low + high) / 2) > 2 * (high - low) + 1e-6)


def _odd_names(names: pd.Index) -> Flags:
    """The names outside the commonest pattern: g1, g2, ..., or symbols in capitals."""
    stems = [re.sub(r"\d+", "0", str(name)) for name in names]
    stem, count = collections.Counter(stems).most_common(1)[0]
    if len(stems) - count <= MOST_ALONE:
        return np.array(stems) != stem
    return np.array([text[:1].islower() for text in stems])
