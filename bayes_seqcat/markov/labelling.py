"""Giving exchangeable states the same labels in every draw, in a stable order."""

from dataclasses import replace
from itertools import islice, permutations

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayes_seqcat.arrays import Bools, Floats, Ints
from bayes_seqcat.markov.parameters import Layout, Parameters

FORBIDDEN = 1e12
MOST_ORDERS_TRIED = 5040


class Labeller:
    """Relabels the states of one model.

    Two states are exchangeable if swapping them breaks no constraint. The likelihood cannot tell
    such states apart; only a prior can, if they lean toward different patterns.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        n, generic = len(layout.states), layout.generic()
        self.exchangeable: Bools = np.eye(n, dtype=bool)
        for i, j in zip(*np.triu_indices(n, 1), strict=True):
            swap = np.arange(n)
            swap[[i, j]] = j, i
            self.exchangeable[[i, j], [j, i]] = layout.allows(generic.permuted(swap[None]))
        priors = np.hstack([layout.leaning, layout.mu.offset, layout.mu.scale])
        self._twins = self.exchangeable & (priors[:, None] == priors).all(axis=-1)

    def profiles(self, parameters: Parameters) -> Floats:
        """Describe each state's responses on comparable scales, shape (draw, state, feature)."""
        spread = np.array([4 * column.spread for column in self.layout.continuous])
        reported = parameters.probability[..., list(self.layout.outcomes.values())]
        features = [reported, parameters.mu / spread, parameters.sigma / spread]
        if regression := self.layout.regression:  # states may differ in their slopes alone
            slopes = parameters.slopes[..., regression.ends[1] :].transpose(0, 2, 1, 3)
            units = np.concatenate([np.full(parameters.probability.shape[-1], 8.0), 2 * spread])
            features.append((slopes / units).reshape(*slopes.shape[:2], -1))
        return np.concatenate(features, axis=-1)

    def standard(self, parameters: Parameters) -> Parameters:
        """Match one draw's states to the patterns they lean toward; sort the rest, lowest first."""
        layout, one = self.layout, parameters[0]
        misfit = -layout.leaning @ np.log(one.probability.T.clip(1e-3))
        distance = (one.mu - layout.mu.offset[:, None]) / np.fmax(layout.mu.scale, 1e-300)[:, None]
        misfit += 0.5 * (np.where(layout.mu.scale[:, None] > 0, distance, 0.0) ** 2).sum(axis=-1)
        order = linear_sum_assignment(np.where(self.exchangeable, misfit, FORBIDDEN))[1]
        level = self.profiles(parameters)[0, :, : len(layout.outcomes) + len(layout.continuous)]
        if any(column.kind > 2 for column in layout.columns):  # levels add up to 1, so weigh them
            level = level * np.arange(1, level.shape[1] + 1)
        for twins in np.unique(self._twins, axis=0):
            order[twins] = order[twins][np.argsort(level[order[twins]].sum(axis=1), kind="stable")]
        return parameters.permuted(order[None])

    def matching(self, parameters: Parameters, reference: Parameters) -> Ints:
        """Give each draw's order of states whose profiles come closest to the reference's."""
        own, target = self.profiles(parameters), self.profiles(reference)[0]
        # Squared distance, less a term that no order changes.
        distance = (own**2).sum(axis=-1)[:, None] - 2 * target @ own.transpose(0, 2, 1)
        cost = np.where(self.exchangeable, distance, FORBIDDEN)
        order = np.broadcast_to(np.arange(len(target)), own.shape[:2]).copy()
        for draw in np.flatnonzero((cost.argmin(axis=-1) != order).any(axis=-1)):
            order[draw] = linear_sum_assignment(cost[draw])[1]
        return order

    def aligned(self, parameters: Parameters, reference: Parameters) -> Parameters:
        """Relabel each draw to match the reference."""
        return parameters.permuted(self.matching(parameters, reference))

    def consistent(self, draws: Parameters, mode: Parameters) -> Ints:
        """Give the orders that align draws with each other, starting from the labels of a mode."""
        order = self.matching(draws, mode)
        for _ in range(10):
            order, previous = (
                self.matching(draws, self.standard(draws.permuted(order).mean())),
                order,
            )
            if (order == previous).all():
                break
        return order


def _effects(layout: Layout) -> set[str]:
    return {*layout.regression.readers, *layout.regression.persons} if layout.regression else set()


def nesting(smaller: Layout, larger: Layout) -> Parameters | None:
    """Give values of the smaller model as the larger one's states, or None if not nested."""
    if not _effects(smaller) <= _effects(larger):
        return None
    smaller, larger = (replace(layout, regression=None) for layout in (smaller, larger))
    generic, n = smaller.generic(), len(larger.states)
    same_names = set(smaller.states) == set(larger.states)
    first = [smaller.states.index(name) for name in larger.states] if same_names else range(n)
    for order in islice(permutations(first), MOST_ORDERS_TRIED):
        if larger.allows(permuted := generic.permuted(np.array([order]))):
            return permuted
    return None
