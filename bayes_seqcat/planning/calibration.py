"""Simulation-based calibration: where the truth ranks among the draws, when it came from the prior.

The analysis's simulation only lends its design and the scale of the priors. Each replication puts
new responses into that design, so that no prior and no exclusion depends on them.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from bayes_seqcat.analysis.running import prepare
from bayes_seqcat.analysis.spec import Analysis
from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.prediction import Predictions, draw_persons
from bayes_seqcat.congruency.study import CongruencyStudy
from bayes_seqcat.inference.spec import Sampling
from bayes_seqcat.inference.summaries import flatten, thinned
from bayes_seqcat.markov.labelling import Labeller
from bayes_seqcat.markov.parameters import Parameters
from bayes_seqcat.markov.posterior import RAW, to_dataset
from bayes_seqcat.markov.study import MarkovStudy
from bayes_seqcat.planning.sources import Job

DRAWS, BINS = 99, 10
LOG_LIKELIHOOD = "log-likelihood"
# The chance of calling a calibrated model miscalibrated, over all its quantities.
FALSE_ALARM = 0.01

type Ranked = tuple[dict[str, Floats], dict[str, Floats], bool]


@lru_cache(1)
def _template(analysis: str) -> Any:
    return prepare(Analysis.model_validate_json(analysis))


def replicate(job: Job, model: str, design: dict[str, int], seed: int) -> dict[str, Any]:
    """Give each quantity's rank among the thinned draws, whether or not they ``converged``."""
    template = _template(
        job.varied(model, design, job.analysis.sampling.seed).model_dump_json(exclude_unset=True)
    )
    rng, sampling = (
        np.random.default_rng([seed, 20]),
        job.analysis.sampling.model_copy(update={"seed": seed}),
    )
    family = _markov if isinstance(template, MarkovStudy) else _congruency
    truth, draws, converged = family(template, model, sampling, rng)
    ranks = {
        name: int((values < truth[name]).sum())
        for name, values in draws.items()
        if np.ptp(values) > 1e-9
    }
    return {"converged": converged, "ranks": ranks}


def _markov(template: Any, name: str, sampling: Sampling, rng: np.random.Generator) -> Ranked:
    layout, seen, likelihood = (
        template.layouts[name],
        template.observations,
        template.likelihoods[name],
    )
    truth = layout.prior(rng, 1)
    latent = rng.standard_normal(len(seen.participants) * layout.person_effects)
    one = likelihood.with_people(truth[0], latent) if layout.person_effects else truth[0]
    seen = replace(seen, responses=likelihood.simulate(one, rng, new_people=False)[1])
    alone = template.markov.model_copy(update={"models": (template.models[name],)})
    study = MarkovStudy(template.table, template.data, alone, seen)
    sampled = study.sample(name, sampling)
    labelled = Labeller(layout).exchangeable.sum() == len(layout.states)

    def quantities(draws: Parameters) -> dict[str, Floats]:
        """Where states could swap labels, only what no swap changes."""
        dataset = to_dataset(layout, draws).drop_vars(RAW, errors="ignore")
        if not labelled:
            responses = dataset[[key for key in ("probability", "mu", "sigma") if key in dataset]]
            first = (responses * dataset["initial"]).sum("state")
            invariant = {f"first_{key}": v for key, v in first.items()}
            invariant |= {f"highest_{key}": v for key, v in responses.max("state").items()}
            stay = np.einsum("dii->d", draws.transition)[None] / len(layout.states)
            dataset = dataset.drop_dims(
                [d for d in dataset.dims if str(d).endswith("state") or d == "effect"]
            )
            dataset = dataset.assign(invariant).assign(mean_stay=(("chain", "draw"), stay))
        keys, values = flatten(dataset)
        fit = [study.likelihoods[name].by_series(draws[d]).sum() for d in range(len(draws))]
        return {LOG_LIKELIHOOD: np.array(fit), **dict(zip(keys, values[0].T, strict=True))}

    kept = sampled.draws[thinned(len(sampled.draws), DRAWS)]
    return quantities(one[None]), quantities(kept), sampled.run.diagnostics.converged


def _congruency(template: Any, name: str, sampling: Sampling, rng: np.random.Generator) -> Ranked:
    population, trials = template.prepared[name].population, template.trials
    predictions, truth = Predictions(population, trials), population.prior(rng, 1)
    people, rt = predictions.new_people(truth[0], rng), trials.rt.copy()
    rt[trials.used] = predictions.replicate(people, rng)
    model, family = population.design.model, population.family
    priors = model.priors.model_copy(update={"scale": (family.centre, family.unit)})
    alone = {
        "models": (model.model_copy(update={"priors": priors, "extends": ()}),),
        "accounts": False,
    }
    study = CongruencyStudy(
        template.table,
        template.data,
        template.spec.model_copy(update=alone),
        replace(trials, rt=rt),
    )
    sampled, predictions = study.sample(name, sampling), Predictions(population, study.trials)

    def quantities(points: Floats, persons: Floats) -> dict[str, Floats]:
        mean, factor, _ = population.split(points)
        sd, correlation = population.covariance.reported(factor)
        found = {LOG_LIKELIHOOD: predictions.log_density(persons)[0].sum(axis=-1)}
        found |= dict(zip(population.names, mean.T, strict=True))
        found |= {f"SD of {term}": v for term, v in zip(population.names, sd.T, strict=False)}
        return found | {f"correlation {k + 1}": v for k, v in enumerate(correlation.T)}

    points = sampled.run.points.reshape(-1, sampled.density.size)
    points = points[thinned(len(points), DRAWS)]
    persons = draw_persons(population, sampled.persons, points[None], sampling.seed)
    return (
        quantities(truth, people[None, None]),
        quantities(points, persons),
        sampled.run.diagnostics.converged,
    )


def uniformity(ranks: pd.DataFrame) -> pd.DataFrame:
    """Test each column of ranks for uniformity, and give the coverage of central intervals.

    A chi-square test over bins finds a wrong width, and a test of the mean rank finds a bias. ``p``
    is the smaller of the two, adjusted for both and for the number of quantities.
    """
    rows = {}
    for name, column in ranks.items():
        share = (column.dropna().to_numpy() + 0.5) / (DRAWS + 1)
        binned = stats.chisquare(np.histogram(share, BINS, (0, 1))[0]).pvalue
        shifted = 2 * stats.norm.sf(abs(share.mean() - 0.5) * np.sqrt(12 * len(share)))
        coverage = {
            f"coverage_{level}": (abs(share - 0.5) < level / 200).mean() for level in (50, 90)
        }
        rows[name] = {"p": 1 - (1 - min(binned, shifted)) ** (2 * ranks.shape[1]), **coverage}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("quantity")
    return table.assign(uniform=table["p"] > FALSE_ALARM)
