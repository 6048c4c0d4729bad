"""The PyMC model."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor import shared

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.centring import centre
from bayes_seqcat.inference.density import Density, compile_density
from bayes_seqcat.inference.ops import product
from bayes_seqcat.markov.distribution import LatentMarkov
from bayes_seqcat.markov.emissions import responses
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.parameters import Layout, Scaled
from bayes_seqcat.markov.regression import PARTS, Regression
from bayes_seqcat.markov.sticks import break_sticks_op
from bayes_seqcat.markov.tilting import tilt_op

# Standardised person effects (node, person, effect), and their log weights (node, person).
type Nodes = tuple[Floats, Floats]


def build(layout: Layout, seen: Observations, nodes: Nodes | None = None) -> pm.Model:
    """Write down a latent Markov model. Given ``nodes``, person effects are summed over them.

    Priors and constraints enter as shared arrays, whose sizes are not part of the graph. So these
    same equations, compiled once, serve every number of states and every mix of responses.
    """
    seen = seen.copies(len(nodes[0])) if nodes else seen
    with pm.Model() as model:
        # Every Dirichlet and Beta prior, as the shares of broken sticks.
        share = pm.Beta("share", *map(shared, layout.sticks.beta))
        cells: Any = break_sticks_op(share, *layout.sticks.arrays)
        initial = cells[shared(layout.initial)]
        transition = cells[shared(layout.transition)]
        probability = cells[shared(layout.probability)]

        # Every normal and lognormal prior, as a standard normal that is shifted and scaled.
        deviate = pm.Normal("deviate", shared(np.zeros(layout.sizes[1])), 1.0)
        mu = _scaled(layout.mu, deviate)
        sigma = shared(layout.floor) + pt.exp(_scaled(layout.log_sigma, deviate))

        # Without covariates, one entry of each table serves every row.
        tables = [initial, transition, probability[None], mu[None]]
        at: dict[str, Any] = {}
        if layout.regression:
            tables, at = _with_effects(
                layout.regression, seen, [initial, transition, probability, mu], nodes
            )
        emission = responses(
            tables[2],
            tables[3],
            sigma,
            seen.trials,
            seen.kinds,
            at.get("probability", 0),
            at.get("mu", 0),
        )
        chain: dict[str, Any] = {
            "lengths": seen.lengths,
            "initial_at": at.get("initial"),
            "transition_at": at.get("transition"),
        }
        if not nodes:
            LatentMarkov(
                "responses", tables[0], tables[1], emission, observed=seen.responses, **chain
            )
            return model

        series = LatentMarkov.dist(
            tables[0], tables[1], emission, present=~np.isnan(seen.responses), **chain
        )
        by_series = pm.logp(series, np.nan_to_num(seen.responses, nan=1.0))
        by_node = shared(nodes[1].ravel())[shared(seen.owner)].inc(by_series)
        pm.Potential(
            "responses",
            pt.logsumexp(by_node.reshape(shared(np.array(nodes[1].shape)), ndim=2), axis=0),
        )
    return model


def _scaled(values: Scaled, deviate: Any) -> Any:
    padded = pt.concatenate([deviate, [0.0]])  # a fixed value reads this when there are no deviates
    return shared(values.offset) + shared(values.scale) * padded[shared(values.source)]


def _with_effects(
    regression: Regression, seen: Observations, baselines: list[Any], nodes: Nodes | None
) -> tuple[list[Any], dict[str, Any]]:
    """Move each baseline by covariates and person effects; give the tables and each row's entry."""
    coefficient = pm.Normal("standard_coefficient", shared(np.zeros(len(regression.loadings))), 1.0)
    loadings = regression.loadings.reshape(len(regression.loadings), regression.fixed.size)
    slopes = product(coefficient, shared(loadings)) + shared(regression.fixed.ravel())

    factor, shape = (
        regression.covariance.add_to_model(),
        (len(seen.participants), len(regression.persons)),
    )
    latent = (
        shared(nodes[0].ravel())
        if nodes
        else pm.Normal("latent", shared(np.zeros(np.prod(shape))), 1.0)
    )
    effects = product(latent.reshape(shared(np.array(shape)), ndim=2), factor.T)

    tables, entries = [], seen.entries(regression)
    for part, base in zip(PARTS, baselines, strict=True):
        (places, rule, bounds), own = regression.cells[part], entries[part]
        by_state = base if base.ndim == 2 else base[None]
        table: Any = tilt_op(
            by_state, slopes[shared(places)], effects, own.x, own.person, rule, bounds
        )
        tables.append(table if base.ndim == 2 else table[:, 0])
    return tables, {part: own.at for part, own in entries.items()}


def density(layout: Layout, seen: Observations, nodes: Nodes | None = None) -> Density:
    """Compile the model."""
    sizes = list(layout.sizes)
    if layout.regression:
        sizes += [*layout.regression.sizes] + [len(seen.participants) * layout.person_effects] * (
            not nodes
        )
    return compile_density(build(layout, seen, nodes), sizes)


def for_sampling(layout: Layout, compiled: Density, mode: Floats) -> tuple[Density, Floats]:
    """Give the density and the start in the coordinates that chains move best in."""
    if not (layout.regression and layout.person_effects):
        return compiled, mode
    first = layout.size - sum(layout.regression.covariance.sizes)
    return centre(compiled, mode, range(first, first + layout.person_effects), layout.size)
