"""The population's parameters: their priors, and their place in the vector that is sampled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, logit

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.congruency.design import Design
from bayes_seqcat.congruency.families import Family


def cholesky_factor(
    xp: Any, sd: Any, partial: Any, sd_at: Any, partial_at: Any, identity: Any, before: Any
) -> Any:
    """Build the factor of the person effects' covariance, in NumPy or PyTensor as ``xp`` says.

    Each row of the correlations' factor is a stick of squared length 1, of which every partial
    correlation takes its share. ``sd`` and ``partial`` end in a zero, for the fixed entries.
    """
    shares = partial[..., partial_at]
    left = xp.exp(0.5 * xp.log1p(-(shares**2)) @ before)
    return sd[..., sd_at][..., None] * (shares + identity) * left


@dataclass(frozen=True)
class Population:
    """A model's means, SDs across people, and correlations.

    A *point* is the means (extras, then coefficients), the SDs, and the logits of the partial
    correlations mapped to (0, 1). An SD has a sign, which nothing depends on: zero is then an
    ordinary value that chains pass through, and not the neck of a funnel.
    """

    family: Family
    design: Design

    @cached_property
    def names(self) -> list[str]:
        """The name of each of a person's parameters."""
        return [f"log {extra.name}" for extra in self.family.extras] + self.design.names

    @cached_property
    def extras(self) -> int:
        """How many parameters come before the coefficients."""
        return len(self.family.extras)

    @cached_property
    def mean_prior(self) -> tuple[Floats, Floats]:
        """The centre and SD of each mean's normal prior."""
        extras, columns = self.family.extras, self.design.about.values()
        centre = [extra.centre for extra in extras] + [0.0] * len(columns)
        return np.array(centre), np.array([e.prior for e in extras] + [c.prior for c in columns])

    @cached_property
    def sd_prior(self) -> Floats:
        """The scale of the prior of each leading parameter's SD; 0 where everyone shares it."""
        shared = self.design.model.residual == "shared"
        extras = [0.0 if shared and e.name == "sigma" else e.person for e in self.family.extras]
        return np.array(extras + [self.design.about[name].person for name in self.design.personal])

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The row and column of each correlation."""
        rows, columns = np.tril_indices(self.design.correlated, -1)
        return rows + self.extras, columns + self.extras

    @property
    def partial_prior(self) -> Floats:
        """The symmetric Beta priors of the partial correlations that make an LKJ prior."""
        depth = self.pairs[1] - self.extras
        return self.design.model.priors.correlation + (self.design.correlated - 2 - depth) / 2

    @cached_property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of means, SDs and correlations."""
        return len(self.names), int((self.sd_prior > 0).sum()), len(self.pairs[0])

    @property
    def size(self) -> int:
        """The number of free parameters."""
        return sum(self.sizes)

    @cached_property
    def structure(self) -> tuple[Ints, Ints, Floats, Floats]:
        """The data arguments of ``cholesky_factor``."""
        n, free = len(self.sd_prior), self.sd_prior > 0
        partial_at = np.full((n, n), self.sizes[2])
        partial_at[self.pairs] = np.arange(self.sizes[2])
        return (
            np.where(free, np.cumsum(free) - 1, self.sizes[1]),
            partial_at,
            np.eye(n),
            np.triu(np.ones((n, n)), 1),
        )

    def split(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Give means (draw, parameter), factors (draw, varying, varying), and whatever follows."""
        mean, sd, partial, rest = np.split(points, np.cumsum(self.sizes), axis=1)
        partial = (2 * expit(partial) - 1).clip(-1 + 1e-15, 1 - 1e-15)
        sd, partial = (np.pad(values, [(0, 0), (0, 1)]) for values in (sd, partial))
        factor = cholesky_factor(np, sd, partial, *self.structure)
        return np.ascontiguousarray(mean), np.ascontiguousarray(factor), rest

    def start(self) -> Floats:
        """Give a point from which to climb."""
        return np.concatenate(
            [self.mean_prior[0], self.sd_prior[self.sd_prior > 0] / 3, np.zeros(self.sizes[2])]
        )

    def prior(self, rng: np.random.Generator, draws: int) -> Floats:
        """Draw points from the prior."""
        mean = rng.normal(*self.mean_prior, (draws, self.sizes[0]))
        sd = rng.normal(0, self.sd_prior[self.sd_prior > 0], (draws, self.sizes[1]))
        partial = rng.beta(self.partial_prior, self.partial_prior, (draws, self.sizes[2]))
        return np.hstack([mean, sd, logit(partial)])
