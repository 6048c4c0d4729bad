"""A model's parameters, and their relation to the unconstrained vector that is sampled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.markov.coding import Column
from bayes_seqcat.markov.regression import Regression
from bayes_seqcat.markov.sticks import Sticks


@dataclass(frozen=True)
class Parameters:
    """Parameter values. Each array has a leading axis of draws, until it is indexed with a number.

    Attributes
    ----------
    initial : (draw, state)
    transition : (draw, state, state)
    probability : (draw, state, level)
        The levels of all discrete columns, side by side.
    mu, sigma : (draw, state, continuous column)
    slopes : (draw, term, state, slot), people : (draw, value)
        Covariate and person effects, as in ``Regression``. The others are then the baseline.
    """

    initial: Floats
    transition: Floats
    probability: Floats
    mu: Floats
    sigma: Floats
    slopes: Any = None
    people: Any = None

    def arrays(self) -> list[Floats]:
        """List the arrays that the model has."""
        return [array for array in vars(self).values() if array is not None]

    def __len__(self) -> int:
        return len(self.initial)

    def __getitem__(self, draws: Any) -> Self:
        return type(self)(*(np.ascontiguousarray(array[draws]) for array in self.arrays()))

    def mean(self) -> Self:
        """Average over the draws, keeping that axis."""
        return type(self)(*(array.mean(axis=0, keepdims=True) for array in self.arrays()))

    def permuted(self, order: Ints) -> Self:
        """Relabel the states: in draw d, the new state k is the old ``order[d, k]``."""
        draw, slopes = np.arange(len(self))[:, None], self.slopes
        initial, transition, *emission = (array[draw, order] for array in self.arrays()[:5])
        if slopes is not None:
            slopes, moves = (
                np.take_along_axis(slopes, order[:, None, :, None], 2),
                slice(1, 1 + order.shape[1]),
            )
            slopes[..., moves] = np.take_along_axis(slopes[..., moves], order[:, None, None], 3)
        transition = np.take_along_axis(transition, order[:, None], axis=2)
        return type(self)(
            initial, transition, emission[0], emission[1], emission[2], slopes, self.people
        )


@dataclass(frozen=True)
class Scaled:
    """Values ``offset + scale * deviate[source]`` from standard normals. A scale of 0 fixes one."""

    offset: Floats
    scale: Floats
    source: Ints

    def values(self, deviates: Floats) -> Floats:
        """Give the values for each row of deviates."""
        return self.offset + self.scale * deviates[:, self.source]

    def invert(self, values: Floats, deviates: Floats) -> None:
        """Write the deviates behind the values into ``deviates``."""
        free = self.scale > 0
        deviates[:, self.source[free]] = (values - self.offset)[:, free] / self.scale[free]


@dataclass(frozen=True)
class Layout:
    """Which parameters of one model are free, tied or fixed, and their priors.

    A *point* is the logits of the sticks' shares followed by the deviates, and then by what the
    ``regression`` adds.

    Attributes
    ----------
    initial, transition, probability
        The cell of the sticks that gives each of these probabilities.
    errors
        For each state that follows a pattern, the cell that gives its error rate.
    mu, log_sigma, floor
        ``sigma`` is ``floor + exp(log_sigma)``, so that no state can collapse on one value.
    leaning : (state, level)
        Dirichlet parameters of the free responses.
    """

    states: list[str]
    columns: list[Column]
    moves: bool
    sticks: Sticks
    initial: Ints
    transition: Ints
    probability: Ints
    errors: dict[str, int]
    mu: Scaled
    log_sigma: Scaled
    floor: Floats
    leaning: Floats
    regression: Regression | None = None

    @cached_property
    def sizes(self) -> tuple[int, int]:
        """The numbers of shares and of deviates."""
        return len(self.sticks.beta[0]), int(
            (self.mu.scale > 0).sum() + (self.log_sigma.scale > 0).sum()
        )

    @property
    def size(self) -> int:
        """The number of free parameters."""
        return sum(self.sizes) + (sum(self.regression.sizes) if self.regression else 0)

    @property
    def person_effects(self) -> int:
        """The number of effects that each person has."""
        return len(self.regression.persons) if self.regression else 0

    @cached_property
    def continuous(self) -> list[Column]:
        """The columns that have a ``mu`` and a ``sigma``."""
        return [column for column in self.columns if not column.levels]

    @cached_property
    def outcomes(self) -> dict[str, int]:
        """The levels to report, by label: one for a binary column, all for any other."""
        labels, first = {}, 0
        for column in self.columns:
            for i, level in enumerate(column.levels):
                if column.kind > 2 or i == 1:
                    labels[column.name if column.kind == 2 else f"{column.name} = {level}"] = (
                        first + i
                    )
            first += len(column.levels)
        return labels

    def parameters(self, points: Floats) -> Parameters:
        """Give the parameters at each point, shape (draw, size)."""
        cells = self.sticks.cells(expit(points[:, : self.sizes[0]]))
        # The extra zero is what a fixed value reads when there are no deviates.
        deviates = np.pad(points[:, self.sizes[0] : sum(self.sizes)], [(0, 0), (0, 1)])
        baseline = Parameters(
            cells[:, self.initial],
            cells[:, self.transition],
            cells[:, self.probability],
            self.mu.values(deviates),
            self.floor + np.exp(self.log_sigma.values(deviates)),
        )
        if self.regression is None:
            return baseline
        coefficients, people = np.split(
            points[:, sum(self.sizes) :], self.regression.sizes[:1], axis=1
        )
        return replace(
            baseline,
            slopes=self.regression.slopes(coefficients),
            people=self.regression.with_positive_sds(people),
        )

    def cells(self, parameters: Parameters) -> Floats:
        """Lay all probabilities side by side, shape (draw, cell)."""
        return np.hstack([array.reshape(len(parameters), -1) for array in parameters.arrays()[:3]])

    def points(self, parameters: Parameters) -> Floats:
        """Invert ``parameters``. Values that break a constraint give a nearby valid point."""
        shares = self.sticks.shares(self.cells(parameters)).clip(1e-15, 1 - 1e-15)
        deviates = np.empty((len(parameters), self.sizes[1]))
        self.mu.invert(parameters.mu, deviates)
        self.log_sigma.invert(np.log(np.fmax(parameters.sigma - self.floor, 1e-300)), deviates)
        effects = []
        if self.regression and parameters.slopes is not None:
            effects = [self.regression.coefficients(parameters.slopes), parameters.people]
        return np.hstack([logit(shares), deviates, *effects])

    def allows(self, parameters: Parameters) -> bool:
        """Tell whether the parameters meet all of this model's constraints."""
        nearest = self.parameters(self.points(parameters))
        pairs = zip(parameters.arrays(), nearest.arrays(), strict=True)
        return all(np.allclose(a, b, rtol=1e-7, atol=1e-9) for a, b in pairs)

    def prior(self, rng: np.random.Generator, draws: int) -> Parameters:
        """Draw from the prior."""
        shares = rng.beta(*self.sticks.beta, size=(draws, self.sizes[0]))
        parts = [logit(shares), rng.normal(size=(draws, self.sizes[1]))]
        if self.regression:
            parts += [
                rng.normal(size=(draws, self.regression.sizes[0])),
                self.regression.covariance.prior(rng, draws),
            ]
        return self.parameters(np.hstack(parts))

    def generic(self) -> Parameters:
        """Give one set of values that meets no constraint except the model's own."""
        return self.parameters(np.random.default_rng(0).uniform(-1, 1, (1, self.size)))
