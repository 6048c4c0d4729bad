"""The search for a latent Markov model's modes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, override

import numpy as np

from bayes_seqcat.arrays import Bools, Floats
from bayes_seqcat.inference.density import Density
from bayes_seqcat.inference.search import Mode, search
from bayes_seqcat.inference.spec import Sampling
from bayes_seqcat.markov.emissions import Patterns
from bayes_seqcat.markov.labelling import Labeller
from bayes_seqcat.markov.parameters import Layout, Parameters

CLOSE_IN_HEIGHT = 4.0
DISTINCT_PROFILE = 0.15


@dataclass(frozen=True)
class Modes:
    """What the search found.

    Attributes
    ----------
    found
        The distinct modes, by falling likelihood.
    sampled
        The mode with the highest posterior density, where the chains start.
    maximum
        The mode with the highest likelihood in which no state has collapsed, if any.
    rival
        The best mode that is close to the sampled one in height, but not in its states.
    """

    found: list[Mode]
    starts: int
    sampled: int
    maximum: int | None
    rival: int | None

    @property
    def start(self) -> Floats:
        """The point around which chains start."""
        return self.found[self.sampled].posterior.point


@dataclass(frozen=True)
class _Penalised(Density):
    """For searching with person effects: their spread is ``held``, and their prior counts in full.

    The joint density has no useful mode otherwise. The true maximum is found after sampling.
    """

    held: slice

    @override
    def weighted(self, prior: float = 1.0) -> Callable[[Floats], tuple[Any, Floats]]:
        function, first = super().weighted(prior), self.held.stop

        def penalised(x: Floats) -> tuple[Any, Floats]:
            value, gradient = function(x)
            gradient[self.held] = 0.0
            gradient[first:] -= (1 - prior) * x[first:]
            return value - (1 - prior) * (x[first:] @ x[first:]) / 2, gradient

        return penalised


def collapsed(layout: Layout, parameters: Parameters) -> Bools:
    """Mark the SDs that have shrunk onto their floor, shape (draw, state, continuous column)."""
    return parameters.sigma < 2 * layout.floor


def find_modes(
    density: Density, labeller: Labeller, patterns: Patterns, sampling: Sampling
) -> Modes:
    """Search from random starts, and sort out what was found."""
    layout, rng = labeller.layout, np.random.default_rng([sampling.seed, 1])

    def relabel(point: Floats) -> Floats:
        return layout.points(labeller.standard(layout.parameters(point[None])))[0]

    def alike(*points: Floats) -> bool:
        pair = layout.parameters(np.array(points))
        profiles = labeller.profiles(labeller.aligned(pair, pair[[0]]))
        return bool(np.ptp(profiles, axis=0).max() <= DISTINCT_PROFILE)

    def random_start() -> Floats:
        point = _random_start(layout, patterns, rng)
        if regression := layout.regression:
            sds = np.concatenate([regression.covariance.scales / 2, np.zeros(regression.sizes[2])])
            point = np.concatenate([point, rng.normal(0, 0.2, regression.sizes[0]), sds])
        return np.pad(point, (0, density.size - len(point)))

    if layout.regression and layout.person_effects:
        held = slice(layout.size - sum(layout.regression.covariance.sizes), layout.size)
        density = _Penalised(density.function, density.data, density.size, held)
    found, starts = search(density, random_start, relabel, alike, sampling.starts)
    likelihood = np.array([mode.likelihood.height for mode in found])
    posterior = np.array([mode.posterior.height for mode in found])
    maxima = layout.parameters(np.array([mode.likelihood.point for mode in found]))
    proper = ~collapsed(layout, maxima).any(axis=(1, 2))
    sampled = int(posterior.argmax())

    start = found[sampled].posterior.point
    distinct = np.array([not alike(start, mode.posterior.point) for mode in found])
    close = proper & (likelihood > likelihood[sampled] - CLOSE_IN_HEIGHT)
    close |= posterior > posterior[sampled] - CLOSE_IN_HEIGHT
    return Modes(found, starts, sampled, _first(proper), _first(distinct & close))


def _first(marked: Bools) -> int | None:
    return int(marked.argmax()) if marked.any() else None


def _random_start(layout: Layout, patterns: Patterns, rng: np.random.Generator) -> Floats:
    """Start each state between a draw from its prior and the responses of a random occasion."""
    n = len(layout.states)
    chosen = patterns.of_row[rng.integers(len(patterns.of_row), size=n)]
    weights = rng.gamma(layout.leaning + rng.uniform(0, 2) * patterns.counts.T[chosen]) + 0.1
    ends = np.cumsum([len(column.levels) for column in layout.columns])
    probability = np.hstack(
        [w / w.sum(axis=1, keepdims=True) for w in np.split(weights, ends, axis=1)]
    )
    centre = np.array([column.centre for column in layout.continuous])
    spread = np.array([column.spread for column in layout.continuous])
    mu = np.where(patterns.present.T[chosen] > 0, patterns.values.T[chosen], centre)
    start = Parameters(
        rng.dirichlet(np.full(n, 5.0)),
        rng.dirichlet(np.full(n, 2.0), size=n) * (moving := rng.uniform(0.1, 1))
        + (1 - moving) * np.eye(n),
        probability,
        mu + 0.1 * spread * rng.normal(size=mu.shape),
        spread * rng.uniform(0.3, 1, size=mu.shape),
    )
    return layout.points(start[None])[0].clip(
        np.repeat([-3, -np.inf], layout.sizes), np.repeat([3, np.inf], layout.sizes)
    )
