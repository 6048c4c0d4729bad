"""A congruency report's findings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_seqcat.congruency import plots
from bayes_seqcat.congruency.effects import HALVES
from bayes_seqcat.congruency.fit import CongruencyFit
from bayes_seqcat.congruency.spec import ERRORS, NO_REPETITIONS
from bayes_seqcat.report import accounts, congruency_setup
from bayes_seqcat.report import congruency_answer as answer
from bayes_seqcat.report.checks import check_summary
from bayes_seqcat.report.document import Block, Chapters, Picture, Section, Table
from bayes_seqcat.report.wording import (
    bracketed,
    counted,
    digits_for,
    listed,
    number,
    p_value,
    table,
)
from bayes_seqcat.theories.cells import CELLS, SEQUENCE

EFFECTS = {
    SEQUENCE: "Sequence effect: (TC − TT) − (CC − CT)",
    "effect_after_congruent": "Congruency effect after T: TC − TT",
    "effect_after_incongruent": "Congruency effect after C: CC − CT",
    "current_effect": "Current trial: C − T",
    "previous_effect": "Previous trial: C − T",
}
WITHIN = "Bars are 95% intervals for each cell about the mean of the four."


def chapters(fits: Sequence[CongruencyFit], featured: CongruencyFit) -> Chapters:
    """Describe one fit in detail, beside the others' headline and the classical tests."""
    by_name, compared = {fit.name: fit for fit in fits}, [fit for fit in fits if fit.compared]
    errors = by_name.get(ERRORS)
    on_errors = answer.errors(featured, errors) if errors and errors.trusted else ""
    sections = {
        f"Effects under “{featured.name}”": _effects(featured, compared),
        "Evidence for and against": _evidence(featured),
        "Over training": _over_training(featured),
        "Which account?": accounts.blocks(compared),
        "Groups and covariates": _covariates(featured),
        "People": _people(featured),
        "Stimulus repetitions": _repetitions(answer.with_repetitions(by_name), by_name),
        "Errors": _errors(errors, on_errors) if errors else [],
        "Classical tests": _classical(featured.anova),
    }
    course = " The grey band is the negligible range." * (not featured.emergence.empty)
    checks = Picture(
        "rt_checks",
        "RT quantiles per cell, practice and serial correlation.",
        plots.rt_checks(featured),
    )
    timing = f"{answer.timing(featured)} {on_errors}".strip()
    found = [answer.effect(featured), timing, accounts.answer(compared)]
    return Chapters(
        answer=list(filter(None, found)),
        warnings=answer.cautions(featured, by_name),
        lead=Picture(
            "cells",
            f"Expected RTs under “{featured.name}”. {WITHIN}{course}",
            plots.cells(featured),
        ),
        data=congruency_setup.data(featured),
        model=congruency_setup.models(fits, featured),
        findings=[Section(title, blocks) for title, blocks in sections.items() if blocks],
        checks=[*check_summary(featured.checks, featured.name), checks],
        check_table=featured.checks,
        methods=congruency_setup.methods(featured),
        files={
            "exclusions": pd.DataFrame(
                featured.trials.removed.items(), columns=["rule", "removed"]
            ),
            "anova": (
                pd.DataFrame.from_dict(_tests(featured.anova), orient="index")
                .rename_axis("test")
                .reset_index()
            ),
            **{f"persons_{fit.name}": fit.persons.reset_index() for fit in compared},
        },
    )


def _estimates(caption: str, rows: Mapping[str, Any], unit: str = "ms") -> Table:
    return table(
        caption,
        (
            {
                "": label,
                f"{unit} [95% interval]": bracketed(row, 1 + (unit != "ms")),
                "P(> 0)": number(row["p_positive"], 3),
                "P(< 0)": number(row["p_negative"], 3),
                **({"P(negligible)": number(row["negligible"], 3)} if unit == "ms" else {}),
            }
            for label, row in rows.items()
        ),
    )


def _contrasts(fit: CongruencyFit, suffix: str) -> dict[str, Any]:
    return {label: fit.estimates.loc[f"{name}_{suffix}"] for name, label in EFFECTS.items()}


def _effects(fit: CongruencyFit, fits: Sequence[CongruencyFit]) -> list[Block]:
    estimates, limit = fit.estimates, fit.record.congruency.negligible_ms
    cells = [
        {
            "Cell": cell,
            "Expected RT [95% interval]": bracketed(estimates.loc[f"cell_mean_ms[{cell}]"], 1),
            "Mean of people's means": number(fit.anova["cell_means_ms"][cell], 1),
        }
        for cell in CELLS
    ]
    blocks: list[Block] = [
        _estimates(
            "A positive sequence effect means a smaller congruency effect after an incongruent"
            f" trial. Negligible means within {limit:g} ms of zero.",
            _contrasts(fit, "ms"),
        ),
        table("The four cells in ms, named by the previous and then the current trial.", cells),
    ]
    if sum(other.record.model.freedom > 0 for other in fits) > 1:
        rows = {
            other.name + " (failed its checks)" * (not other.trusted): other.estimates.loc[
                answer.HEADLINE
            ]
            for other in fits
            if other.record.model.freedom
        }
        blocks.append(_estimates("The sequence effect under each model.", rows))
    own = estimates[~estimates.index.str.split("[").str[0].str.endswith("_ms")]
    parameters = [
        {"Parameter": name, "Mean [95% interval]": bracketed(row, digits_for(row["sd"]))}
        for name, row in own.iterrows()
    ]
    return [
        *blocks,
        Section(
            "All parameters",
            [table(f"Coefficients are on the scale of {fit.record.family.scale}.", parameters)],
        ),
    ]


def _evidence(fit: CongruencyFit) -> list[Block]:
    if not fit.record.bayes_factors:
        return []
    rows = [
        {"Prior": width, "Its SD": f"{factor.prior_sd:.3g}", "Bayes factor": answer.odds(factor)}
        for width, factor in zip(
            ["narrow", "as fitted", "wide"], fit.record.bayes_factors, strict=True
        )
    ]
    scale = fit.record.family.scale
    caveat = f" No interaction on the scale of {scale} is not the same as none in ms." * (
        scale != "ms"
    )
    return [
        (
            "The Bayes factor asks whether the population's interaction is exactly zero, while"
            " people may still differ. A wider prior expects a larger effect, and so counts a"
            f" small one against it.{caveat}"
        ),
        table(
            f"Savage-Dickey Bayes factors under three normal priors, on the scale of {scale}.", rows
        ),
    ]


def _over_training(fit: CongruencyFit) -> list[Block]:
    if not (sentence := answer.timing(fit)):
        return []
    estimates, periods = fit.estimates, list(fit.emergence.index[:-1])
    rows = {
        half.capitalize(): estimates.loc[f"sequence_effect_by_half_ms[{half}]"] for half in HALVES
    }
    rows["Second half − first half"] = estimates.loc["sequence_effect_change_ms"]
    if len(periods) > 2 and fit.record.model.time != "smooth":
        rows |= {
            f"Trials {period}": estimates.loc[f"sequence_effect_by_trials_ms[{period}]"]
            for period in periods
        }
    blocks: list[Block] = [
        sentence,
        _estimates("The sequence effect over training.", rows),
    ]
    if len(periods) > 2:
        caption = (
            f"The probability that the effect is above {fit.record.congruency.negligible_ms:g} ms"
            " by this point, and stays so to the end."
        )
        blocks.append(Picture("emergence", caption, plots.emergence(fit)))
    return blocks


def _covariates(fit: CongruencyFit) -> list[Block]:
    if "level" not in fit.posterior.dims:
        return []
    names = {
        "sequence_effect": "Sequence effect",
        "current_effect": "Congruency effect",
        "mean_rt": "Mean RT",
    }
    rows = []
    for dim, word in [("level", "by_level"), ("difference", "difference")]:
        for label in fit.posterior[dim].to_numpy():
            found = {
                title: fit.estimates.loc[f"{name}_{word}_ms[{label}]"]
                for name, title in names.items()
            }
            positive = number(found["Sequence effect"]["p_positive"], 3)
            rows.append(
                {
                    "": label,
                    **{title: bracketed(row, 1) for title, row in found.items()},
                    "P(sequence effect > 0)": positive,
                }
            )
    caption = (
        "In ms with 95% intervals, with everyone set to each level in turn. A number is set one SD"
        " either side of its mean. An effect can differ freely between levels only if the formula"
        " crosses it with that predictor."
    )
    return [table(caption, rows)]


def _people(fit: CongruencyFit) -> list[Block]:
    if not fit.record.model.interaction:
        return []
    people = fit.persons
    return [
        (
            f"The 95% interval lies above zero for {(people['lower'] > 0).sum()} of"
            f" {counted(len(people), 'participant')}, and below zero for"
            f" {(people['upper'] < 0).sum()}. Each estimate is drawn toward the population's as far"
            " as that person's trials leave doubt."
        ),
        Picture(
            "persons",
            "Each person's sequence effect. The grey band is the negligible range.",
            plots.persons(fit),
        ),
    ]


def _repetitions(first: CongruencyFit, fits: Mapping[str, CongruencyFit]) -> list[Block]:
    trials = first.trials
    if not first.record.congruency.stimulus:
        return []
    shares = [
        np.mean(trials.repetition[trials.used & (trials.cell == i)] == 1) for i in range(len(CELLS))
    ]
    if not any(shares):
        return ["The stimulus never repeats in the trials that were used."]
    text = (
        "The stimulus repeats on"
        f" {listed(f'{share:.0%} of {cell}' for cell, share in zip(CELLS, shares, strict=True))}"
        " trials."
    )
    if NO_REPETITIONS not in fits:
        return [
            f"{text} Without those trials a cell is empty, so the effect cannot be told from"
            " repetition."
        ]
    rows = {
        "All trials": first.estimates.loc[answer.HEADLINE],
        "Without repetitions": fits[NO_REPETITIONS].estimates.loc[answer.HEADLINE],
    }
    return [
        text,
        _estimates(
            f"The sequence effect under “{first.name}”, and under the same model without repeated"
            " stimuli.",
            rows,
        ),
    ]


def _errors(fit: CongruencyFit, sentence: str) -> list[Block]:
    return [
        f"{sentence} The errors on {fit.ml.n:,} trials follow a hierarchical logistic model of the"
        " same 2 × 2, which is not compared with the RT models.".strip(),
        Picture("errors", f"Expected error rates. {WITHIN}", plots.cells(fit)),
        _estimates(
            "Effects on the error rate, in percentage points.", _contrasts(fit, "percent"), "points"
        ),
    ]


def _tests(anova: dict[str, Any]) -> dict[str, Any]:
    tests = {name.capitalize(): anova[name] for name in ("current", "previous", "interaction")}
    for half in ("first_half", "second_half"):
        tests |= {
            f"{half.replace('_', ' ').capitalize()}: {name}": test
            for name, test in anova[half].items()
        }
    tests["Half × current × previous"] = anova["half_by_interaction"]
    tests |= {name.replace("-", "−"): test for name, test in anova["pairs"].items()}
    return {**tests, "C − T by series, after any trial": anova["learning"]}


def _classical(anova: dict[str, Any]) -> list[Block]:
    if anova["interaction"]["participants"] < 2:
        return ["The ANOVA needs two or more participants with trials in all four cells."]
    rows = [
        {
            "Contrast": name,
            "ms": number(test["ms"], 1),
            "df": test["df"],
            "F(1, df)": number(test["F"]),
            "t(df)": number(test["t"]),
            "p": p_value(test["p"]),
            "d": number(test["d"]),
            "People above zero": f"{test['positive']} of {test['participants']}",
        }
        for name, test in _tests(anova).items()
    ]
    blocks: list[Block] = [
        table(
            "Repeated-measures ANOVA and paired t tests on people's mean RTs. The interaction is"
            " signed as the sequence effect.",
            rows,
        )
    ]
    if dropped := anova["dropped"]:
        blocks.append(
            f"Left out of these tests for an empty cell: {listed(dropped, quote=True)}. The"
            " hierarchical model keeps whatever trials they have."
        )
    return blocks
