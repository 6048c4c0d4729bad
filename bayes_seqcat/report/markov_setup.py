"""A latent Markov report's account of the data, the models and the methods."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayes_seqcat.markov.coding import Column
from bayes_seqcat.markov.fit import MarkovFit
from bayes_seqcat.markov.spec import State
from bayes_seqcat.report.document import Block
from bayes_seqcat.report.wording import counted, listed, table


def data(fit: MarkovFit) -> list[Block]:
    """Describe the observations, and account for every row."""
    seen, counts = fit.observations, fit.counts
    shortest, longest = seen.lengths.min(), seen.lengths.max()
    length = (
        counted(longest, "occasion")
        if shortest == longest
        else f"{shortest:,} to {longest:,} occasions"
    )
    tally = {
        "Rows read": fit.table.rows_read,
        "Rows not selected under [data]"
        + " or as poor learners'" * bool(fit.table.poor_learners): (
            fit.table.rows_read - len(fit.table)
        ),
        "Poor learners excluded": fit.table.poor_learners,
        "Rows of items that are not modelled": len(fit.table) - seen.rows_used,
        "Rows used": seen.rows_used,
        "Occasions with no row, kept as missing": seen.added,
        "Occasions with no response": counts["occasions_without_responses"],
        "Participants with no response": counts["participants_without_responses"],
    }
    responses = [
        {
            "Response": column.name,
            "Family": column.family,
            "What is modelled": _modelled(column),
            "Missing": f"{missing:,}",
        }
        for column, missing in zip(seen.columns, np.isnan(seen.responses).sum(axis=0), strict=True)
    ]
    return [
        (
            f"{counted(counts['participants'], 'participant')} gave"
            f" {counted(counts['series'], 'series', 'series')} of {length}, {counts['occasions']:,}"
            " in all. A missing response is skipped, and its time step is kept."
        ),
        table(
            "Where the rows went.",
            [{"": what, "Count": f"{n:,}"} for what, n in tally.items() if n],
        ),
        table("The responses.", responses),
    ]


def _modelled(column: Column) -> str:
    return {
        "bernoulli": (
            f"probability of {listed(column.levels[1:], quote=True)}, against"
            f" {listed(column.levels[:1], quote=True)}"
        ),
        "binomial": "probability of a success on each trial",
        "categorical": f"probabilities of {listed(column.levels, quote=True)}",
        "normal": "mean (mu) and SD (sigma)",
        "lognormal": "mean (mu) and SD (sigma) of its log",
    }[column.family]


def models(fits: Sequence[MarkovFit], featured: MarkovFit) -> list[Block]:
    """State every model and its priors."""
    chain = (
        "At each occasion a person is in one hidden state. The first is drawn from the starting "
        "probabilities, and each later one from the transition probabilities of the state before. "
        if featured.observations.lengths.max() > 1
        else (
            "With one occasion each, these are latent class models: a person is in one hidden"
            " state. "
        )
    )
    rows = [
        {
            "Model": fit.name,
            "States": _states(fit) + _formulas(fit),
            "Free parameters": fit.ml.parameters,
        }
        for fit in fits
    ]
    priors: dict[tuple[str, str], list[str]] = {}
    for fit in fits:
        for prior in _priors(fit):
            priors.setdefault(prior, []).append(fit.name)
    prior_rows = [
        {
            "Parameter": parameter,
            "Prior": prior,
            "Models": "all" if len(names) == len(fits) else ", ".join(names),
        }
        for (parameter, prior), names in priors.items()
    ]
    return [
        chain + "Given the state, responses are independent. The states are summed out of the"
        " likelihood.",
        table("The models.", rows),
        table("The priors of the free parameters.", prior_rows),
    ]


def _states(fit: MarkovFit) -> str:
    states = fit.record.model.states
    if not isinstance(states, dict):
        return f"{states}, exploratory"
    return "; ".join(f"{name}: {_in_words(state)}" for name, state in states.items())


def _formulas(fit: MarkovFit) -> str:
    model, text = fit.record.model, ""
    for part in ("initial", "transition", "emission"):
        given = getattr(model, part)
        for key, formula in given.items() if isinstance(given, dict) else [("", given)]:
            text += f"; {part}{f' of {key}' * bool(key)} {formula}"
    return text + f" (the row being {model.move_covariate} drives a move)" * bool(model.transition)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "(" + ", ".join(f"{key} = {_shown(item)}" for key, item in value.items()) + ")"
    return (
        " ".join(value)
        if isinstance(value, tuple)
        else f"{value:g}"
        if isinstance(value, float)
        else value
    )


def _in_words(state: State) -> str:
    phrases = {
        "like": "leans toward {}",
        "pattern": "follows {}",
        "error": "error rate {}",
        "same_error_as": "error rate as in {}",
        "fixed": "fixed at {}",
        "start": "start {}",
        "moves": "moves {}",
    }
    given = {key: getattr(state, key) for key in phrases}
    parts = [
        phrases[key].format(_shown(value))
        for key, value in given.items()
        if value not in (None, {})
    ]
    return (
        ", ".join(
            parts + ["linearly"] * (state.error_scale == "linear") + ["absorbing"] * state.absorbing
        )
        or "free"
    )


def _priors(fit: MarkovFit) -> list[tuple[str, str]]:
    priors, layout, states = (
        fit.record.model.priors,
        fit.layout,
        fit.record.model.named_states.values(),
    )
    found = []
    if layout.sticks.source[layout.initial].any():
        found.append(("starting probabilities", f"Dirichlet({priors.start:g}, …)"))
    if layout.sticks.source[layout.transition].any():
        found.append(
            (
                "transitions from a state",
                f"Dirichlet: {priors.stay:g} for staying, {priors.move:g} for each move",
            )
        )
    if layout.sticks.source[layout.probability].any():
        found.append(("response probabilities", f"Beta or Dirichlet({priors.level:g}, …)"))
    if layout.outcomes and any(state.like for state in states):
        found.append(
            (
                "probability of the level leaned toward",
                f"{priors.like:g} in place of {priors.level:g}",
            )
        )
    if any(state.pattern and state.fixed_error is None for state in states):
        found.append(("twice an error rate", "Beta({:g}, {:g})".format(*priors.error)))
    for (k, c), scale in np.ndenumerate(layout.mu.scale):
        name, sigma = layout.continuous[c].name, layout.log_sigma
        if scale:
            found.append((f"mu of {name}", f"Normal({layout.mu.offset[k, c]:.4g}, {scale:.3g})"))
        if sigma.scale[k, c]:
            prior = (
                f"{layout.floor[k, c]:.2g} + LogNormal(log {np.exp(sigma.offset[k, c]):.3g},"
                f" {sigma.scale[k, c]:g})"
            )
            found.append((f"sigma of {name}", prior))
    if layout.regression and layout.regression.sizes[0]:
        found.append(
            (
                "a coefficient, per two SDs of its covariate",
                f"Normal(0, {priors.coefficient:g}) in logits, or in halves of a response's SD",
            )
        )
    if layout.regression and layout.person_effects:
        found.append(
            (
                "the SD of a person effect",
                f"HalfNormal({priors.person:g}) in logits, or in a response's SDs",
            )
        )
        found += [("their correlations", f"LKJ({priors.correlation:g})")] * bool(
            layout.regression.sizes[2]
        )
    return list(dict.fromkeys(found))


def methods(fits: Sequence[MarkovFit], featured: MarkovFit) -> str:
    """Write the model's part of the methods paragraph."""
    seen, counts = featured.observations, featured.counts
    kind = "latent Markov" if seen.lengths.max() > 1 else "latent class"
    sizes = sorted({len(fit.layout.states) for fit in fits})
    families = [column.family for column in seen.columns]
    responses = listed(counted(families.count(f), f"{f} response") for f in dict.fromkeys(families))
    priors = "; ".join(f"{parameter}: {prior}" for parameter, prior in _priors(featured))
    return (
        f"We fitted {counted(len(fits), f'{kind} model')} with {listed(sizes)}"
        f" state{'s' * (sizes != [1])} to {'simulated ' * featured.table.simulated}data from"
        f" {counted(counts['participants'], 'participant')} ({counts['occasions']:,} occasions,"
        f" with {responses} each). States were summed out with the forward algorithm, and missing"
        " responses were taken to be missing at random."
        f" {f'The priors of “{featured.name}” were as follows: {priors}. ' if priors else ''}Chains"
        f" started near the best mode found from {featured.tree['modes'].attrs['starts']} random"
        " starts, which also gave the maximum likelihood, and exchangeable states were relabelled"
        " by matching their response profiles."
    )
