"""The covariance of person effects: half-normal SDs, and LKJ correlations within blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor import shared
from scipy.special import expit, logit

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.inference.ops import product


def _cholesky_factor(
    xp: Any, sd: Any, partial: Any, sd_at: Any, partial_at: Any, identity: Any, before: Any
) -> Any:
    """Build the factor in NumPy or PyTensor, as ``xp`` says.

    Each row of the correlations' factor is a stick of squared length 1, of which every partial
    correlation takes its share. ``sd`` and ``partial`` end in a zero, for the fixed entries.
    """
    shares = partial[..., partial_at]
    left = xp.exp(0.5 * product(xp.log1p(-(shares**2)), before))
    return sd[..., sd_at][..., None] * (shares + identity) * left


@dataclass(frozen=True)
class Covariance:
    """A *point* is the SDs, then the logits of the partial correlations mapped to (0, 1).

    An SD has a sign, which nothing depends on: zero is then an ordinary value that chains pass
    through, and not the neck of a funnel.

    Attributes
    ----------
    scales : (effect,)
        The scale of each SD's prior, or 0 for a parameter that everyone shares.
    blocks
        The effects that are correlated with each other.
    """

    scales: Floats
    blocks: Sequence[range]
    concentration: float

    @cached_property
    def _pairs(self) -> Ints:
        """Each correlation's row and column, and how many of its block follow that column."""
        pairs = [
            (i, j, block.stop - 1 - j)
            for block in self.blocks
            for i in block
            for j in block
            if j < i
        ]
        return np.array(pairs, dtype=np.int64).reshape(-1, 3).T

    @property
    def pairs(self) -> tuple[Ints, Ints]:
        """The row and column of each correlation."""
        return self._pairs[0], self._pairs[1]

    @cached_property
    def sizes(self) -> tuple[int, int]:
        """The numbers of SDs and of correlations."""
        return int((self.scales > 0).sum()), self._pairs.shape[1]

    @property
    def _shape(self) -> Floats:
        """The symmetric Beta priors of the partial correlations that make an LKJ prior."""
        return self.concentration + (self._pairs[2] - 1) / 2

    @cached_property
    def _structure(self) -> tuple[Ints, Ints, Floats, Floats]:
        n, free = len(self.scales), self.scales > 0
        partial_at = np.full((n, n), self.sizes[1])
        partial_at[self.pairs] = np.arange(self.sizes[1])
        return (
            np.where(free, np.cumsum(free) - 1, self.sizes[0]),
            partial_at,
            np.eye(n),
            np.triu(np.ones((n, n)), 1),
        )

    def add_to_model(self) -> Any:
        """Add the priors to the current PyMC model, and give the Cholesky factor."""
        sd = pm.Normal("signed_sd", 0.0, shared(self.scales[self.scales > 0]))
        partial = 2 * pm.Beta("partial_correlation", shared(self._shape), shared(self._shape)) - 1
        sd, partial = (pt.concatenate([values, [0.0]]) for values in (sd, partial))
        return _cholesky_factor(pt, sd, partial, *map(shared, self._structure))

    def factors(self, points: Floats) -> Floats:
        """Give the Cholesky factor at each point, shape (draw, effect, effect)."""
        zero, (n_sds, n_pairs) = np.zeros((len(points), 1)), self.sizes
        partial = (2 * expit(points[:, n_sds : n_sds + n_pairs]) - 1).clip(-1 + 1e-15, 1 - 1e-15)
        sd, partial = np.hstack([points[:, :n_sds], zero]), np.hstack([partial, zero])
        return np.ascontiguousarray(_cholesky_factor(np, sd, partial, *self._structure))

    def reported(self, factors: Floats) -> tuple[Floats, Floats]:
        """Give every effect's SD, and the correlation of each pair."""
        covariance, (rows, columns) = factors @ factors.transpose(0, 2, 1), self.pairs
        sd = np.sqrt(np.einsum("dii->di", covariance))
        return sd, covariance[:, rows, columns] / np.fmax(sd[:, rows] * sd[:, columns], 1e-300)

    def start(self) -> Floats:
        """Give a point from which to climb."""
        return np.concatenate([self.scales[self.scales > 0] / 3, np.zeros(self.sizes[1])])

    def prior(self, rng: np.random.Generator, draws: int) -> Floats:
        """Draw points from the prior."""
        sd = rng.normal(0, self.scales[self.scales > 0], (draws, self.sizes[0]))
        return np.hstack([sd, logit(rng.beta(self._shape, self._shape, (draws, self.sizes[1])))])
