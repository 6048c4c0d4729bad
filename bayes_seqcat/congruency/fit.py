"""A fitted congruency model, and all that can be asked of it."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pymc as pm

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency import model, posterior
from bayes_seqcat.congruency.checks import Statistics
from bayes_seqcat.congruency.classical import anova
from bayes_seqcat.congruency.coordinates import settle
from bayes_seqcat.congruency.design import Design
from bayes_seqcat.congruency.evidence import BayesFactor
from bayes_seqcat.congruency.families import LOGISTIC, Family
from bayes_seqcat.congruency.persons import reduce
from bayes_seqcat.congruency.population import Population
from bayes_seqcat.congruency.prediction import Predictions
from bayes_seqcat.congruency.spec import ERRORS, NO_REPETITIONS, Congruency, CongruencyModel
from bayes_seqcat.congruency.trials import REPEATED, Trials, code_trials
from bayes_seqcat.data.reading import SIMULATED_MARK
from bayes_seqcat.inference.fit import Fit, FitRecord
from bayes_seqcat.inference.predictive import check_table, replications
from bayes_seqcat.inference.records import Note
from bayes_seqcat.inference.summaries import flatten, summarise, thinned

REPLICATIONS, PRIOR_REPLICATIONS = 200, 100


def selected(trials: Trials, name: str) -> Trials:
    """Give the trials of a model: a companion has its own exclusions."""
    if name == NO_REPETITIONS:
        return trials.without(REPEATED, trials.repetition != 0)
    return trials.for_errors() if name == ERRORS else trials


def nested(smaller: Population, larger: Population) -> bool:
    """Tell whether one model is a special case of another."""
    a, b = smaller.design, larger.design
    same_bins = a.model.time == "none" or (
        (a.model.time == "smooth") == (b.model.time == "smooth")
        and np.array_equal(a.edges, b.edges)
    )
    # Without a sequence effect there is no threshold to estimate, and so no chi-square test.
    accounts_agree = b.model.account in (None, a.model.account) or (
        b.model.account != "threshold" and (a.model.account == "none" or not a.model.interaction)
    )
    varying = [{p.names[i] for i in np.flatnonzero(p.sd_prior)} for p in (smaller, larger)]
    within = (
        set(a.names) <= set(b.names) and varying[0] <= varying[1] and a.correlated <= b.correlated
    )
    return (
        smaller.family.name == larger.family.name
        and same_bins
        and accounts_agree
        and within
        and smaller.size < larger.size
    )


class CongruencyRecord(FitRecord):
    """A congruency fit's specification, scale and Bayes factors."""

    congruency: Congruency
    model: CongruencyModel
    family: Family
    bayes_factors: list[BayesFactor]


class CongruencyFit(Fit):
    """A fitted congruency model.

    Its posterior holds the effects in ms, and ``coefficient``, ``person_sd``, ``correlation`` and
    the family's extras on the family's own scale. ``tree["persons"]`` holds each person's draws.
    """

    family = "congruency"
    record_type = CongruencyRecord
    raw = posterior.RAW
    record: CongruencyRecord

    @property
    def compared(self) -> bool:
        """Whether this fit belongs in the comparison; a companion describes other observations."""
        return self.name not in (ERRORS, NO_REPETITIONS)

    @cached_property
    def trials(self) -> Trials:
        """Every row, coded, with the rules that exclude some."""
        return selected(
            code_trials(self.table, self.record.data, self.record.congruency), self.name
        )

    @cached_property
    def population(self) -> Population:
        """The model's terms and priors."""
        return Population(
            self.record.family,
            Design.of(self.record.model, self.trials, self.record.data.participant),
        )

    @cached_property
    def model(self) -> pm.Model:
        """The PyMC model that was sampled."""
        return model.build(
            self.population, settle(self.population, reduce(self.population, self.trials))[0]
        )

    @property
    def counts(self) -> dict[str, Any]:
        """The numbers of participants and trials, the RT unit, and what each rule removed."""
        return {
            "participants": self.ml.participants,
            "rows_used": self.ml.n,
            "rt_unit": self.trials.unit,
            "removed": self.trials.removed,
        }

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Mean, SD and central 95% interval, and the probability of each direction.

        ``negligible`` is the share of the posterior of an effect in ms within ``negligible_ms``.
        """
        names, values = flatten(self.posterior)
        values, limit = values.reshape(-1, len(names)), self.record.congruency.negligible_ms
        is_effect = [
            ("effect" in name or "difference" in name) and name.split("[")[0].endswith("_ms")
            for name in names
        ]
        return super().estimates.assign(
            p_positive=(values > 1e-9).mean(axis=0),
            p_negative=(values < -1e-9).mean(axis=0),
            negligible=np.where(is_effect, (np.abs(values) < limit).mean(axis=0), np.nan),
        )

    @cached_property
    def persons(self) -> pd.DataFrame:
        """Each person's shrunken sequence effect, with its 95% interval."""
        draws = self.tree["persons"][
            f"sequence_effect_{'percent' if self.name == ERRORS else 'ms'}"
        ]
        values = draws.to_numpy().reshape(-1, draws.shape[-1])
        table = pd.DataFrame(summarise(values), index=draws["participant"].to_index())
        return table.assign(p_positive=(values > 0).mean(axis=0))

    @cached_property
    def emergence(self) -> pd.Series:
        """The probability that the effect is beyond negligible from each period on, and not before.

        The last entry, ``"never"``, is the probability that it is not so at the end of training.
        Empty for a model in which the effect does not change.
        """
        course = self.posterior.get("sequence_effect_by_trials_ms")
        if course is None:
            return pd.Series(dtype=float)
        present = (
            course.to_numpy().reshape(-1, course.shape[-1]) > self.record.congruency.negligible_ms
        )
        onset = present.shape[1] - np.cumprod(present[:, ::-1], axis=1).sum(axis=1)
        shares = np.bincount(onset, minlength=present.shape[1] + 1) / len(onset)
        return pd.Series(
            shares, [*course["trials"].to_numpy().tolist(), "never"], name="probability"
        )

    @cached_property
    def anova(self) -> dict[str, Any]:
        """The classical tests on the same trials."""
        return anova(self.trials)

    def _person_draws(self) -> Floats:
        sampled, persons = self.tree["posterior"], self.tree["persons"].to_dataset()
        kept = sampled.to_dataset().isel(draw=thinned(sampled.sizes["draw"], persons.sizes["draw"]))
        return posterior.from_persons(
            self.population, persons, self.population.split(posterior.to_points(kept))[0]
        )

    @cached_property
    def checks(self) -> pd.DataFrame:
        """RT quantiles per cell, practice and serial correlation, beside their predictions."""
        predictions, statistics = (
            Predictions(self.population, self.trials),
            Statistics(self.trials, self.record.family),
        )
        rng, draws = np.random.default_rng([self.record.sampling.seed, 4]), self._person_draws()
        after = replications(predictions.replicate, draws[thinned(len(draws), REPLICATIONS)], rng)
        prior = self.population.prior(rng, PRIOR_REPLICATIONS)
        people = [predictions.new_people(point, rng) for point in prior]
        before = replications(predictions.replicate, people, rng)
        return check_table(statistics.labels, statistics, predictions.observed, after, before)

    def simulate(self, seed: int = 1) -> pd.DataFrame:
        """Simulate new people on the same trials, from one posterior draw.

        Trials that the model does not use get no RT, or no accuracy in the model of errors.
        """
        rng, trials, spec = np.random.default_rng([seed, 3]), self.trials, self.record.congruency
        points, predictions = (
            posterior.to_points(self.tree["posterior"].to_dataset()),
            Predictions(self.population, trials),
        )
        drawn = predictions.replicate(
            predictions.new_people(points[self.chosen_draw(seed)], rng), rng
        )
        frame = pd.DataFrame({name: self.table.typed(name) for name in self.table.cells})
        rows, frame[spec.rt] = trials.series.original[trials.used], np.nan
        if self.record.family.name == LOGISTIC and spec.correct:
            frame[spec.correct.column] = pd.Series(spec.correct.written(drawn == 0), rows)
        else:
            frame.loc[rows, spec.rt] = drawn.round(1) / (1000 if trials.unit == "s" else 1)
        return frame.assign(**{SIMULATED_MARK: True})

    def test_caveat(self, smaller: Self) -> Note | None:
        """Say why a chi-square test against a smaller model is doubtful or, if serious, void."""
        if not nested(smaller.population, self.population):
            return Note(text="The models are not nested.", serious=True)
        if smaller.population.sizes[1] < self.population.sizes[1]:
            return Note(
                text=(
                    "The smaller model fixes an SD across people at zero, its boundary, where the "
                    "chi-square approximation fails; p is then usually too large."
                )
            )
        return None

    def results(self) -> dict[str, Any]:
        """Give this fit's entry in ``results.json``."""
        return {
            **super().results(),
            "scale": self.record.family.scale,
            **self.record.model_dump(include={"bayes_factors"}),
            "emergence": self.emergence.to_dict(),
        }

    def shared_results(self) -> dict[str, Any]:
        """Give the entries of ``results.json`` that depend on the data but on no model."""
        return {"anova": self.anova}
