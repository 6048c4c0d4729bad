"""Coordinates for person effects that suit people with little data and with much.

A model writes each effect as its SD times a standard normal. Where a person's data pin the effect
down, that normal has to follow every move of the SD and of the population, and chains crawl. So
the sampler works on each normal's distance from its conditional mean, in conditional SDs, both
taken from a quadratic approximation at the mode. This only changes coordinates: the posterior is
the same however poor the approximation is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, override

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.inference.density import Density
from bayes_seqcat.inference.kernels import kernel

STEP = 1e-5


@kernel
def _to_model(x: Floats, sd_at: Ints, curvature: Floats, coupling: Floats) -> Floats:
    """The likelihood's slope in an effect e is about ``coupling @ (1, x) - curvature * e``."""
    point, first = x.copy(), len(x) - len(sd_at)
    for i in range(len(sd_at)):
        pull, sd = coupling[i, 0], x[sd_at[i]]
        for k in range(coupling.shape[1] - 1):
            pull += coupling[i, k + 1] * x[k]
        variance = 1.0 / (1.0 + sd * sd * curvature[i])
        point[first + i] = sd * pull * variance + np.sqrt(variance) * x[first + i]
    return point


@kernel
def _from_model(
    gradient: Floats, point: Floats, x: Floats, sd_at: Ints, curvature: Floats, coupling: Floats
) -> float:
    """Carry the gradient back in place, and give the log Jacobian."""
    log_jacobian, first = 0.0, len(x) - len(sd_at)
    for i in range(len(sd_at)):
        sd, slope, pull = x[sd_at[i]], gradient[first + i], coupling[i, 0]
        variance = 1.0 / (1.0 + sd * sd * curvature[i])
        for k in range(coupling.shape[1] - 1):
            pull += coupling[i, k + 1] * x[k]
            gradient[k] += slope * sd * variance * coupling[i, k + 1]
        narrowing, root = sd * curvature[i] * variance, np.sqrt(variance)
        moved = pull * variance - narrowing * (2.0 * point[first + i] - root * x[first + i])
        gradient[sd_at[i]] += slope * moved - narrowing
        gradient[first + i] = slope * root
        log_jacobian += np.log(root)
    return log_jacobian


@dataclass(frozen=True)
class Centred(Density):
    """A density whose last parameters are standardised person effects, in the new coordinates."""

    approximation: tuple[Ints, Floats, Floats]

    @override
    def weighted(self, prior: float = 1.0) -> Callable[[Floats], tuple[Any, Floats]]:
        function, approximation = super().weighted(prior), self.approximation

        def centred(x: Floats) -> tuple[Any, Floats]:
            point = _to_model(x, *approximation)
            value, gradient = function(point)
            return value + _from_model(gradient, point, x, *approximation), gradient

        return centred

    @override
    def points(self, sampled: Floats) -> Floats:
        flat = np.ascontiguousarray(sampled.reshape(-1, self.size))
        return np.reshape([_to_model(x, *self.approximation) for x in flat], sampled.shape)


def centre(density: Density, mode: Floats, sds: range, first: int) -> tuple[Density, Floats]:
    """Give the density in the new coordinates, and a start.

    From ``first`` on, a point holds each person's effects, one for each of the ``sds``.
    """
    likelihood, index = density.weighted(prior=0.0), np.arange(density.size)
    sd_at = np.resize(sds, density.size - first)
    sd, slope = mode[sd_at], likelihood(mode)[1][first:]

    def change(moved: Any) -> Floats:
        return np.asarray((likelihood(mode + STEP * moved)[1][first:] - slope) / (STEP * sd))

    # People are independent given the population, so one step serves them all.
    own = [change(np.pad(sd_at == j, (first, 0))) * (sd_at == j) for j in sds]
    curvature = np.fmax(-np.sum(own, axis=0) / sd, 0.0)
    coupling = np.reshape([change(index == k) for k in range(sds.start)], (-1, len(sd))).T
    at_zero = slope / sd + curvature * sd * mode[first:] - coupling @ mode[: sds.start]
    approximation = sd_at, curvature, np.ascontiguousarray(np.column_stack([at_zero, coupling]))
    start = np.where(index < first, mode, 0.0)
    return Centred(density.function, density.data, density.size, approximation), start
