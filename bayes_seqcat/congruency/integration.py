"""Each participant's likelihood with all their own parameters integrated out, for LOO and BIC."""

from dataclasses import replace
from functools import partial

import numpy as np

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.model import Nodes, density
from bayes_seqcat.congruency.persons import WHITENED_OP, Persons, quadrature
from bayes_seqcat.congruency.population import Population
from bayes_seqcat.inference.loo import log_mean_exp
from bayes_seqcat.inference.quadrature import sobol
from bayes_seqcat.inference.search import climb
from bayes_seqcat.inference.workers import in_threads

SHIFT_NODES = 21
# Importance draws per person: few at every posterior draw, and many where it matters most.
FEWEST_DRAWS, MOST_DRAWS, PRECISE_DRAWS = 4, 32, 1024
TRIALS_PER_EVALUATION = 300_000
POINTS_AT_ONCE = 25


def _for_everyone(persons: Persons, nodes: Floats, log_weights: Floats) -> Nodes:
    return Nodes(np.tile(nodes[:, None], (persons.latent, 1, len(persons))), log_weights)


def laplace_nodes(persons: Persons) -> Nodes:
    """One node at the centre, which gives Laplace's approximation."""
    return _for_everyone(persons, *quadrature(1))


def grid_nodes(persons: Persons) -> Nodes:
    """A fine, wide grid over one latent variable."""
    nodes = np.linspace(-8, 8, 49)
    return _for_everyone(
        persons, nodes, np.log((nodes[1] - nodes[0]) / np.sqrt(2 * np.pi)) - nodes**2 / 2
    )


def _importance_nodes(persons: Persons, count: int, seed: int) -> Nodes:
    return Nodes(*sobol(count, persons.latent, len(persons), seed))


class Marginal:
    """Integrates with a quick rule, corrected person by person by a precise one at ``point``.

    The quick rule uses the same nodes everywhere, so its error hardly changes across the posterior.
    """

    def __init__(self, population: Population, persons: Persons, point: Floats, seed: int) -> None:
        self.population, self.persons = population, persons
        if persons.op is WHITENED_OP:
            affordable = 2 ** int(
                np.log2(max(TRIALS_PER_EVALUATION / persons.common[1].shape[1], 1))
            )
            self.quick = _importance_nodes(
                persons, int(np.clip(affordable, FEWEST_DRAWS, MOST_DRAWS)), seed
            )
            self._precise = persons, _importance_nodes(persons, PRECISE_DRAWS, seed + 1)
            self.method = "Laplace with importance sampling"
        else:
            self.quick = _for_everyone(persons, *quadrature(SHIFT_NODES if persons.latent else 1))
            finer = replace(persons, common=(quadrature(31 if population.sd_prior[0] else 1),))
            self._precise = finer, grid_nodes(persons) if persons.latent else self.quick
            self.method = "quadrature"
        self._point = point
        self._correction = (
            self.precise(point) - self._integrate(persons, self.quick, point[None])[0]
        )

    def _integrate(self, persons: Persons, nodes: Nodes, points: Floats) -> Floats:
        means, factors, _ = self.population.split(points)
        results = np.empty((len(points), len(nodes.log_weights), len(persons)))
        for first in range(0, len(nodes.log_weights), MOST_DRAWS):  # in batches, to bound memory
            batch = slice(first, first + MOST_DRAWS)
            part = Nodes(nodes.values[:, batch], nodes.log_weights[batch])
            lanes, latent = part.copies(persons), part.latent
            for d in range(len(points)):
                values = lanes.evaluate(means[d], factors[d], latent)[0]
                results[d, batch] = values.reshape(-1, len(persons))
        return log_mean_exp(results + nodes.log_weights[:, None], axis=1) + np.log(
            len(nodes.log_weights)
        )

    def precise(self, point: Floats) -> Floats:
        """Give each person's log-likelihood at one point, by the precise rule."""
        return self._integrate(*self._precise, point[None])[0]

    def __call__(self, points: Floats, people: list[int] | None = None) -> Floats:
        """Give the log-likelihoods of some or all people, shape (point, person)."""
        chosen = np.arange(len(self.persons)) if people is None else np.array(people)
        nodes = Nodes(self.quick.values[..., chosen], self.quick.log_weights)
        chunks = np.array_split(points, -(-len(points) // POINTS_AT_ONCE))
        integrate = partial(self._integrate, self.persons.lanes(chosen), nodes)
        return np.vstack(in_threads(integrate, chunks)) + self._correction[chosen]

    def error(self, point: Floats) -> float:
        """Give the typical error of the summed log-likelihood at another point."""
        return float(np.sqrt(((self(point[None])[0] - self.precise(point)) ** 2).sum()))

    def maximum(self) -> float:
        """Give the maximum of the marginal likelihood."""
        quick = density(self.population, self.persons, self.quick)
        peak = climb(quick, 0.0, 1e-4 if self.persons.latent else 1e-8, self._point, rescale=True)
        return float(self.precise(peak.point).sum())
