"""Predictive checks in words and tables."""

import pandas as pd

from bayes_seqcat.report.document import Block, Table
from bayes_seqcat.report.wording import digits_for, number, table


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
