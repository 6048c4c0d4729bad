"""The PyMC model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor import shared

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.accounts import tied
from bayes_seqcat.congruency.persons import Persons
from bayes_seqcat.congruency.population import Population
from bayes_seqcat.inference.density import Density, compile_density


@dataclass(frozen=True)
class Nodes:
    """Values of the latent variables, shape (latent, node, person), to integrate over."""

    values: Floats
    log_weights: Floats

    def copies(self, persons: Persons) -> Persons:
        """Give every person one lane per node."""
        return persons.lanes(np.tile(np.arange(len(persons)), len(self.log_weights)))

    @property
    def latent(self) -> Floats:
        """The values in the order of those lanes."""
        return self.values.reshape(len(self.values), self.values.shape[1] * self.values.shape[2])


def build(population: Population, persons: Persons, nodes: Nodes | None = None) -> pm.Model:
    """Write down the hierarchical model.

    Whatever the kernel cannot integrate out is sampled as ``latent`` or, given ``nodes``, summed
    over them. Sizes are not part of the graph, so each kernel compiles once.
    """
    lanes = nodes.copies(persons) if nodes else persons
    fixed, log_weights = (
        (nodes.latent.ravel(), nodes.log_weights) if nodes else (np.empty(0), np.zeros(1))
    )
    with pm.Model() as model:
        # The population: means, SDs across people, and LKJ correlations.
        mean = pm.Normal("standard_mean", *map(shared, population.mean_prior))
        if population.account:
            mean = tied(pt, mean, *map(shared, population.account.arrays))
        factor = population.covariance.add_to_model()

        # Each person's parameters are normal around the mean, and their trials follow the family.
        sampled = pm.Normal(
            "latent", shared(np.zeros(0 if nodes else persons.latent * len(persons))), 1.0
        )
        latent = pt.concatenate([sampled, shared(fixed)]).reshape(
            shared(np.array([persons.latent, len(lanes)])), ndim=2
        )
        terms: Any = lanes.op(
            mean, factor, latent, np.empty((0, len(lanes))), *lanes.own, *lanes.common
        )
        by_node = terms[0].reshape(shared(np.array([len(log_weights), len(persons)])), ndim=2)
        pm.Potential(
            "trials",
            pt.logsumexp(by_node + shared(log_weights[:, None] + persons.constant), axis=0),
        )
    return model


def density(population: Population, persons: Persons, nodes: Nodes | None = None) -> Density:
    """Compile the model."""
    latent = 0 if nodes else persons.latent * len(persons)
    return compile_density(build(population, persons, nodes), [*population.sizes, latent])
