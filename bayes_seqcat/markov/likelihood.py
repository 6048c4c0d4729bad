"""The kernels, applied to one set of observations outside PyMC."""

from typing import Any

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.errors import InputError
from bayes_seqcat.markov import emissions, kernel, logspace, paths
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.packing import Packing
from bayes_seqcat.markov.parameters import Parameters


class Likelihood:
    """Each method takes one draw of the parameters, and answers by series or by occasion."""

    def __init__(self, observations: Observations) -> None:
        self.observations = observations
        self.patterns = emissions.tabulate(
            observations.responses, observations.trials, observations.kinds
        )
        packing = Packing.of(observations.lengths)
        self._indices = packing.indices(0, 0, self.patterns.of_row)
        self._initial_at, self._transition_at, self._emission_at, self._steps, _ = self._indices
        self._unpack = np.argsort(packing.rows)

    def _tables(self, one: Parameters) -> tuple[Floats, Floats, Floats]:
        [log_emission] = emissions.log_density(
            one.probability, one.mu, one.sigma, *self.patterns.arrays
        )
        return one.initial[None], one.transition[None], log_emission

    def by_series(self, one: Parameters) -> Floats:
        """Give the log-likelihood of each series."""
        result: Floats = kernel.forward(*self._tables(one), *self._indices)[0]
        return result

    def by_occasion(self, one: Parameters) -> Floats:
        """Give the log-likelihood of each occasion, given all other occasions."""
        tables = self._tables(one)
        predicted = logspace.log_forward(*tables, *self._indices)[2]
        result: Floats = logspace.held_out(*tables[1:], *self._indices[1:4], predicted)
        return result[self._unpack]

    def states(self, one: Parameters, rng: np.random.Generator) -> tuple[Floats, Floats, Ints]:
        """Give filtered and smoothed probabilities, shape (state, occasion), and a sampled path."""
        tables = self._tables(one)
        log_likelihood, *passed = kernel.forward(*tables, *self._indices)
        smoothed = kernel.backward(*tables, *self._indices, *passed, np.ones(len(log_likelihood)))[
            3
        ]
        uniforms = rng.random(len(self._unpack))
        path = paths.sample_path(tables[1], self._transition_at, self._steps, *passed, uniforms)
        filtered = np.exp(passed[0]) if passed[2][0] else passed[0]
        return filtered.take(self._unpack, 1), smoothed.take(self._unpack, 1), path[self._unpack]

    def viterbi(self, one: Parameters) -> Ints:
        """Give each series' most probable path."""
        path: Ints = logspace.viterbi(*self._tables(one), *self._indices[:4])
        return path[self._unpack]

    def simulate(self, one: Parameters, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Draw new states and responses, which are missing wherever the observed ones are."""
        observed, uniforms = self.observations, rng.random(len(self._unpack))
        chain: Any = (
            one.initial[None],
            one.transition[None],
            self._initial_at,
            self._transition_at,
        )
        path = paths.walk(*chain, self._steps, uniforms)[0].astype(np.int64)[self._unpack]
        emission = (one.probability[path], one.mu[path], one.sigma[path])
        responses = emissions.draw(rng, *emission, observed.trials, observed.kinds)
        return path, np.where(np.isnan(observed.responses), np.nan, responses)

    def refuse_impossible(self, one: Parameters, model: str) -> None:
        """Raise an error if probabilities that are fixed at zero rule out someone's responses."""
        if one.probability.all():
            return
        ruled_out = np.where((one.probability == 0) @ self.patterns.counts > 0, -np.inf, 0.0)
        impossible = np.isinf(kernel.forward(*self._tables(one)[:2], ruled_out, *self._indices)[0])
        if impossible.any():
            who = self.observations.participants[self.observations.owner[impossible.argmax()]]
            raise InputError(
                f'Model "{model}" gives the responses of participant "{who}" a probability of'
                " zero.\nFree a probability that is fixed at 0 or 1, or allow an error rate."
            )
