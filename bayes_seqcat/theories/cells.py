"""The 2 x 2 of previous and current trial type, and its contrasts on arrays of scores."""

import numpy as np

from bayes_seqcat.arrays import Floats, Ints

CELLS = ("TT", "TC", "CT", "CC")
SEQUENCE = "congruency_sequence_effect"
# Weights on those cells.
CONTRASTS = {
    SEQUENCE: (-1, 1, 1, -1),
    "current_effect": (-0.5, 0.5, -0.5, 0.5),
    "previous_effect": (-0.5, -0.5, 0.5, 0.5),
    "effect_after_congruent": (-1, 1, 0, 0),
    "effect_after_incongruent": (0, 0, -1, 1),
}


def group_means(values: Floats, group: Ints, groups: int) -> Floats:
    """Average the values of each group, with NaN for an empty one."""
    counts = np.bincount(group, minlength=groups)
    return np.bincount(group, values, groups) / np.where(counts, counts, np.nan)


def pooled(scores: Floats, level: Ints, weights: tuple[float, ...]) -> tuple[float, float]:
    """Give a contrast of the levels' means and its standard error, from arrays (network, trial).

    Trials are pooled, so a network that never meets a rare cell still counts in the others.
    A level of -1 leaves a trial out.
    """
    chosen = [(level == i, weight) for i, weight in enumerate(weights) if weight]
    sums = np.array([scores.sum(axis=1, where=rows, dtype=float) for rows, _ in chosen])
    counts = np.array([rows.sum(axis=1) for rows, _ in chosen])
    if not counts.any(axis=1).all():
        return np.nan, np.nan
    totals, signs = counts.sum(axis=1, keepdims=True), np.array([weight for _, weight in chosen])
    means = sums.sum(axis=1, keepdims=True) / totals
    influence, n = signs @ ((sums - means * counts) / totals), len(scores)
    se = np.sqrt(influence @ influence * n / (n - 1)) if n > 1 else np.nan
    return float(signs @ means[:, 0]), float(se)
