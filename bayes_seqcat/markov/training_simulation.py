"""Simulated training trials, between the occasions of simulated learners."""

import numpy as np
import pandas as pd

from bayes_seqcat.data.formats import MOST_ROWS
from bayes_seqcat.data.reading import SIMULATED_MARK
from bayes_seqcat.data.spec import Data
from bayes_seqcat.errors import InputError
from bayes_seqcat.markov.spec import Markov
from bayes_seqcat.markov.training_spec import StateInTraining

MOST_ATTEMPTS = 500


def simulate_training(
    data: Data, markov: Markov, occasions: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """Show each item once a block. A trial takes the ``true_state`` of the next occasion."""
    spec, simulation = markov.training, markov.simulation
    if not (spec and simulation and simulation.training and data.participant):
        raise InputError("This analysis simulates no training trials.")
    plan, rng = simulation.training, np.random.default_rng([seed, 18])
    states = occasions.groupby([data.participant, *data.order])["true_state"].first().unstack()
    blocks = np.arange(1, states.columns.max() + 1)
    shape = len(states), len(blocks), len(plan.items)
    if np.prod(shape) > MOST_ROWS:
        raise InputError(f"A simulation holds up to {MOST_ROWS:,} training trials.")
    state = states.to_numpy()[:, np.searchsorted(states.columns, blocks), None]
    item = np.array(plan.items)[rng.random(shape).argsort(axis=-1)]

    practice = np.log(blocks)[:, None]
    log_rt = np.log(plan.rt_ms) + plan.person_sd * rng.normal(size=(len(states), 1, 1))
    log_rt = log_rt - plan.exponent * practice + plan.noise * rng.normal(size=shape)
    right = np.interp(practice, [0, practice.max()], plan.accuracy) + np.zeros(shape)
    for name in simulation.states:
        own, here = plan.states.get(name, StateInTraining()), state == name
        exception = here & np.isin(item, spec.exceptions.get(name, ()))
        log_rt += here * (np.log1p(own.slower) - own.exponent * practice)
        log_rt += exception * np.log1p(plan.exception_slower)
        right += here * own.accuracy - exception * plan.exception_errors
    poor = np.arange(len(states)) >= simulation.participants
    right[poor] = plan.poor_accuracy

    # Answers are drawn again until everyone is on their own side of the criterion.
    correct, astray = np.zeros(shape, bool), np.ones(len(states), bool)
    for _ in range(MOST_ATTEMPTS):
        correct[astray] = rng.random(shape)[astray] < right[astray]
        errors = 1 - correct[:, -spec.last_blocks :].mean(axis=(1, 2))
        if (
            spec.max_error is None
            or not (astray := (errors > spec.max_error + 1e-12) != poor).any()
        ):
            break
    else:
        raise InputError("The simulated accuracies do not keep learners apart by `max_error`.")

    columns = {
        data.participant: np.repeat(states.index, shape[1] * shape[2]),
        spec.block: np.tile(np.repeat(blocks, shape[2]), shape[0]),
        **({spec.item: item.ravel()} if spec.item else {}),
        spec.rt: np.exp(log_rt).round().ravel(),
        spec.correct.column: spec.correct.written(correct.ravel()),
    }
    return pd.DataFrame({**columns, SIMULATED_MARK: True})
