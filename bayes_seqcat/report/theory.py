"""A theory's prior-predictive check, in words, a table and a figure."""

from bayes_seqcat.inference import plots
from bayes_seqcat.inference.theory import TheoryCheck
from bayes_seqcat.report.document import Block, Picture, Section
from bayes_seqcat.report.wording import counted, listed, number, table

# The model's 95% interval covers the theory if it holds this share of the theory's simulations.
COVERED = 0.9


def _subject(check: TheoryCheck) -> tuple[str, str]:
    """Name whose priors are checked, and what is laid over them."""
    about = check.tree.attrs
    if "state" in about:
        return f"state “{about['state']}” in “{about['model']}”", "the state's estimates"
    return f"“{about['model']}”", "the simulated data" if about["simulated"] else "the data"


def answer(check: TheoryCheck) -> str:
    """Say whether the data are what the theory predicts, and whether the priors allow for it."""
    theory, rows, (model, seen) = check.tree.attrs["theory"], check.table, _subject(check)
    outside, uncovered = rows[rows["outside_theory"]], rows[rows["covered"] < COVERED]
    misses = [
        f"{check.label(name)} ({'above' if row['observed'] > row['theory_upper'] else 'below'})"
        for name, row in outside.iterrows()
    ]
    data = (
        f"Of {counted(len(rows), 'statistic')} from {seen}, {len(outside) or 'none'}"
        f" {'lie' if len(outside) > 1 else 'lies'} outside the 95% range that {theory} predicts"
        + (f": {listed(misses)}." if misses else ".")
    )
    if uncovered.empty:
        return f"{data} The priors of {model} cover what {theory} predicts."
    which = listed(map(check.label, uncovered.index))
    which = which if len(uncovered) < 4 else f"{len(uncovered)} of them"
    return f"{data} The priors of {model} do not cover all that {theory} predicts for {which}."


def section(check: TheoryCheck) -> Section:
    """Describe the check."""
    theory, (model, seen) = check.tree.attrs["theory"], _subject(check)
    prior, in_ms = check.draws("prior"), "state" not in check.tree.attrs
    digits = 1 if in_ms else 2

    def interval(row: dict[str, float], source: str) -> str:
        return " to ".join(number(row[f"{source}_{end}"], digits) for end in ("lower", "upper"))

    rows = [
        {
            "Statistic": check.label(name),
            "Observed" if in_ms else "Estimate": number(row["observed"], digits),
            "Theory, 95%": interval(row, "theory"),
            "Its tail": number(row["theory_tail"], 3),
            "Model's priors, 95%": interval(row, "model"),
            "Their tail": number(row["model_tail"], 3),
            "Theory covered": f"{row['covered']:.0%}",
        }
        for name, row in check.table.iterrows()
    ]
    drawn = [
        {
            "Parameter": name,
            **{f"{q:.1%}": f"{values.quantile(q):.3g}" for q in (0.025, 0.5, 0.975)},
        }
        for name, values in prior.items()
    ]
    how = (
        f"The experiment was simulated {len(prior):,} times by networks that saw each participant's"
        " own stimuli, with the same exclusions. The priors set the size of the effects in ms, so"
        " their signs and time course are the sharper test."
        if in_ms
        else (
            f"{len(prior):,} learners were simulated, each with their own parameters, and judged"
            " the items after the last training block."
        )
    )
    missed = check.table.index[check.table["outside_model"]]
    blocks: list[Block] = [
        f"{how} {answer(check)}"
        + f" Those priors leave out {seen} on {listed(map(check.label, missed))}."
        * (len(missed) > 0),
        Picture(
            "theory",
            f"What {theory} predicts, what the priors of {model} allow, and {seen}."
            + " The priors run off the figure." * in_ms,
            plots.theory(check),
        ),
        table(
            f"{'Effects in ms. ' * in_ms}A tail is the share of simulations at least as far out on"
            f" the same side. The priors cover the theory when their interval holds {COVERED:.0%}"
            " of its simulations.",
            rows,
        ),
        table(f"Quantiles of the parameters that were drawn for {theory}.", drawn),
    ]
    return Section(f"What {theory} predicts", blocks)
