"""Single trials given each person's own parameters: their density, and replications."""

import numpy as np

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.families import LOGISTIC
from bayes_seqcat.congruency.persons import Persons
from bayes_seqcat.congruency.population import Population
from bayes_seqcat.congruency.trials import Trials
from bayes_seqcat.data.series import changes


def draw_persons(population: Population, persons: Persons, points: Floats, seed: int) -> Floats:
    """Draw what was integrated out, giving shape (chain, draw, parameter, person)."""
    rng = np.random.default_rng([seed, 7])
    means, factors, latents = population.split(points.reshape(-1, points.shape[-1]))
    varying, drawn = factors.shape[1], np.repeat(means[..., None], len(persons), axis=-1)
    for d, latent in enumerate(latents):
        noise = rng.standard_normal((varying, len(persons)))
        drawn[d, :varying] = persons.evaluate(
            means[d], factors[d], latent.reshape(persons.latent, len(persons)), noise
        )[1]
    return drawn.reshape(*points.shape[:2], *drawn.shape[1:])


class Predictions:
    """The trials that a model uses, predicted from parameters of shape (parameter, person)."""

    def __init__(self, population: Population, trials: Trials) -> None:
        self.population, self.family = population, population.family
        self.design = population.design.observed(trials)
        starts = changes(trials.series.participant[trials.used])
        self.person, self.bounds = np.cumsum(starts) - 1, np.flatnonzero(starts)[1:]
        self.cell = trials.cell[trials.used]
        self.observed = (1 - trials.correct if self.family.name == LOGISTIC else trials.rt)[
            trials.used
        ]

    def _by_trial(self, parameters: Floats) -> tuple[Floats, dict[str, Floats]]:
        extras, coefficients = np.split(parameters, [self.population.extras])
        blocks = zip(coefficients.T, np.split(self.design, self.bounds, axis=1), strict=True)
        natural = self.family.by_trial(extras, self.person, self.cell)
        return np.concatenate([own @ x for own, x in blocks]), natural

    def replicate(self, parameters: Floats, rng: np.random.Generator) -> Floats:
        """Draw every trial again."""
        return self.family.draw(rng, *self._by_trial(parameters))

    def new_people(self, point: Floats, rng: np.random.Generator) -> Floats:
        """Draw as many people as there are from the population at a point."""
        [mean], [factor], _ = self.population.split(point[None])
        parameters = np.repeat(mean[:, None], len(self.bounds) + 1, axis=1)
        parameters[: len(factor)] += factor @ rng.standard_normal(
            (len(factor), parameters.shape[1])
        )
        return parameters

    def log_density(self, draws: Floats, trials: list[int] | slice = slice(None)) -> Floats:
        """Give the log density of trials, shape (chain, draw, trial)."""
        values = []
        for parameters in draws.reshape(-1, *draws.shape[2:]):
            predictor, extras = self._by_trial(parameters)
            chosen = {name: values[trials] for name, values in extras.items()}
            values.append(self.family.log_density(self.observed[trials], predictor[trials], chosen))
        # A shift can pass the fastest trial once that trial is left out.
        return np.reshape(values, (*draws.shape[:2], -1)).clip(-700)
