"""The SRN on each participant's own stimuli: as a regressor, and as a prior-predictive check."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import qmc

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.design import SRN
from bayes_seqcat.congruency.effects import HALVES
from bayes_seqcat.congruency.fit import CongruencyFit
from bayes_seqcat.congruency.prediction import Predictions
from bayes_seqcat.congruency.spec import Congruency
from bayes_seqcat.congruency.trials import NO_PREVIOUS, Trials
from bayes_seqcat.data.series import changes
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.sampling import Progress, silent
from bayes_seqcat.inference.theory import TheoryCheck
from bayes_seqcat.theories import srn
from bayes_seqcat.theories.cells import CELLS, CONTRASTS, SEQUENCE, group_means
from bayes_seqcat.theories.spec import MOST_LOCATIONS, Network, SrnPriors

REGRESSOR_NETWORKS = 5
PERIODS = 5
MODEL_REPLICATIONS = 400
# The SD across people of the log of their baseline, slope and noise.
PERSON_SDS = {"baseline_ms": 0.15, "slope_ms": 0.3, "noise_ms": 0.2}


def stimuli(trials: Trials, column: str) -> np.ndarray:
    """Number the locations, and refuse a column that a network cannot be trained on."""
    table = trials.series.table
    if len(levels := table.levels(column)) > MOST_LOCATIONS:
        raise InputError(
            f'Column "{column}" holds {len(levels):,} stimuli; the SRN takes {MOST_LOCATIONS}.'
        )
    needed = trials.used | np.roll(trials.used, -1)
    remedy = "Fill it in, or leave these rows out with `keep` under [data]."
    table.refuse(column, table.absent(column) & needed, "but the SRN needs it", remedy)
    return table.match(column, levels)


def scores(trials: Trials, column: str, network: Network, seed: Sequence[int]) -> Floats:
    """Train one network per person on all their trials, and give each row's score."""
    breaks = np.flatnonzero(trials.rules[NO_PREVIOUS])
    series, person = (
        np.insert(stimuli(trials, column), breaks, -1),
        np.insert(trials.series.participant, breaks, trials.series.participant[breaks]),
    )
    found = srn.run(network, np.split(series, np.flatnonzero(changes(person))[1:]), seed)
    return np.delete(np.concatenate(found), breaks + np.arange(len(breaks)))


def with_regressor(table: Table, trials: Trials, spec: Congruency) -> Table:
    """Add the mean score of several networks as a column, so that it is stored with a fit."""
    network = (spec.srn or SrnPriors()).network
    runs = [scores(trials, spec.stimulus[0], network, [13, k]) for k in range(REGRESSOR_NETWORKS)]
    values = np.empty(len(table))
    values[trials.series.original] = np.mean(runs, axis=0).round(4)
    codes, distinct = pd.factorize(values)
    column = pd.Categorical.from_codes(codes, pd.Index([f"{v:.4f}" for v in distinct]))
    return replace(table, cells=table.cells.assign(**{SRN.column: column}))


class Statistics:
    """The effects in one experiment, from the RTs of the trials that are used."""

    def __init__(self, trials: Trials) -> None:
        used = trials.used
        people, person = np.unique(trials.series.participant[used], return_inverse=True)
        self.people = np.array(trials.series.participants)[people]
        self.cell, self.type = 4 * person + trials.cell[used], 2 * person + trials.cell[used] % 2
        self.by_period = (trials.progress[used] * PERIODS).astype(int) * 4 * len(people) + self.cell
        late = trials.position[used] >= round(trials.length / 2)
        self.by_half = late * 4 * len(people) + self.cell
        ends = np.ceil(np.arange(PERIODS + 1) * trials.length / PERIODS - 0.5).astype(int)
        self.periods = [f"{ends[p] + 1}-{ends[p + 1]}" for p in range(PERIODS)]

    def __call__(self, rts: Sequence[Floats]) -> xr.Dataset:
        """Give each experiment's effects: means of people's own, among those who have the cells."""

        def means(group: np.ndarray, *shape: int) -> Floats:
            return np.reshape([group_means(y, group, prod(shape)) for y in rts], (-1, *shape))

        n = len(self.people)
        cells, by_period = means(self.cell, n, 4), means(self.by_period, PERIODS, n, 4)
        own = xr.Dataset(
            {
                "learning_effect_ms": (("draw", "participant"), means(self.type, n, 2) @ [-1, 1]),
                "sequence_effect_ms": (("draw", "participant"), cells @ CONTRASTS[SEQUENCE]),
                "sequence_effect_by_trials_ms": (
                    ("draw", "trials", "participant"),
                    by_period @ CONTRASTS[SEQUENCE],
                ),
            }
        )
        found = own.sum("participant") / own.count("participant").where(lambda count: count > 0)
        found["cell_mean_ms"] = (("draw", "participant", "cell"), cells)
        by_half = means(self.by_half, 2, n, 4)
        found["cell_mean_by_half_ms"] = (("draw", "half", "participant", "cell"), by_half)
        return found.assign_coords(
            half=list(HALVES), trials=self.periods, participant=self.people, cell=list(CELLS)
        )


def srn_check(fit: CongruencyFit, progress: Progress = silent) -> TheoryCheck:
    """Simulate the fit's own experiment from the SRN's priors, and from the RT model's."""
    spec, trials, seed = fit.record.congruency, fit.trials, fit.record.sampling.seed
    priors, rng = spec.srn or SrnPriors(), np.random.default_rng([seed, 14])
    statistics, predictions = Statistics(trials), Predictions(fit.population, trials)
    person, drawn, experiments = predictions.person, [], []
    for k, (u, v) in enumerate(qmc.LatinHypercube(2, rng=rng).random(priors.settings)):
        progress("training networks", k / priors.settings)
        network = Network(
            learning_rate=np.interp(u, [0, 1], priors.learning_rate),
            hidden=round(np.interp(v, [0, 1], priors.hidden)),
        )
        score, rts = scores(trials, spec.stimulus[0], network, [seed, 15, k])[trials.used], []
        for _ in range(priors.links):
            link = {
                n: getattr(priors, n)[0] * rng.lognormal(0, getattr(priors, n)[1])
                for n in PERSON_SDS
            }
            baseline, slope, noise = (
                (link[name] * rng.lognormal(0, sd, person[-1] + 1))[person]
                for name, sd in PERSON_SDS.items()
            )
            skewed = rng.standard_normal(len(score)) + rng.standard_exponential(len(score)) - 1
            rts.append(baseline + slope * score + noise * skewed / np.sqrt(2))
            drawn.append({**network.model_dump(include={"learning_rate", "hidden"}), **link})
        experiments.append(statistics(rts))

    points = np.array_split(fit.population.prior(rng, MODEL_REPLICATIONS), MODEL_REPLICATIONS // 10)
    by_model = [
        statistics([predictions.replicate(predictions.new_people(p, rng), rng) for p in batch])
        for batch in points
    ]
    return TheoryCheck.of(
        "the SRN",
        fit,
        pd.DataFrame(drawn),
        xr.concat(experiments, "draw"),
        xr.concat(by_model, "draw"),
        statistics([predictions.observed]).isel(draw=0),
    )
