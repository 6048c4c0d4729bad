"""The kernels, applied to one set of observations outside PyMC."""

from dataclasses import replace

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.errors import InputError
from bayes_seqcat.markov import emissions, kernel, logspace, paths
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.packing import Packing
from bayes_seqcat.markov.parameters import Parameters
from bayes_seqcat.markov.regression import PARTS, Regression


class Likelihood:
    """Each method takes one draw of the parameters, and answers by series or by occasion."""

    def __init__(self, observations: Observations, regression: Regression | None = None) -> None:
        self.observations, self.regression = observations, regression
        self._entries = observations.entries(regression) if regression else {}
        initial_at, transition_at, *at = (
            self._entries[part].at if regression else 0 for part in PARTS
        )
        self._row_entries = emissions.row_entries(len(observations.responses), *at)
        self.patterns = emissions.tabulate(
            observations.responses, observations.trials, observations.kinds, self._row_entries
        )
        packing = Packing.of(observations.lengths)
        self._indices = packing.indices(initial_at, transition_at, self.patterns.of_row)
        self._initial_at, self._transition_at, self._emission_at, self._steps, _ = self._indices
        self._unpack = np.argsort(packing.rows)

    def _by_entry(self, one: Parameters) -> list[Floats]:
        """Give the starting and transition probabilities, response probabilities and means."""
        if self.regression is None:
            return [getattr(one, part)[None] for part in PARTS]
        [effects] = self.regression.effects(one.people[None], len(self.observations.participants))
        return [
            self.regression.tilted(
                part, getattr(one, part), one.slopes, effects, self._entries[part]
            )
            for part in PARTS
        ]

    def _tables(self, one: Parameters) -> tuple[Floats, Floats, Floats]:
        initial, transition, probability, mu = self._by_entry(one)
        return (
            initial,
            transition,
            emissions.log_density(probability, mu, one.sigma, *self.patterns.arrays)[0],
        )

    def with_people(self, one: Parameters, latent: Floats) -> Parameters:
        """Put other standardised person effects in place of a draw's own."""
        population = sum(self.regression.covariance.sizes) if self.regression else 0
        return replace(one, people=np.concatenate([one.people[:population], latent.ravel()]))

    def by_participant(self, one: Parameters) -> Floats:
        """Give the log-likelihood of each participant, given any person effects."""
        return np.bincount(self.observations.owner, self.by_series(one))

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
        before, after = (
            p.take(self._unpack, 0)[:, : len(one.initial)].T for p in (filtered, smoothed)
        )
        return before, after, path[self._unpack]

    def viterbi(self, one: Parameters) -> Ints:
        """Give each series' most probable path."""
        path: Ints = logspace.viterbi(*self._tables(one), *self._indices[:4])
        return path[self._unpack]

    def simulate(
        self, one: Parameters, rng: np.random.Generator, new_people: bool = True
    ) -> tuple[Ints, Floats]:
        """Draw new people, states and responses, which are missing where the observed ones are."""
        observed, uniforms = self.observations, rng.random(len(self._unpack))
        if self.regression and new_people:
            one = self.with_people(
                one, rng.standard_normal(len(observed.participants) * len(self.regression.persons))
            )
        initial, transition, probability, mu = self._by_entry(one)
        [walked] = paths.walk(
            initial, transition, self._initial_at, self._transition_at, self._steps, uniforms
        )
        path, at = walked.astype(np.int64)[self._unpack], self._row_entries.T
        emission = (probability[at[0], path], mu[at[1], path], one.sigma[path])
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
