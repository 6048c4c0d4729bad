"""The frame that every report shares, filled with a model family's chapters."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from bayes_seqcat.inference import plots
from bayes_seqcat.inference.comparison import Comparison
from bayes_seqcat.inference.fit import Fit
from bayes_seqcat.inference.loo import FEWEST_PARTICIPANTS
from bayes_seqcat.inference.records import MAX_PARETO_K, MAX_RHAT, MIN_ESS
from bayes_seqcat.inference.theory import TheoryCheck
from bayes_seqcat.report import congruency, markov, theory
from bayes_seqcat.report.checks import misfits
from bayes_seqcat.report.costs import answer as costs_answer
from bayes_seqcat.report.costs import cautions as costs_cautions
from bayes_seqcat.report.costs import section as costs_section
from bayes_seqcat.report.document import Block, Chapters, Document, Picture, Quote, Section, Table
from bayes_seqcat.report.verdict import verdict
from bayes_seqcat.report.wording import counted, listed, number, p_value, table

CHAPTERS: dict[str, Callable[[Any, Any], Chapters]] = {
    "markov": markov.chapters,
    "congruency": congruency.chapters,
}


def assemble(
    title: str,
    fits: Sequence[Fit],
    comparison: Comparison,
    featured: Fit,
    costs: pd.DataFrame | None = None,
    check: TheoryCheck | None = None,
) -> Document:
    """Put the report together."""
    chapters = CHAPTERS[featured.family](fits, featured)
    if costs is not None:
        chapters.answer.extend(costs_answer(costs))
        chapters.warnings.extend(costs_cautions(costs))
        chapters.findings.append(costs_section(costs))
        chapters.files[f"costs_{featured.name}"] = costs
    if check is not None:
        chapters.answer.append(theory.answer(check))
        chapters.findings.append(theory.section(check))
        chapters.files["prior_predictive"] = check.table.reset_index()
    assurances, warnings = _trust(fits, featured, chapters.check_table)
    findings = chapters.answer if featured.trusted else []
    compared = [fit for fit in fits if fit.compared]
    credit = [f"Source: {featured.table.credit}"] if featured.table.credit else []
    sections = [
        Section("Data and exclusions", [*credit, *chapters.data]),
        Section("Model and priors", chapters.model),
        Section("Comparison", _comparison(compared, comparison)),
        *chapters.findings,
        Section("Predictive checks", chapters.checks),
        Section("Diagnostics", _diagnostics(fits, featured)),
        Section("Methods", [Quote(f"{chapters.methods} {_methods(compared, featured)}")]),
        Section("Versions and seed", [_versions(featured)]),
    ]
    files = {
        "comparison": comparison.table.reset_index(),
        **({"likelihood_ratio_tests": comparison.tests} if len(comparison.tests) else {}),
        **{f"estimates_{fit.name}": fit.estimates.reset_index() for fit in fits},
        f"checks_{featured.name}": chapters.check_table,
        **chapters.files,
    }
    answer = [" ".join(verdict(comparison)), *findings] if len(compared) > 1 else findings
    return Document(
        title,
        featured.table.simulated,
        answer or ["The fit failed its checks, so no conclusion is drawn from it."],
        assurances,
        [*warnings, *chapters.warnings],
        chapters.lead,
        sections,
        files,
    )


def _trust(fits: Sequence[Fit], featured: Fit, checks: pd.DataFrame) -> tuple[list[str], list[str]]:
    assurances, warnings = [], []
    for fit in fits:
        if not fit.diagnostics.converged:
            likely = [note.text for note in fit.notes if note.serious and fit is not featured][:1]
            tried = counted(fit.diagnostics.runs, "run")
            misses = listed(fit.diagnostics.misses)
            warnings.append(
                " ".join([f"“{fit.name}” did not converge in {tried}: {misses}.", *likely])
            )
        warnings += [f"“{fit.name}”: {note.text}" for note in fit.notes if note.fatal]
        if fit.loo.unreliable and fit.compared:
            warnings.append(
                f"LOO for “{fit.name}” may be too favourable: Pareto k stays above {MAX_PARETO_K}"
                f" for {counted(fit.loo.unreliable, fit.loo.unit)}. Raise `refits` under"
                " [sampling]."
            )
    if all(fit.diagnostics.converged for fit in fits):
        assurances.append(
            f"{'Every' if len(fits) > 1 else 'The'} fit converged, with no divergences."
        )
    if not any(fit.loo.unreliable for fit in fits if fit.compared):
        assurances.append("The LOO estimates are reliable.")
    warnings += [note.text for note in featured.notes if note.serious]

    tallies = misfits(checks)
    if tallies:
        warnings.append(
            f"“{featured.name}” does not reproduce all of the data. Too many statistics fall"
            f" outside their 95% predictive intervals: {listed(tallies)}."
        )
    else:
        outside = f"{checks['outside'].sum()} of {len(checks)}"
        assurances.append(
            f"“{featured.name}” reproduces the data: {outside} statistics fall outside their 95%"
            " predictive intervals."
        )
    return assurances, warnings


def comparison_table(fits: Sequence[Fit], comparison: Comparison) -> Table:
    """Set LOO beside the information criteria and the tests."""
    first, starred = fits[0], comparison.preferred if len(fits) > 1 else None
    rows = [
        {
            "Model": (
                str(name) + "\N{NO-BREAK SPACE}*" * (name == starred) + " †" * (not row["trusted"])
            ),
            "Log-lik.": number(row["log_likelihood"]),
            "Par.": row["parameters"],
            "AIC": number(row["aic"], 1),
            f"BIC, N = {first.ml.n:,}": number(row["bic"], 1),
            **(
                {f"BIC, N = {first.ml.participants:,}": number(row["bic_participants"], 1)}
                if first.ml.participants > 1
                else {}
            ),
            "elpd (SE)": f"{number(row['elpd'], 1)} ({number(row['se'], 1)})",
            "Δ elpd (SE)": f"{number(row['elpd_diff'], 1)} ({number(row['se_diff'], 1)})",
            "Weight": number(row["weight"]),
            **(
                {"Likelihood-ratio test": _tests(comparison, str(name))}
                if len(comparison.tests)
                else {}
            ),
        }
        for name, row in comparison.table.iterrows()
    ]
    caption = (
        "Log-likelihood at its maximum, free parameters, and information criteria (lower is"
        f" better); then LOO leaving out one {first.loo.unit} at a time (higher is better), with"
        " stacking weights."
    )
    caption += " * Preferred by LOO." * (starred is not None)
    caption += " † Failed its checks." * (not comparison.table["trusted"].all())
    return table(caption, rows)


def _comparison(fits: Sequence[Fit], comparison: Comparison) -> list[Block]:
    first = fits[0]
    blocks: list[Block] = [comparison_table(fits, comparison), " ".join(verdict(comparison))]
    remarks = [
        f"“{t.smaller}” against “{t.larger}”: {t.caveat}"
        for t in comparison.tests.itertuples()
        if t.caveat
    ]
    remarks += [
        f"“{fit.name}” has no maximum likelihood. {fit.ml.reason}" for fit in fits if fit.ml.reason
    ]
    if first.loo.unit != "participant":
        few = (
            f"With fewer than {FEWEST_PARTICIPANTS} participants, "
            if first.ml.participants < FEWEST_PARTICIPANTS
            else "Here "
        )
        remarks.append(
            f"{few}LOO predicts each {first.loo.unit} from all the others, earlier and later. "
            "It does not say how well a model predicts new people."
        )
    blocks += [remarks] if remarks else []
    if len(fits) > 1:
        blocks.append(
            Picture("comparison", "Each model's distance from the best.", plots.comparison(fits))
        )
    return blocks


def _tests(comparison: Comparison, larger: str) -> str:
    tests = comparison.tests[comparison.tests["larger"] == larger]
    return "; ".join(
        f"against {t.smaller}: χ²({t.df}) = {number(t.statistic)}"
        + (
            ""
            if pd.isna(t.p)
            else f", p {'' if p_value(t.p).startswith('<') else '= '}{p_value(t.p)}"
        )
        for t in tests.itertuples()
    )


def _diagnostics(fits: Sequence[Fit], featured: Fit) -> list[Block]:
    rows = [
        {
            "Model": fit.name,
            "Largest R-hat": number(fit.diagnostics.max_rhat, 3),
            "Smallest bulk ESS": number(fit.diagnostics.min_ess_bulk, 0),
            "Divergences": fit.diagnostics.divergences,
            "Draws": f"{fit.diagnostics.chains} \N{MULTIPLICATION SIGN} {fit.diagnostics.draws:,}",
            "Runs": fit.diagnostics.runs,
            "Largest Pareto k": number(fit.loo.max_pareto_k),
            "LOO refits": fit.loo.refitted,
            "LOO method": fit.loo.method,
        }
        for fit in fits
    ]
    caption = (
        f"A fit passes with R-hat at most {MAX_RHAT}, bulk ESS at least {MIN_ESS} and no"
        " divergences; one that misses is run again with stricter settings. A Pareto k above"
        f" {MAX_PARETO_K} is repaired by a refit, and then no longer counted."
    )
    notes = [f"“{fit.name}”: {note.text}" for fit in fits for note in fit.notes]
    about = (
        f"“{featured.name}”: the quantity that mixed worst, and how hard each {featured.loo.unit}"
        " is for LOO."
    )
    return [
        table(caption, rows),
        *([notes] if notes else []),
        Picture("diagnostics", about, plots.diagnostics(featured)),
    ]


def _methods(fits: Sequence[Fit], featured: Fit) -> str:
    run, versions = featured.diagnostics, featured.record.versions
    failed = [fit.name for fit in fits if not fit.diagnostics.converged]
    failures = f" {listed(failed, quote=True)} did not converge." if failed else ""
    mixing = (
        f" The largest R-hat was {run.max_rhat:.3f}, the smallest bulk effective sample size "
        f"{run.min_ess_bulk:,.0f}, and {counted(run.divergences, 'draw')} diverged."
        if run.max_rhat and run.min_ess_bulk
        else ""
    )
    compared = (
        f" Models were compared by Pareto-smoothed leave-one-{featured.loo.unit}-out"
        f" cross-validation and by BIC (N = {featured.ml.n:,}); we preferred the model with the"
        " fewest parameters among those within one standard error of the best." * (len(fits) > 1)
    )
    return (
        f"We used bayes_seqcat {versions['bayes-seqcat']} with PyMC {versions['pymc']} and the NUTS"
        f" sampler of nutpie {versions['nutpie']}. For “{featured.name}”, {run.chains} chains each"
        f" gave {run.draws:,} draws after {run.tune:,} of"
        f" tuning.{mixing}{compared}{failures}"
        " Intervals are central 95% posterior intervals."
    )


def _versions(fit: Fit) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in fit.record.versions.items())
    return f"Seed {fit.record.sampling.seed}. {versions}."
