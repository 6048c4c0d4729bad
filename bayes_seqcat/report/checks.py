"""Predictive checks in words and tables."""

import pandas as pd
from scipy.stats import binom

from bayes_seqcat.report.document import Block, Table
from bayes_seqcat.report.wording import digits_for, number, table

FEW = 20


def misfits(checks: pd.DataFrame) -> list[str]:
    """Name the kinds of statistic that the model fails to reproduce.

    Kinds are judged apart, or hundreds of pattern frequencies would drown a failure elsewhere. A
    kind fails if more of it falls outside than chance allows or, where it has only a few
    statistics, if one is far outside.
    """
    named = []
    for kind, rows in checks.groupby("check", sort=False):
        outside, width = rows["outside"].sum(), rows["upper"] - rows["lower"]
        far = (rows["observed"] > rows["upper"] + width / 3) | (
            rows["observed"] < rows["lower"] - width / 3
        )
        if binom.sf(outside - 1, len(rows), 0.05) < 0.01 or (
            len(rows) <= FEW and (far & (width > 0)).any()
        ):
            named.append(f"{kind} ({outside} of {len(rows)})")
    return named


def check_summary(checks: pd.DataFrame, model: str) -> list[Block]:
    """Count, for each kind of statistic, how many the prior and the posterior fail to cover."""
    rows = [
        {
            "Statistic": kind,
            "Checked": len(group),
            "Outside the posterior predictive": group["outside"].sum(),
            "Outside the prior predictive": group["outside_prior"].sum(),
        }
        for kind, group in checks.groupby("check", sort=False)
    ]
    return [
        (
            f"The experiment was simulated again from the posterior of “{model}”, and from its"
            " priors. Under a good model, about 1 observed statistic in 20, or fewer, falls"
            " outside its 95% interval."
        ),
        table("Observed statistics that fall outside their 95% predictive intervals.", rows),
    ]


def check_rows(caption: str, checks: pd.DataFrame) -> Table:
    """Show each statistic beside its posterior predictive interval."""
    rows = []
    for _, row in checks.iterrows():
        digits = digits_for(row["upper"] - row["lower"])
        side = "above" if row["observed"] > row["upper"] else "below"
        rows.append(
            {
                "Statistic": row["check"],
                "Of": row["of"],
                "Observed": number(row["observed"], digits),
                "Predicted, 95%": " to ".join(
                    number(row[end], digits) for end in ("lower", "upper")
                ),
                "Observed is": side if row["outside"] else "inside",
            }
        )
    return table(caption, rows)
