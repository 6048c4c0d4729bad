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
from bayes_seqcat.inference.kernels import kernel, log

STEP = 1e-5


@kernel
def _pulls(x: Floats, coupling: Floats) -> Floats:
    """The likelihood's slope in an effect e is about ``(1, x) @ coupling - curvature * e``."""
    pull = coupling[0].copy()
    for k in range(len(coupling) - 1):
        value = x[k]
        for i in range(len(pull)):
            pull[i] += coupling[k + 1, i] * value
    return pull


@kernel
def _to_model(x: Floats, sd_at: Ints, curvature: Floats, coupling: Floats) -> Floats:
    point, pull, first = x.copy(), _pulls(x, coupling), len(x) - len(sd_at)
    for i in range(len(sd_at)):
        sd = x[sd_at[i]]
        variance = 1.0 / (1.0 + sd * sd * curvature[i])
        point[first + i] = sd * pull[i] * variance + np.sqrt(variance) * x[first + i]
    return point


@kernel
def _from_model(
    gradient: Floats, point: Floats, x: Floats, sd_at: Ints, curvature: Floats, coupling: Floats
) -> float:
    """Carry the gradient back in place, and give the log Jacobian."""
    pull, first = _pulls(x, coupling), len(x) - len(sd_at)
    d_pull, root, log_jacobian = np.empty(len(pull)), np.empty(len(pull)), 0.0
    for i in range(len(sd_at)):
        sd, slope = x[sd_at[i]], gradient[first + i]
        variance = 1.0 / (1.0 + sd * sd * curvature[i])
        narrowing, root[i] = sd * curvature[i] * variance, np.sqrt(variance)
        moved = pull[i] * variance - narrowing * (2.0 * point[first + i] - root[i] * x[first + i])
        gradient[sd_at[i]] += slope * moved - narrowing
        gradient[first + i], d_pull[i] = slope * root[i], slope * sd * variance
    for k in range(len(coupling) - 1):
        summed = 0.0
        for i in range(len(pull)):
            summed += coupling[k + 1, i] * d_pull[i]
        gradient[k] += summed
    for i in range(len(root)):
        log_jacobian += log(root[i])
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
    coupling = np.reshape([change(index == k) for k in range(sds.start)], (-1, len(sd)))
    at_zero = slope / sd + curvature * sd * mode[first:] - mode[: sds.start] @ coupling
    approximation = sd_at, curvature, np.vstack([at_zero, coupling])
    start = np.where(index < first, mode, 0.0)
    return Centred(density.function, density.data, density.size, approximation), start
