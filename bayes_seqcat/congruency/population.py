"""The population's parameters: their priors, and their place in the vector that is sampled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.accounts import PRIORS, Account, tied
from bayes_seqcat.congruency.design import Design
from bayes_seqcat.congruency.families import Family
from bayes_seqcat.inference.covariance import Covariance


@dataclass(frozen=True)
class Population:
    """A model's means, SDs across people, and correlations.

    A *point* is the means (extras, then coefficients), followed by a point of ``covariance``.
    Under an ``account``, it holds only the free means.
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
    def account(self) -> Account | None:
        """What ties the interaction to the learning effect, if anything does."""
        return Account(self.design, self.names) if self.design.model.account else None

    @cached_property
    def mean_prior(self) -> tuple[Floats, Floats]:
        """The centre and SD of each mean's normal prior."""
        extras, columns = self.family.extras, self.design.about.values()
        priors = [(e.centre, e.prior) for e in extras] + [(0.0, c.prior) for c in columns]
        if account := self.account:
            priors = [priors[i] for i in account.kept] + [PRIORS[p] for p in account.parameters]
        centres, sds = np.transpose(priors).copy()
        return centres, sds

    @cached_property
    def sd_prior(self) -> Floats:
        """The scale of the prior of each leading parameter's SD; 0 where everyone shares it."""
        shared = self.design.model.residual == "shared"
        extras = [0.0 if shared and e.name == "sigma" else e.person for e in self.family.extras]
        return np.array(extras + [self.design.about[name].person for name in self.design.personal])

    @cached_property
    def covariance(self) -> Covariance:
        """The covariance of the leading parameters."""
        block = range(self.extras, self.extras + self.design.correlated)
        return Covariance(self.sd_prior, [block], self.design.model.priors.correlation)

    @cached_property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of means, SDs and correlations."""
        return len(self.mean_prior[0]), *self.covariance.sizes

    @property
    def size(self) -> int:
        """The number of free parameters."""
        return sum(self.sizes)

    def split(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Give means (draw, parameter), factors (draw, varying, varying), and whatever follows."""
        mean, spread, rest = np.split(points, [self.sizes[0], self.size], axis=1)
        mean = tied(np, mean, *self.account.arrays) if self.account else mean
        return np.ascontiguousarray(mean), self.covariance.factors(spread), rest

    def start(self) -> Floats:
        """Give a point from which to climb."""
        return np.concatenate([self.mean_prior[0], self.covariance.start()])

    def starts(self) -> list[Floats]:
        """Give several such points where a threshold could lie between any two bins."""
        if not (self.account and "threshold" in self.account.parameters):
            return [self.start()]
        last = np.arange(self.size) == self.sizes[0] - 1
        return [self.start() + step * last for step in np.linspace(-1.5, 1.0, 6)]

    def prior(self, rng: np.random.Generator, draws: int) -> Floats:
        """Draw points from the prior."""
        return np.hstack(
            [
                rng.normal(*self.mean_prior, (draws, self.sizes[0])),
                self.covariance.prior(rng, draws),
            ]
        )
