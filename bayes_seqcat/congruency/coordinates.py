"""Finding the posterior mode, and coordinates in which each person's posterior is nearly normal."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, softmax

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency import collapsed, trialwise
from bayes_seqcat.congruency.integration import grid_nodes, laplace_nodes
from bayes_seqcat.congruency.model import density
from bayes_seqcat.congruency.persons import SHIFTED_OP, Persons
from bayes_seqcat.congruency.population import Population
from bayes_seqcat.inference.search import climb

ROUNDS = 3
MOST_NEWTON_STEPS = 40


def settle(population: Population, persons: Persons) -> tuple[Persons, Floats]:
    """Fit the people's approximations and the population in turn, and give the last of each."""
    point = population.start()
    if not persons.latent:
        compiled = density(population, persons)
        peaks = [climb(compiled, 1.0, 1e-4, start, rescale=True) for start in population.starts()]
        return persons, max(peaks, key=lambda peak: peak.height).point
    for _ in range(ROUNDS):
        persons = _refit(population, persons, point)
        # The mode of an SD can be zero, which would pin everyone to the mean in the next round.
        point = climb(
            density(population, persons, laplace_nodes(persons)), 1.0, 1e-3, point, rescale=True
        ).point
        sds = slice(population.sizes[0], sum(population.sizes[:2]))
        point[sds] = np.maximum(np.abs(point[sds]), population.start()[sds] / 10)
    return _refit(population, persons, point), point


def _refit(population: Population, persons: Persons, point: Floats) -> Persons:
    [mean], [factor], _ = population.split(point[None])
    if persons.op is SHIFTED_OP:
        return _match_shift(_match_shift(persons, mean, factor), mean, factor)
    return _expand_at_mode(persons, mean, factor)


def _match_shift(persons: Persons, mean: Floats, factor: Floats) -> Persons:
    """Match the mean and variance of the logit of each person's shift."""
    nodes, (log_fastest, *_) = grid_nodes(persons), persons.own[3]
    value, drawn = nodes.copies(persons).evaluate(mean, factor, nodes.latent)
    weights = softmax(value.reshape(-1, len(persons)) + nodes.log_weights[:, None], axis=0)
    logits = logit(np.exp(drawn[1].reshape(weights.shape) - log_fastest).clip(1e-12, 1 - 1e-12))
    centre = (weights * logits).sum(axis=0)
    # One node can take nearly all the weight, but the variance is then still about a step's.
    variance = (weights * (logits - centre) ** 2).sum(axis=0) + (logits[1] - logits[0]) ** 2 / 50
    k, tau = expit(-centre), factor[1, 1]
    ahead = [collapsed.distance(*pair)[0] for pair in zip(mean[1] - log_fastest, k, strict=True)]
    slope = -k * np.array(ahead) / tau**2
    precision = np.maximum(1 / variance - (k / tau) ** 2, 0.05)
    return replace(
        persons, own=(*persons.own[:3], np.array([log_fastest, centre, slope, precision]))
    )


def _expand_at_mode(persons: Persons, mean: Floats, factor: Floats) -> Persons:
    """Climb to each person's conditional mode by damped Newton steps, and expand there."""
    size, people, spans = len(factor), len(persons), persons.own[2]

    def exact(parameters: Floats) -> tuple[Floats, Floats]:
        value, gradient = trialwise.exact(
            np.ascontiguousarray(parameters.T), spans, *persons.common
        )
        return value, gradient[:, 0].T

    def placed(u: Floats) -> Floats:
        return mean + np.pad(u @ factor.T, [(0, 0), (0, len(mean) - size)])

    drawn = persons.evaluate(mean, factor, np.zeros((size, people)))[1]
    u, reach = (drawn.T - mean[:size]) @ np.linalg.pinv(factor).T, np.ones(people)
    for _ in range(MOST_NEWTON_STEPS):
        at = placed(u)
        value, gradient = exact(at)
        columns = np.array(
            [(gradient - exact(at + 1e-5 * unit)[1]) / 1e-5 for unit in np.eye(len(mean))]
        )
        roots, axes = np.linalg.eigh((columns.transpose(1, 0, 2) + columns.transpose(1, 2, 0)) / 2)
        curvature = (axes * np.abs(roots)[:, None]) @ axes.transpose(0, 2, 1)
        slope = gradient[:, :size] @ factor - u
        step = np.linalg.solve(
            np.eye(size) + factor.T @ curvature[:, :size, :size] @ factor, slope[..., None]
        )[..., 0]
        if (reach * (step * slope).sum(axis=1)).max() < 1e-2:
            break
        trial = u + reach[:, None] * step
        better = exact(placed(trial))[0] - value > 0.5 * (trial**2 - u**2).sum(axis=1)
        u, reach = (
            np.where(better[:, None], trial, u),
            np.where(better, np.minimum(2 * reach, 1), reach / 4),
        )
    tilt = gradient + (curvature @ at[..., None])[..., 0]
    own = (
        np.ascontiguousarray(curvature[:, :size].transpose(1, 2, 0)),
        np.ascontiguousarray(tilt[:, :size].T),
        spans,
    )
    return replace(persons, own=own)
