"""The PyMC model."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor import shared

from bayes_seqcat.markov.distribution import LatentMarkov
from bayes_seqcat.markov.emissions import responses
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.parameters import Layout, Scaled
from bayes_seqcat.markov.sticks import break_sticks_op


def build(layout: Layout, observations: Observations) -> pm.Model:
    """Write down a latent Markov model.

    Priors and constraints enter as shared arrays, whose sizes are not part of the graph. So these
    same equations, compiled once, serve every number of states and every mix of responses.
    """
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

        LatentMarkov(
            "responses",
            initial=initial,
            transition=transition,
            emission=responses(probability, mu, sigma, observations.trials, observations.kinds),
            lengths=observations.lengths,
            observed=observations.responses,
        )
    return model


def _scaled(values: Scaled, deviate: Any) -> Any:
    padded = pt.concatenate([deviate, [0.0]])  # a fixed value reads this when there are no deviates
    return shared(values.offset) + shared(values.scale) * padded[shared(values.source)]
