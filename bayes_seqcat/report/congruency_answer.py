"""What a congruency analysis found, in sentences that follow the numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayes_seqcat.congruency.evidence import BayesFactor
from bayes_seqcat.congruency.fit import CongruencyFit
from bayes_seqcat.congruency.spec import ERRORS, NO_REPETITIONS
from bayes_seqcat.congruency.trials import LIMITS
from bayes_seqcat.report.wording import number
from bayes_seqcat.theories.cells import SEQUENCE

HEADLINE = f"{SEQUENCE}_ms"
# Bayes factors beyond these are conventionally called moderate and strong.
MODERATE, STRONG = 3, 10
LIKELY = 0.95


def direction(row: Any) -> int:
    """Give 1 or -1 if the 95% interval lies on that side of zero, and else 0."""
    return int(row["lower"] > 1e-9) - int(row["upper"] < -1e-9)


def stated(row: Any, unit: str = "ms") -> str:
    """Write an estimate with its interval, for a sentence."""
    return (
        f"{number(row['mean'], 1)} {unit} (95% interval {number(row['lower'], 1)} to"
        f" {number(row['upper'], 1)})"
    )


def odds(factor: BayesFactor) -> str:
    """Write a Bayes factor as the larger of the two odds."""
    if factor.bound:
        return f"over {factor.value:,.0f} to 1 for an interaction"
    ratio = max(factor.value, 1 / max(factor.value, 1e-9))
    return (
        f"{number(ratio, int(ratio < 10))} to 1 {'for' if factor.value >= 1 else 'against'} an"
        " interaction"
    )


def effect(fit: CongruencyFit) -> str:
    """Say whether the congruency effect is smaller after an incongruent trial."""
    estimates, where = (
        fit.estimates,
        f"Under “{fit.name}”{', in these simulated data' * fit.table.simulated}, the",
    )
    after_t, after_c = (
        number(estimates.loc[f"effect_after_{kind}_ms", "mean"], 1)
        for kind in ("congruent", "incongruent")
    )
    if not fit.record.model.freedom:
        return (
            f"{where} congruency effect is {stated(estimates.loc['current_effect_ms'])}."
            " The model takes it to be the same after either kind of trial, on the scale of"
            f" {fit.record.family.scale}."
        )
    row, limit = estimates.loc[HEADLINE], fit.record.congruency.negligible_ms
    claim = {
        1: "is smaller after an incongruent trial than after a congruent one",
        -1: (
            "is larger after an incongruent trial than after a congruent one, the reverse of the"
            " usual finding"
        ),
        0: "does not clearly depend on the previous trial",
    }[direction(row)]
    size = (
        f" It is negligible (within {limit:g} ms) with probability {row['negligible']:.2f}."
        * bool(row["negligible"] >= 0.05)
    )
    text = (
        f"{where} congruency effect {claim}: {after_t} ms after a congruent trial and {after_c} ms"
        f" after an incongruent one. The sequence effect is {stated(row)}.{size}"
    )
    if not fit.record.bayes_factors:
        return f"{text} These figures assume that model's account of the effect."
    factor = fit.record.bayes_factors[1]
    ratio = max(factor.value, 1 / max(factor.value, 1e-9))
    strength = "strong" if ratio > STRONG else "moderate" if ratio > MODERATE else "inconclusive"
    return (
        f"{text} On the scale of {fit.record.family.scale}, the Bayes factor is {odds(factor)},"
        f" which is {strength}."
    )


def timing(fit: CongruencyFit) -> str:
    """Say how the effect changes over training, and when it appears."""
    if fit.emergence.empty or not fit.record.model.freedom:
        return ""
    change, limit = (
        fit.estimates.loc["sequence_effect_change_ms"],
        fit.record.congruency.negligible_ms,
    )
    verb = {1: "rises", -1: "falls", 0: "does not clearly change"}[direction(change)]
    text = (
        f"From the first half of training to the second the sequence effect {verb}: the difference"
        f" is {stated(change)}."
    )
    by_then = fit.emergence.cumsum()[:-1]
    if by_then.iloc[-1] < LIKELY:
        return (
            f"{text} The probability that it exceeds {limit:g} ms at the end is"
            f" {by_then.iloc[-1]:.2f}."
        )
    first = by_then.index[by_then >= LIKELY][0].split("-")
    when = (
        f"from the start (trials 1 to {int(first[1]):,})"
        if first[0] == "1"
        else f"from trial {int(first[0]):,} at the latest"
    )
    return f"{text} With probability {LIKELY} or more, it stays above {limit:g} ms {when}."


def errors(fit: CongruencyFit, companion: CongruencyFit) -> str:
    """Say whether the errors agree with the RTs, or trade off against them."""
    row = companion.estimates.loc[f"{SEQUENCE}_percent"]
    sides = direction(row), direction(fit.estimates.loc[HEADLINE]) * bool(fit.record.model.freedom)
    reading = (
        "Errors show no clear sequence effect" if not sides[0] else "Errors show a sequence effect"
    )
    reading += {
        1: " in the same direction",
        -1: " in the opposite direction, which suggests a speed-accuracy trade-off",
        0: "",
    }[sides[0] * sides[1]]
    return f"{reading}: {stated(row, 'percentage points')}."


def with_repetitions(fits: Mapping[str, CongruencyFit]) -> CongruencyFit:
    """Give the fit that the one without repetitions repeats: the first with an interaction."""
    return max(
        (fit for fit in fits.values() if fit.compared), key=lambda fit: fit.record.model.freedom
    )


def cautions(fit: CongruencyFit, fits: Mapping[str, CongruencyFit]) -> list[str]:
    """List what should make a reader doubt the headline."""
    found, trials, row = [], fit.trials, fit.estimates.loc[HEADLINE]
    outside = trials.removed[LIMITS]
    if (share := outside / (outside + fit.ml.n)) > 0.1:
        low, high = fit.record.congruency.rt_limits
        found.append(
            f"The RT limits ({low:g} to {high:g} ms) removed {share:.0%} of the trials that were"
            f" otherwise usable. RTs were read in {trials.unit}."
        )
    if (trials.correct == 0).mean() > 0.5:
        found.append(
            "Most trials count as errors. If the `correct` column marks errors, give it `value"
            " = 0`."
        )
    if trials.length > 2 * (rows := np.median(np.bincount(trials.series.participant))):
        found.append(
            f"The last `order` column spans {trials.length:,} trials, but people have about"
            f" {rows:,.0f} rows. Its jumps count as practice."
        )
    if not fit.record.model.freedom:
        return found
    raw = fit.anova["interaction"]["ms"]
    if raw < row["lower"] or raw > row["upper"]:
        found.append(
            f"People's own cell means give a sequence effect of {number(raw, 1)} ms, outside the"
            " model's interval. The result depends on the model."
        )
    if (
        ERRORS in fits
        and fits[ERRORS].trusted
        and direction(fits[ERRORS].estimates.loc[f"{SEQUENCE}_percent"]) * direction(row) < 0
    ):
        found.append("The sequence effects in RT and in errors have opposite signs.")
    if NO_REPETITIONS in fits and fits[NO_REPETITIONS].trusted:
        without, whole = (
            one.estimates.loc[HEADLINE] for one in (fits[NO_REPETITIONS], with_repetitions(fits))
        )
        if not without["lower"] <= whole["mean"] <= without["upper"]:
            found.append(
                "Stimulus repetitions matter: without them the sequence effect is"
                f" {stated(without)}."
            )
    return found
