"""The costs and benefits of strategies, as a section of a report."""

import pandas as pd

from bayes_seqcat.markov import costs as analyses
from bayes_seqcat.markov.effect_plots import around_shift
from bayes_seqcat.report.document import Block, Picture, Section
from bayes_seqcat.report.wording import bracketed, digits_for, listed, number, table


def answer(costs: pd.DataFrame) -> list[str]:
    """Say what happens to speed and accuracy at the shift."""
    first = costs[costs["of"] == "+0"].set_index("analysis")
    parts = []
    for analysis, subject, unit in [
        (analyses.SHIFT_RT, "RT", "%"),
        (analyses.SHIFT_ACCURACY, "accuracy", " points"),
    ]:
        if analysis in first.index:
            row = first.loc[analysis]
            verb = (
                "rises"
                if row["lower"] > 0
                else "falls"
                if row["upper"] < 0
                else "does not clearly change"
            )
            parts.append(
                f"{subject} {verb} ({number(row['mean'], 1)}{unit}; 95% interval"
                f" {number(row['lower'], 1)} to {number(row['upper'], 1)})"
            )
    return (
        [
            "At a shift from “{}” to “{}”, beyond practice, ".format(*costs.attrs["shift"])
            + f"{listed(parts)}."
        ]
        if parts
        else []
    )


def cautions(costs: pd.DataFrame, tolerated: float = 0.1) -> list[str]:
    """Count the training trials that have no state, if they exceed a share of all."""
    unknown, outside = costs.attrs["unknown_people"], costs.attrs["outside_occasions"]
    if unknown + outside <= tolerated * (unknown + outside + costs.attrs["trials"]):
        return []
    return [
        f"The costs leave out {unknown:,} training trials of people who are not in the fit, and"
        f" {outside:,} in blocks outside the occasions. `order` must give the number of training"
        " blocks before each occasion."
    ]


def section(costs: pd.DataFrame) -> Section:
    """Show every analysis that the data allow."""
    about = costs.attrs
    blocks: list[Block] = [
        (
            f"Each of {about['trials']:,} {'simulated ' * about['simulated']}training trials takes"
            f" the state of the {about['state_from']} occasion. Every analysis was repeated on"
            f" {analyses.PATHS} sampled paths and pooled, so its interval includes the doubt about"
            " the states. RTs are those of correct trials; 1% of the median RT is"
            f" {about['rt_ms'] / 100:.0f} ms."
        ),
        *cautions(costs, 0),
        *answer(costs),
    ]
    if answer(costs):
        caption = (
            "Training around a shift from “{}” to “{}”, against the stretch before it and adjusted"
            " for practice; 95% intervals.".format(*about["shift"])
        )
        blocks.append(Picture("around_shift", caption, around_shift(costs)))
    rows = [
        {
            "Analysis": row["analysis"],
            "Of": (
                f"occasion {row['of']}"
                if row["analysis"] in (analyses.SHIFT_RT, analyses.SHIFT_ACCURACY)
                else row["of"]
            ),
            "Estimate [95% interval]": bracketed(row, digits_for(row["sd"] * 2)),
            "P(> 0)": number(row["p_positive"], 3),
            "People": number(row["people"], 0),
            "Unit": row["unit"],
        }
        for _, row in costs.iterrows()
    ]
    caption = (
        "A positive exponent is speeding up, and a positive log-likelihood favours the power law."
        " Logan's theory puts the difference between the exponents of the SD and the mean at zero."
    )
    blocks += [table(caption, rows)] if rows else []
    every = [analyses.SHIFT_RT, analyses.EXPONENT, analyses.EXCEPTION_RT, analyses.EXPOSURE]
    if absent := [name for name in every if name not in set(costs["analysis"])]:
        blocks.append(
            f"Not estimated: {listed(absent)}. Each needs {analyses.FEWEST_PEOPLE} or more people;"
            " exceptions have to be listed; and presentations have to differ between the items of"
            " a block."
        )
    return Section("Costs and benefits", blocks)
