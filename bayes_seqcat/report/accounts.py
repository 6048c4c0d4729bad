"""Which account of the sequence effect the data favour, if any."""

from collections.abc import Sequence

from bayes_seqcat.congruency.design import SRN
from bayes_seqcat.congruency.fit import CongruencyFit
from bayes_seqcat.inference.comparison import Comparison, compare
from bayes_seqcat.report.congruency_answer import HEADLINE, direction
from bayes_seqcat.report.document import Block
from bayes_seqcat.report.wording import bracketed, listed, number, table

CLAIMS = {
    "none": "zero",
    "control": "a fixed proportion of the learning effect",
    "threshold": "a fixed proportion of the learning effect, once that passes a threshold",
    "associative": "a proportion of the learning effect that grows from zero",
    "srn": "whatever the SRN's prediction for each trial implies",
}


def _accounts(fits: Sequence[CongruencyFit]) -> list[CongruencyFit]:
    return [fit for fit in fits if fit.record.model.account]


def answer(fits: Sequence[CongruencyFit]) -> str:
    """Name the account that LOO singles out, or those that it cannot separate."""
    accounts = {fit.name: fit for fit in _accounts(fits) if fit.trusted}
    if len(accounts) < 2:
        return ""
    found = compare(list(accounts.values()))
    text = _separation(found, accounts)
    if failed := [fit.name for fit in _accounts(fits) if not fit.trusted]:
        text += f" That leaves out {listed(failed, quote=True)}, which failed the checks."
    if accounts[found.best or ""].record.model.account != "srn":
        return text
    text += (
        " The SRN's regressor also fits differences between trials of one cell, so its lead need"
        " not come from the sequence effect."
    )
    rest = {name: fit for name, fit in accounts.items() if fit.record.model.account != "srn"}
    return text + (
        f" Among the others: {_separation(compare(list(rest.values())), rest)}" * (len(rest) > 1)
    )


def _separation(found: Comparison, fits: dict[str, CongruencyFit]) -> str:
    level, best = found.level_with_best, fits[found.best or ""]
    if len(level) > 1:
        behind = [name for name in fits if name not in level]
        text = f"The data cannot separate the accounts {listed(level, quote=True)}"
        text += f", but count against {listed(behind, quote=True)}." if behind else "."
    else:
        claim = CLAIMS[best.record.model.account or ""]
        text = (
            f"The data favour the account “{best.name}”, in which the sequence effect is {claim}."
        )
    for key, name in [("proportion", "proportion"), (f"coefficient[{SRN}]", "network's slope")]:
        if key in best.estimates.index and direction(best.estimates.loc[key]) < 0:
            text += f" But under “{best.name}” the {name} is negative, which that account denies."
    return f"{text} BIC is lowest for {listed(found.by_bic, quote=True)}."


def blocks(fits: Sequence[CongruencyFit]) -> list[Block]:
    """Set the accounts side by side."""
    if not (accounts := _accounts(fits)):
        return []
    found, rows = compare(accounts).table, []
    for fit in accounts:
        row, estimates = found.loc[fit.name], fit.estimates
        own = {"Proportion": ("proportion", 2), "Threshold, ms": ("threshold_ms", 1)}
        rows.append(
            {
                "Account": fit.name + " †" * (not fit.trusted),
                "The sequence effect is": CLAIMS[fit.record.model.account or ""],
                "Δ elpd (SE)": f"{number(row['elpd_diff'], 1)} ({number(row['se_diff'], 1)})",
                "Δ BIC": number(row["bic"] - found["bic"].min(), 1),
                "Effect, ms": bracketed(estimates.loc[HEADLINE], 1),
                **{
                    title: bracketed(estimates.loc[key], digits) if key in estimates.index else ""
                    for title, (key, digits) in own.items()
                },
            }
        )
    caption = (
        "Accounts, with 95% intervals. The learning effect is TC − TT, and a growing proportion is"
        " given at the end of training. An account is separated from the best when it trails by"
        " more than 4 elpd and by more than two standard errors."
        + " † Failed its checks."
        * (not found["trusted"].all())
    )
    why = (
        "Learning grows with training, so every account of a sequence effect expects it to grow."
        " They differ in how it compares with the learning effect at the same time."
    )
    return [f"{why} {answer(fits)}".strip(), table(caption, rows)]
