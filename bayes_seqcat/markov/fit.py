"""A fitted latent Markov model, and all that can be asked of it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.data.reading import SIMULATED_MARK, read
from bayes_seqcat.data.table import Table
from bayes_seqcat.inference.fit import Fit, FitRecord
from bayes_seqcat.inference.predictive import check_table
from bayes_seqcat.inference.records import Note
from bayes_seqcat.inference.summaries import flatten, thinned
from bayes_seqcat.markov.checks import Statistics
from bayes_seqcat.markov.coding import Column
from bayes_seqcat.markov.constraints import lay_out
from bayes_seqcat.markov.decoding import Decoding, decode
from bayes_seqcat.markov.labelling import nesting
from bayes_seqcat.markov.likelihood import Likelihood
from bayes_seqcat.markov.model import build
from bayes_seqcat.markov.observations import Observations, observe, observe_beside
from bayes_seqcat.markov.parameters import Layout, Parameters
from bayes_seqcat.markov.posterior import RAW, SAMPLE, from_dataset, to_dataset
from bayes_seqcat.markov.simulation import replicate
from bayes_seqcat.markov.spec import Markov, MarkovModel

REPLICATIONS = 400


class MarkovRecord(FitRecord):
    """A latent Markov fit's specification, and how its responses were coded."""

    markov: Markov
    model: MarkovModel
    columns: list[Column]


class MarkovFit(Fit):
    """A fitted latent Markov model.

    Its posterior holds ``initial``, ``transition``, ``probability`` and, where they apply,
    ``error``, ``mu`` and ``sigma``, with states labelled alike in every draw.
    """

    family = "markov"
    record_type = MarkovRecord
    raw = RAW
    record: MarkovRecord

    @cached_property
    def observations(self) -> Observations:
        """The checked responses, one row per occasion."""
        return observe(self.table, self.record.data, self.record.markov, self.record.columns)

    @cached_property
    def layout(self) -> Layout:
        """Which parameters are free, tied or fixed."""
        return lay_out(
            self.record.model, self.record.columns, bool(self.observations.lengths.max() > 1)
        )

    @cached_property
    def draws(self) -> Parameters:
        """The posterior as plain arrays."""
        return from_dataset(self.layout, self.posterior)

    @cached_property
    def model(self) -> pm.Model:
        """The PyMC model that was sampled."""
        return build(self.layout, self.observations)

    @property
    def counts(self) -> dict[str, int]:
        """The numbers of participants, rows, series and occasions, and of what is missing."""
        seen = self.observations
        return {
            "participants": len(seen.participants),
            "rows_used": seen.rows_used,
            "series": len(seen.lengths),
            "occasions": len(seen.responses),
            "occasions_added": seen.added,
            "occasions_without_responses": int((~seen.answered).sum()),
            "participants_without_responses": len(seen.participants) - len(seen.respondents),
            "responses_missing": int(np.isnan(seen.responses).sum()),
        }

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Posterior mean, SD and central 95% interval, and the maximum-likelihood estimate."""
        modes = self.tree["modes"].to_dataset()
        maximum = modes[list(self.posterior)].isel(mode=modes["maximum"]).expand_dims("chain")
        values = flatten(maximum)[1].ravel() if maximum.sizes["mode"] else np.nan
        return super().estimates.assign(ml=values)

    @cached_property
    def decoding(self) -> Decoding:
        """States by occasion, with ``occupancy``, ``pathways`` and the time of ``shifts``."""
        return self._decode(self.observations)

    def _decode(self, observations: Observations) -> Decoding:
        likelihood = Likelihood(observations)
        likelihood.refuse_impossible(self.draws.mean()[0], self.name)
        strategies = {
            name: s.strategy or name for name, s in self.record.model.named_states.items()
        }
        return decode(likelihood, self.draws, strategies, self.record.sampling.seed)

    def decode(self, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """Give the filtered, smoothed and Viterbi states of every row, in the order of the input.

        Pass a DataFrame with the same columns to decode new people without a refit; the result
        then has that frame's index. Filtered probabilities use the responses up to an occasion,
        and smoothed ones the whole series.
        """
        data, markov = self.record.data, self.record.markov
        if frame is None:
            return self._by_row(self.table, self.observations, self.decoding)
        data = data.model_copy(update={"keep": {}})
        table = read(data, markov.columns, frame, markov.labels)
        observations = observe_beside(table, self.table, data, markov, self.record.columns)
        return self._by_row(table, observations, self._decode(observations)).set_axis(frame.index)

    def _by_row(self, table: Table, observations: Observations, decoding: Decoding) -> pd.DataFrame:
        data = self.record.data
        names = filter(
            None, [data.participant, *data.restart, *data.order, self.record.markov.item]
        )
        keys = pd.DataFrame({name: table.typed(name) for name in names}, index=range(len(table)))
        states = decoding.occasions.iloc[observations.occasion_of].reset_index(drop=True)
        rows = pd.concat([keys, states], axis=1)
        return rows.assign(**{SIMULATED_MARK: True}) if table.simulated else rows

    def simulate(self, seed: int = 1) -> pd.DataFrame:
        """Simulate the same design again, from one posterior draw."""
        one = self.draws[np.random.default_rng(seed).integers(len(self.draws))]
        return replicate(self.table, self.record.markov, self.observations, self.layout, one, seed)

    def _replications(self, draws: Ints, seed: int) -> tuple[Parameters, list[Iterator[Floats]]]:
        """Give prior draws, and responses simulated from the posterior and from those draws."""
        likelihood, rng = Likelihood(self.observations), np.random.default_rng([seed, 4])
        prior = self.layout.prior(rng, len(draws))

        def responses(draws: Parameters) -> Iterator[Floats]:
            return (likelihood.simulate(draws[d], rng)[1] for d in range(len(draws)))

        return prior, [responses(self.draws[draws]), responses(prior)]

    @cached_property
    def checks(self) -> pd.DataFrame:
        """Pattern frequencies, item means and dispersion, beside their predictive intervals."""
        statistics = Statistics(self.observations)
        after, before = self._replications(
            thinned(len(self.draws), REPLICATIONS), self.record.sampling.seed
        )[1]
        return check_table(
            statistics.labels, statistics, self.observations.responses, after, before
        )

    def predictive(self, draws: int = 200, seed: int = 1) -> xr.DataTree:
        """Give ``tree`` with ArviZ's prior, prior predictive and posterior predictive groups."""
        tree, observed = self.tree.copy(), self.tree["observed_data"]["responses"]
        chains, length = self.posterior.sizes["chain"], self.posterior.sizes["draw"]
        each = thinned(length, -(-draws // chains))
        prior, replications = self._replications(
            (np.arange(chains)[:, None] * length + each).ravel(), seed
        )
        tree["prior"] = to_dataset(self.layout, prior, chains).assign_coords(draw=each)
        for group, responses in zip(["posterior", "prior"], replications, strict=True):
            values = (
                (*SAMPLE, *observed.dims),
                np.reshape(list(responses), (chains, -1, *observed.shape)),
            )
            tree[f"{group}_predictive"] = xr.Dataset(
                {"responses": values}, {**observed.coords, "chain": range(chains), "draw": each}
            )
        return tree

    def test_caveat(self, smaller: Self) -> Note | None:
        """Say why a chi-square test against a smaller model is doubtful or, if serious, void."""
        same_states = len(smaller.layout.states) == len(self.layout.states)
        nested = nesting(smaller.layout, self.layout) if same_states else None
        if nested is None:
            text = "The models differ in their number of states, so no chi-square test applies."
            return Note(
                text=text if not same_states else "The models are not nested.", serious=True
            )
        sticks = self.layout.sticks
        pieces = (self.layout.cells(nested)[0] - sticks.offset)[sticks.source > 0] / sticks.scale[
            sticks.source > 0
        ]
        if np.isclose(pieces, 0).any() or np.isclose(pieces, 1).any():
            return Note(
                text=(
                    "The smaller model fixes a probability on its boundary, where the chi-square "
                    "approximation fails; p is then usually too large."
                )
            )
        return None

    def results(self) -> dict[str, Any]:
        """Give this fit's entry in ``results.json``."""
        pathways = self.decoding.pathways.to_dict("index") if self.layout.moves else {}
        return {**super().results(), "states": self.layout.states, "pathways": pathways}
