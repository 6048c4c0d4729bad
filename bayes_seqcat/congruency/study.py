"""Fitting the congruency models to one table."""

from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency import model, posterior
from bayes_seqcat.congruency.coordinates import settle
from bayes_seqcat.congruency.design import INTERACTION, SRN, Design
from bayes_seqcat.congruency.effects import Effects
from bayes_seqcat.congruency.evidence import bayes_factors
from bayes_seqcat.congruency.families import LOGISTIC, Family
from bayes_seqcat.congruency.fit import CongruencyFit, CongruencyRecord, nested, selected
from bayes_seqcat.congruency.integration import Marginal
from bayes_seqcat.congruency.network import stimuli, with_regressor
from bayes_seqcat.congruency.persons import Persons, reduce
from bayes_seqcat.congruency.population import Population
from bayes_seqcat.congruency.prediction import Predictions, draw_persons
from bayes_seqcat.congruency.spec import ERRORS, FREE, NO_REPETITIONS, Congruency, CongruencyModel
from bayes_seqcat.congruency.trials import Trials, code_trials, needed_columns
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference import loo
from bayes_seqcat.inference.density import Density
from bayes_seqcat.inference.quadrature import integration_notes
from bayes_seqcat.inference.records import MaximumLikelihood
from bayes_seqcat.inference.sampling import Draws, Progress, sample, silent
from bayes_seqcat.inference.spec import Sampling
from bayes_seqcat.inference.storage import versions
from bayes_seqcat.inference.summaries import thinned
from bayes_seqcat.spec import Spec
from bayes_seqcat.theories.cells import CELLS

PERSON_DRAWS = 1000


@dataclass(frozen=True)
class Prepared:
    """One model with its trials, checked and ready to fit."""

    population: Population
    trials: Trials
    persons: Persons
    seconds: float


class Sampled(NamedTuple):
    """A run of NUTS, with the people's coordinates and the mode that it started from."""

    run: Draws
    persons: Persons
    mode: Floats
    density: Density
    effects: Effects
    seconds: float


class CongruencyStudy:
    """The models of one analysis, and the companions that are fitted beside them."""

    def __init__(self, table: Table, data: Data, spec: Congruency, trials: Trials) -> None:
        if spec.srn:
            stimuli(trials, spec.stimulus[0])
        if any(m.account == "srn" for m in spec.expanded):
            table = with_regressor(table, trials, spec)
            trials = code_trials(table, data, spec)
        self.table, self.data, self.spec, self.trials = table, data, spec, trials
        self._shared = spec.model_copy(update={"models": (), "accounts": False, "simulation": None})
        self.prepared = {m.name: self._prepare(m) for m in spec.expanded}
        for larger in spec.expanded:
            for name in larger.extends:
                if not nested(
                    self.prepared[name].population, self.prepared[larger.name].population
                ):
                    raise InputError(
                        f'Model "{larger.name}" extends "{name}", which is not a special case of'
                        " it.\n`extends` belongs on the model with more terms, in the same family."
                    )
        for companion in self._companions():
            self.prepared[companion.name] = self._prepare(companion)
        self.names = list(self.prepared)

    def inputs(self, name: str) -> tuple[list[Spec], list[str]]:
        """Give the options and the columns that one model's fit depends on, beside ``data``."""
        own = self.prepared[name].population.design.model
        alone = self._shared.model_copy(update={"models": (own,)})
        return [alone], needed_columns(self.data, alone)[0] + [SRN.column] * (own.account == "srn")

    def counts(self) -> pd.DataFrame:
        """Count each person's rows, and the trials of each cell that the RT models use."""
        trials = self.trials
        cells = {name: trials.used & (trials.cell == i) for i, name in enumerate(CELLS)}
        rows = pd.DataFrame({"rows": 1, **cells, "excluded": ~trials.used})
        totals = rows.groupby(trials.series.participant).sum()
        return totals.set_axis(pd.Index(trials.series.participants, name="participant"))

    def _companions(self) -> list[CongruencyModel]:
        """Give the error-rate model and the first model without repetitions, where they apply."""
        companions = []
        first = max(self.spec.expanded, key=lambda model: model.freedom)
        if (self.trials.repetition[self.trials.used] == 1).any() and not selected(
            self.trials, NO_REPETITIONS
        ).empty_cells():
            update = {"name": NO_REPETITIONS, "extends": (), "interaction": True, "account": None}
            update |= {"formula": ""} if "repetition" in first.formula else {}
            companions.append(first.model_copy(update=update))
        errors = selected(self.trials, ERRORS)
        if (errors.correct[errors.used] == 0).any():
            companions.append(CongruencyModel(name=ERRORS, time="none", practice=False))
        return companions

    def _prepare(self, spec: CongruencyModel) -> Prepared:
        began, trials = perf_counter(), selected(self.trials, spec.name)
        family = Family.of(
            LOGISTIC if spec.name == ERRORS else spec.family, trials, spec.priors.scale
        )
        population = Population(family, Design.of(spec, trials, self.data.participant))
        return Prepared(population, trials, reduce(population, trials), perf_counter() - began)

    def sample(self, name: str, sampling: Sampling, progress: Progress = silent) -> Sampled:
        """Sample one of the models, and do no more."""
        prepared = self.prepared[name]
        began, population, trials = (
            perf_counter() - prepared.seconds,
            prepared.population,
            prepared.trials,
        )
        progress("compiling and finding the mode", None)
        persons, mode = settle(population, prepared.persons)
        density, effects = model.density(population, persons), Effects(population, trials)
        start = np.pad(mode, (0, density.size - len(mode)))
        run = sample(
            density,
            start,
            lambda points: posterior.reported(population, effects, points),
            sampling,
            progress,
        )
        return Sampled(run, persons, mode, density, effects, perf_counter() - began)

    def fit(self, name: str, sampling: Sampling, progress: Progress = silent) -> CongruencyFit:
        """Fit one of the models."""
        run, persons, mode, density, effects, seconds = self.sample(name, sampling, progress)
        population, trials = self.prepared[name].population, self.prepared[name].trials
        progress("cross-validating", None)
        validation = _Validation(population, trials, persons, mode, run.points, sampling)
        pointwise = validation.pointwise()
        budget = 0 if name in (ERRORS, NO_REPETITIONS) else sampling.refits
        summary, by_unit = loo.leave_one_out(
            pointwise, validation.refit, budget, progress, validation.method
        )
        points, factors = run.points.reshape(-1, density.size), []
        if population.design.model.freedom == FREE:
            index = population.names.index(INTERACTION)
            factors = bayes_factors(
                density, points, index, population.mean_prior[1][index], population.family.unit
            )
        error = validation.marginal.error(points[-1, : population.size])
        record = CongruencyRecord(
            data=self.data.model_copy(update={"files": ()}),
            sampling=sampling,
            congruency=self._shared,
            model=population.design.model,
            family=population.family,
            ml=MaximumLikelihood(
                log_likelihood=validation.marginal.maximum(),
                parameters=population.size,
                n=int(trials.used.sum()),
                participants=len(persons),
            ),
            loo=summary,
            diagnostics=run.diagnostics,
            bayes_factors=factors,
            integration_error=error,
            notes=integration_notes(error),
            versions=versions(),
        )
        predictions = Predictions(population, trials)
        groups = {
            "posterior": run.posterior.merge(posterior.raw(population, run.points)),
            "sample_stats": run.statistics,
            "log_likelihood": xr.Dataset({"trials": pointwise}),
            "observed_data": xr.Dataset({"trials": ("trial", predictions.observed)}),
            "loo": by_unit,
            "persons": posterior.of_persons(
                population, effects, validation.person_draws, validation.names
            ),
        }
        return CongruencyFit(xr.DataTree.from_dict(groups), record, self.table, seconds)


class _Validation:
    """The pointwise log-likelihood of one fit, by participant or, if they are few, by trial."""

    def __init__(
        self,
        population: Population,
        trials: Trials,
        persons: Persons,
        mode: Floats,
        points: Floats,
        sampling: Sampling,
    ) -> None:
        self.population, self.trials, self.persons = population, trials, persons
        self.mode, self.points, self.sampling = mode, points, sampling
        self.marginal = Marginal(population, persons, mode, sampling.seed)
        self.by_participant = len(persons) >= loo.FEWEST_PARTICIPANTS
        self.method = f"PSIS, {self.marginal.method}" if self.by_participant else "PSIS"
        self.names = np.array(trials.series.participants)[
            np.unique(trials.series.participant[trials.used])
        ]

    def _thinned(self, points: Floats, most: int) -> Floats:
        return points[:, thinned(points.shape[1], most // len(points))]

    @cached_property
    def person_draws(self) -> Floats:
        """Each person's parameters, shape (chain, draw, parameter, person)."""
        return draw_persons(
            self.population,
            self.persons,
            self._thinned(self.points, PERSON_DRAWS),
            self.sampling.seed,
        )

    def _by_person(self, points: Floats, people: list[int] | None = None) -> Floats:
        points = (
            self._thinned(points, PERSON_DRAWS) if self.persons.latent and not people else points
        )
        values = self.marginal(
            points.reshape(-1, points.shape[-1])[:, : self.population.size], people
        )
        return values.reshape(*points.shape[:2], -1)

    def pointwise(self) -> xr.DataArray:
        if self.by_participant:
            values, unit, labels = self._by_person(self.points), "participant", self.names
        else:
            labels, unit = np.arange(self.trials.used.sum()), "trial"
            draws = self.person_draws[:, :: loo.draw_step(PERSON_DRAWS, len(labels))]
            values = Predictions(self.population, self.trials).log_density(draws)
        coords = {"chain": np.arange(len(values)), "draw": np.arange(values.shape[1]), unit: labels}
        return xr.DataArray(values, coords, ("chain", "draw", unit))

    def refit(self, unit: int) -> Floats:
        if self.by_participant:
            rest = self.persons.lanes(np.delete(np.arange(len(self.persons)), unit))
        else:
            left_out = np.arange(len(self.trials.rt)) == np.flatnonzero(self.trials.used)[unit]
            rest = settle(
                self.population, reduce(self.population, self.trials.without("left out", left_out))
            )[0]
        density = model.density(self.population, rest)
        points = loo.resample(
            density, np.pad(self.mode, (0, density.size - len(self.mode))), self.sampling
        )
        if self.by_participant:
            return self._by_person(points, [unit])
        draws = draw_persons(self.population, rest, points, self.sampling.seed)
        return Predictions(self.population, self.trials).log_density(draws, [unit])
