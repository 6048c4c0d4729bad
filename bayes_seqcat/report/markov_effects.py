"""A latent Markov report's covariate effects, person effects and pattern matching."""

import pandas as pd

from bayes_seqcat.markov import effect_plots
from bayes_seqcat.markov.fit import MarkovFit
from bayes_seqcat.markov.matching import CRITERIA, UNMATCHED
from bayes_seqcat.report.document import Block, Picture
from bayes_seqcat.report.wording import bracketed, digits_for, listed, number, table


def _changes(fit: MarkovFit) -> pd.DataFrame:
    """Give each curve's largest change from its first value, the surest first."""
    curves = fit.curves
    grouped = curves.groupby(["covariate", "quantity"], sort=False)
    curves = curves.assign(
        start=grouped["mean"].transform("first"), start_value=grouped["value"].transform("first")
    )
    size = curves["change_mean"].abs()
    largest = size == size.groupby([curves["covariate"], curves["quantity"]]).transform("max")
    changes = curves[(largest | ~curves["numeric"]) & (grouped.cumcount() > 0)]
    sureness = changes["change_mean"].abs() / changes["change_sd"].clip(1e-12)
    return changes.assign(clear=changes["change_lower"] * changes["change_upper"] > 0).loc[
        sureness.sort_values(ascending=False, kind="stable").index
    ]


def answer(fit: MarkovFit) -> list[str]:
    """State the clearest covariate effect, or that there is none."""
    if fit.curves.empty:
        return []
    changes = _changes(fit)
    if not changes["clear"].any():
        slopes = fit.estimates[fit.estimates.index.str.startswith("coefficient[")]
        if len(clear := slopes.index[slopes["lower"] * slopes["upper"] > 0]):
            return [f"The 95% interval excludes zero for {listed(clear)}."]
        return [
            f"No effect of {listed(changes['covariate'].str.split(' where ').str[0].unique())} has"
            " a 95% interval that excludes zero."
        ]
    top, digits = (
        changes[changes["clear"]].iloc[0],
        digits_for(changes[changes["clear"]].iloc[0]["change_sd"] * 4),
    )
    rest = f" Of {len(changes)} such changes, {changes['clear'].sum()} exclude zero." * (
        len(changes) > 1
    )
    return [
        f"Over {top['covariate']}, from {top['start_value']} to {top['value']}, {top['quantity']}"
        f" {'rises' if top['change_mean'] > 0 else 'falls'} from {number(top['start'], digits)} to"
        f" {number(top['mean'], digits)} (95% interval of the change"
        f" {number(top['change_lower'], digits)} to {number(top['change_upper'], digits)}).{rest}"
    ]


def cautions(fit: MarkovFit) -> list[str]:
    """Name the SDs that the data say little about."""
    found = fit.sensitivity
    if found.empty:
        return []
    weak = found.index[found["hardly_moved"] & found.index.str.startswith("person_sd")]
    return (
        [
            f"The data hardly move {listed(weak)} from the prior, so they say little about those"
            " differences between people."
        ]
        if len(weak)
        else []
    )


def effects(fit: MarkovFit) -> list[Block]:
    """Show curves, coefficients, the spread of people, and the sensitivity to priors."""
    if fit.layout.regression is None:
        return []
    blocks: list[Block] = [
        "The tables of states and transitions are for a typical person at the covariates' means."
    ]
    if not fit.curves.empty:
        caption = (
            "Each quantity over a covariate, with the others at their means; 95% intervals. A panel"
            " draws at most its eight largest effects."
        )
        blocks.append(Picture(f"curves_{fit.name}", caption, effect_plots.curves(fit)))
    rows = []
    for name, row in fit.estimates[
        fit.estimates.index.str.match(r"(coefficient|person_sd|correlation)\[")
    ].iterrows():
        prior = {}
        if name in fit.sensitivity.index:
            own = fit.sensitivity.loc[name]
            verdict = (
                "hardly moved"
                if own["hardly_moved"]
                else "prior matters"
                if own["sensitive"]
                else ""
            )
            prior = {
                "Posterior SD / prior SD": number(own["sd_ratio"]),
                "Power-scaling": number(own["power_scaling"], 3),
                " ": verdict,
            }
        rows.append(
            {
                "Parameter": name,
                "Mean [95% interval]": bracketed(row, digits_for(row["sd"])),
                **prior,
            }
        )
    caption = (
        "Coefficients are per unit of the covariate, in logits or in the response's own units (of"
        " its log, if lognormal); a linear error rate's is its whole change. Power-scaling above"
        " 0.05 means that a somewhat wider or narrower prior would change the estimate."
    )
    blocks.append(table(caption, rows))
    if fit.layout.person_effects:
        caption = (
            f"Each person's effects, with 95% intervals. persons_{fit.name}.csv also gives them as"
            " probabilities or means."
        )
        blocks.append(Picture(f"persons_{fit.name}", caption, effect_plots.person_effects(fit)))
    return blocks


def matching(fit: MarkovFit) -> list[Block]:
    """Cross the model's states with those that pattern matching assigns."""
    matches = fit.pattern_matches
    if matches.empty:
        return []
    patterns, rows, sentences = matches.attrs["patterns"], [], []
    expected = matches["model"].where(matches["model"].isin(patterns), UNMATCHED)
    for criterion in CRITERIA:
        assigned = matches[f"match_{criterion}"]
        sentences.append(f"{(assigned != expected).mean():.0%} at the {criterion}% criterion")
        for state in fit.layout.states:
            counts = assigned[matches["model"] == state].value_counts()
            rows.append(
                {
                    "Criterion": f"{criterion}%",
                    "Model's state": state,
                    **{name: counts.get(name, 0) for name in [*patterns, UNMATCHED]},
                }
            )
    return [
        (
            "Pattern matching assigns an occasion to the one pattern that enough of its responses"
            " agree with, and ignores the occasions around it. It disagrees with the model's"
            f" likeliest state on {listed(sentences)}."
        ),
        table("Occasions, by the model's state and the pattern that they match.", rows),
    ]
