"""A fitted latent Markov model, and all that can be asked of it."""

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
from bayes_seqcat.inference.predictive import Replication, check_table, replications
from bayes_seqcat.inference.records import Note
from bayes_seqcat.inference.sensitivity import sensitivity
from bayes_seqcat.inference.summaries import flatten, thinned
from bayes_seqcat.markov.checks import Statistics
from bayes_seqcat.markov.coding import Column
from bayes_seqcat.markov.costs import costs
from bayes_seqcat.markov.covariates import Rows
from bayes_seqcat.markov.curves import by_person, curves
from bayes_seqcat.markov.decoding import DRAWS, Decoding, decode
from bayes_seqcat.markov.formulas import resolve, with_design
from bayes_seqcat.markov.integration import for_new_people
from bayes_seqcat.markov.labelling import nesting
from bayes_seqcat.markov.likelihood import Likelihood
from bayes_seqcat.markov.matching import match_patterns
from bayes_seqcat.markov.model import build
from bayes_seqcat.markov.observations import Observations, needed_columns, observe, observe_beside
from bayes_seqcat.markov.parameters import Layout, Parameters
from bayes_seqcat.markov.posterior import RAW, SAMPLE, from_dataset, to_dataset
from bayes_seqcat.markov.simulation import replicate
from bayes_seqcat.markov.spec import Markov, MarkovModel
from bayes_seqcat.markov.training import check_training, of_good_learners, read_training
from bayes_seqcat.markov.training_spec import Training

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
    def _resolved(self) -> tuple[Layout, Observations]:
        record = self.record
        seen = observe(self.table, record.data, record.markov, record.columns)
        return resolve(record.model, self.table, seen, record.data.participant)

    @property
    def observations(self) -> Observations:
        """The checked responses, one row per occasion."""
        return self._resolved[1]

    @property
    def layout(self) -> Layout:
        """Which parameters are free, tied or fixed."""
        return self._resolved[0]

    @cached_property
    def _likelihood(self) -> Likelihood:
        return Likelihood(self.observations, self.layout.regression)

    @cached_property
    def draws(self) -> Parameters:
        """The posterior as plain arrays."""
        return from_dataset(self.layout, self.tree["posterior"].to_dataset())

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
            "poor_learners": self.table.poor_learners,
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
        maximum = self.tree["maximum"].to_dataset() if "maximum" in self.tree else None
        values = (
            np.nan
            if maximum is None
            else flatten(maximum[list(self.posterior)].expand_dims("chain"))[1].ravel()
        )
        return super().estimates.assign(ml=values)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each probability or mean over each of its covariates, for a typical person."""
        rows = Rows(self.table, self.observations, self.record.model.move_covariate == "left")
        return (
            curves(self.layout.regression, self.draws, rows)
            if self.layout.regression
            else pd.DataFrame()
        )

    @cached_property
    def persons(self) -> pd.DataFrame:
        """Each person's effects, and the probabilities or means that they give."""
        regression, names = self.layout.regression, self.observations.participants
        return by_person(regression, self.draws, names) if regression else pd.DataFrame()

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        """How far the data moved each coefficient and SD, and how much its prior matters."""
        regression, reported = (
            self.layout.regression,
            [n for n in ("coefficient", "person_sd") if n in self.posterior],
        )
        if regression is None:
            return pd.DataFrame()
        prior = self.layout.prior(np.random.default_rng([self.record.sampling.seed, 9]), 2000)
        names, values = flatten(self.posterior[reported])
        scales = regression.covariance.scales
        standard = np.hstack(
            [
                regression.coefficients(self.draws.slopes),
                self.draws.people[:, : len(scales)] / scales,
            ]
        )
        before = flatten(to_dataset(self.layout, prior)[reported])[1][0]
        return sensitivity(
            names, values.reshape(-1, len(names)), before, -0.5 * (standard**2).sum(axis=1)
        )

    @cached_property
    def decoding(self) -> Decoding:
        """States by occasion, with ``occupancy``, ``pathways`` and the time of ``shifts``."""
        return self._decode(self.observations, self.draws)

    def _decode(self, observations: Observations, draws: Parameters) -> Decoding:
        likelihood = Likelihood(observations, self.layout.regression)
        likelihood.refuse_impossible(draws.mean()[0], self.name)
        return decode(likelihood, draws, self._strategies, self.record.sampling.seed)

    @cached_property
    def pattern_matches(self) -> pd.DataFrame:
        """Each occasion's likeliest state, beside the pattern it matches at 100% and 80%."""
        return match_patterns(self.record.model, self.observations, self.decoding.occasions)

    @property
    def _strategies(self) -> dict[str, str]:
        return {name: s.strategy or name for name, s in self.record.model.named_states.items()}

    def costs(self, training: Training, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """Estimate what each strategy costs and gains, from ``training``'s files or a frame."""
        trials = of_good_learners(training, read_training(self.record.data, training, frame))
        pathways = self.decoding.pathways
        commonest = next(
            (tuple(name.split(" → ")) for name in pathways.index[pathways["shifted"]]), None
        )
        check_training(training, trials, self.observations, [self.record.model])
        table = costs(
            self._likelihood,
            self.draws,
            self._strategies,
            training.shift or commonest,
            training,
            trials,
            self.record.sampling.seed,
        )
        table.attrs["simulated"] = self.table.simulated or trials.attrs["simulated"]
        return table

    def decode(self, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """Give the filtered, smoothed and Viterbi states of every row, in the order of the input.

        Pass a DataFrame with the same columns to decode new people without a refit; the result
        then has that frame's index. Filtered probabilities use the responses up to an occasion,
        and smoothed ones the whole series.
        """
        data, markov = self.record.data, self.record.markov
        if frame is None:
            return self._by_row(self.table, self.observations, self.decoding)
        data = data.settled
        table = read(
            data,
            needed_columns(data, markov.model_copy(update={"models": (self.record.model,)})),
            frame,
            markov.labels,
        )
        observations = observe_beside(table, self.table, data, markov, self.record.columns)
        observations, draws = (
            with_design(self.record.model, self.layout, table, observations),
            self.draws,
        )
        if self.layout.person_effects:
            draws = for_new_people(
                self.layout,
                observations,
                draws[thinned(len(draws), DRAWS)],
                self.record.sampling.seed,
            )
        return self._by_row(table, observations, self._decode(observations, draws)).set_axis(
            frame.index
        )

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
        one = self.draws[self.chosen_draw(seed)]
        return replicate(self.table, self.record.markov, self.observations, self.layout, one, seed)

    def _replications(self, draws: Ints, seed: int) -> tuple[Parameters, list[list[Replication]]]:
        """Give prior draws, and replications from the posterior and from those draws."""
        likelihood, rng = (
            self._likelihood,
            np.random.default_rng([seed, 4]),
        )
        prior = self.layout.prior(rng, len(draws))

        def responses(one: Parameters, rng: np.random.Generator) -> Floats:
            return likelihood.simulate(one, rng)[1]

        return prior, [replications(responses, given, rng) for given in (self.draws[draws], prior)]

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
        prior, simulated = self._replications(
            (np.arange(chains)[:, None] * length + each).ravel(), seed
        )
        tree["prior"] = to_dataset(self.layout, prior, chains).assign_coords(draw=each)
        for group, responses in zip(["posterior", "prior"], simulated, strict=True):
            values = (
                (*SAMPLE, *observed.dims),
                np.reshape([draw() for draw in responses], (chains, -1, *observed.shape)),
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
        fewer_sds = smaller.layout.person_effects < self.layout.person_effects
        if fewer_sds or np.isclose(pieces, 0).any() or np.isclose(pieces, 1).any():
            return Note(
                text=(
                    "The smaller model fixes a probability or an SD on its boundary, where the"
                    " chi-square approximation fails; p is then usually too large."
                )
            )
        return None

    def results(self) -> dict[str, Any]:
        """Give this fit's entry in ``results.json``."""
        pathways = self.decoding.pathways.to_dict("index") if self.layout.moves else {}
        return {**super().results(), "states": self.layout.states, "pathways": pathways}
