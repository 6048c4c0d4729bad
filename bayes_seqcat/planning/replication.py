"""One simulated experiment, fitted and scored."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.optimize import linear_sum_assignment

from bayes_seqcat.analysis.running import prepare
from bayes_seqcat.congruency.classical import anova
from bayes_seqcat.congruency.study import CongruencyStudy
from bayes_seqcat.errors import InputError, choices
from bayes_seqcat.inference.comparison import compare
from bayes_seqcat.inference.summaries import flatten, summary_table
from bayes_seqcat.markov.study import MarkovStudy
from bayes_seqcat.planning.sources import Job
from bayes_seqcat.theories.cells import SEQUENCE

ALPHA = 0.05
# Where the ANOVA keeps the classical test of each estimate.
CLASSICAL = {
    f"{SEQUENCE}_ms": ("interaction",),
    "effect_after_congruent_ms": ("pairs", "TC - TT"),
    "effect_after_incongruent_ms": ("pairs", "CC - CT"),
    "current_effect_ms": ("current",),
    "previous_effect_ms": ("previous",),
    "sequence_effect_by_half_ms[first half]": ("first_half", "interaction"),
    "sequence_effect_by_half_ms[second half]": ("second_half", "interaction"),
    "sequence_effect_change_ms": ("half_by_interaction",),
}
# The upper ends of the quantities that are positive.
BOUNDED = dict.fromkeys(["initial", "transition", "probability", "error"], 1.0)
BOUNDED |= dict.fromkeys(["person_sd", "sigma", "tau", "shift", "threshold_ms"], np.inf)
STATE_DIMENSIONS = ("state", "from_state", "to_state", "pattern_state")


class PlanError(InputError):
    """A mistake in the plan itself, which no other experiment would escape."""


def replicate(job: Job, scenario: str, design: dict[str, int], seed: int) -> dict[str, Any]:
    """Give ``converged``, ``estimates``, ``detected`` and whatever else the analysis allows."""
    analysis = job.varied(scenario, design, seed)
    frame, truth = job.experiment(analysis, design["participants"])
    study: Any = prepare(analysis, frame)
    names, found = [model.name for model in analysis.family.expanded], dict[str, Any](detected={})
    if len(names) > 1:
        fits = {name: study.fit(name, analysis.sampling) for name in names}
        fit, found = fits[job.featured], _compared(list(fits.values()))
        posterior, converged, draws = fit.posterior, fit.trusted, getattr(fit, "draws", None)
    else:
        sampled = study.sample(job.featured, analysis.sampling)
        posterior, converged = sampled.run.posterior, sampled.run.diagnostics.converged
        draws, found["converged"] = getattr(sampled, "draws", None), converged

    if isinstance(study, MarkovStudy):
        posterior, states = _named_as(truth, posterior)
        found["states_right"] = _states_right(study, job.featured, draws, states, frame)
    estimates, (keys, values) = summary_table(posterior), flatten(truth)
    estimates["truth"] = pd.Series(values.ravel(), keys)
    quantities = job.plan.quantities or (
        {} if analysis.markov else dict.fromkeys(list(CLASSICAL)[:3], 0.0)
    )
    tests = anova(study.trials) if isinstance(study, CongruencyStudy) else {}
    for name, null in quantities.items():
        if name not in estimates.index:
            raise PlanError(f'`quantities` names "{name}". {choices(name, estimates.index)}')
        if null <= 0 < BOUNDED.get(name.split("[")[0], 0) or null >= BOUNDED.get(
            name.split("[")[0], np.inf
        ):
            raise PlanError(
                f'No interval for "{name}" can hold {null:g}. Give a null value inside its range,'
                f' as in `quantities = {{ "{name}" = 0.1 }}`.'
            )
        row = estimates.loc[name]
        found["detected"][name] = {
            "bayesian": converged and not row["lower"] <= null <= row["upper"]
        }
        if tests and name in CLASSICAL and not null:
            *within, key = CLASSICAL[name]
            test = (tests[within[0]] if within else tests)[key]
            found["detected"][name] |= {"classical": bool(test["p"] < ALPHA), "d": test["d"]}
    shown = estimates.index.isin(list(quantities)) | (
        estimates["truth"].notna() & (estimates["sd"] > 1e-12)
    )
    return {**found, "estimates": estimates.loc[shown].drop(columns="sd").to_dict("index")}


def _compared(fits: list[Any]) -> dict[str, Any]:
    """Give each criterion's choice, and set the likelihood-ratio tests beside LOO."""
    comparison, by_name = compare(fits), {fit.name: fit for fit in fits}
    detected = {
        f"{test.larger} against {test.smaller}": {
            "bayesian": (
                compare([by_name[test.smaller], by_name[test.larger]]).preferred == test.larger
                and by_name[test.smaller].trusted
            ),
            **({} if np.isnan(test.p) else {"classical": bool(test.p < ALPHA)}),
        }
        for test in comparison.tests.itertuples()
    }
    level = comparison.level_with_best
    chosen = {
        "LOO": comparison.preferred,
        "LOO, by a clear margin": level[0] if len(level) == 1 else None,
        "BIC": next(iter(comparison.by_bic), None),
        "BIC, N = participants": next(iter(comparison.by_bic_participants), None),
    }
    return {"converged": all(fit.trusted for fit in fits), "detected": detected, "chosen": chosen}


def _named_as(truth: xr.Dataset, posterior: xr.Dataset) -> tuple[xr.Dataset, list[str]]:
    """Give each fitted state the name of the true one that it resembles. Others keep their own."""
    fitted, true = (list(dataset["state"].to_numpy()) for dataset in (posterior, truth))
    distance = np.zeros((len(fitted), len(true)))
    for name in (name for name in ("probability", "mu") if name in truth):
        ours, theirs = (d[name].mean(["chain", "draw"]).to_numpy() for d in (posterior, truth))
        scale = (
            posterior["sigma"].mean(["chain", "draw", "state"]).to_numpy() * 4
            if name == "mu"
            else 1
        )
        distance += (((ours[:, None] - theirs) / scale) ** 2).sum(axis=-1)
    if fitted == [f"S{k + 1}" for k in range(len(fitted))] or set(fitted) != set(true):
        pairs = dict(zip(*linear_sum_assignment(distance), strict=True))
        names = {
            s: true[pairs[k]] if k in pairs else f"{s} (surplus)" for k, s in enumerate(fitted)
        }
    else:
        names = dict(zip(fitted, fitted, strict=True))
    renamed = {
        d: [names[s] for s in posterior[d].to_numpy()]
        for d in STATE_DIMENSIONS
        if d in posterior.dims
    }
    return posterior.assign_coords(renamed), list(names.values())


def _states_right(
    study: MarkovStudy, name: str, draws: Any, states: list[str], frame: pd.DataFrame
) -> float:
    """Give the share of rows whose likeliest state, at the posterior mean, is the true one."""
    smoothed = study.likelihoods[name].states(draws.mean()[0], np.random.default_rng(0))[1]
    found = np.array(states)[smoothed.argmax(axis=0)][study.observations.occasion_of]
    return float((found == frame["true_state"].to_numpy()).mean())
