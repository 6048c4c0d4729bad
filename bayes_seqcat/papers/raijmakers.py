"""Raijmakers, Schmittmann and Visser (2014), claim by claim."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import chi2

from bayes_seqcat.analysis.results import Results
from bayes_seqcat.analysis.running import simulate
from bayes_seqcat.analysis.spec import Analysis
from bayes_seqcat.inference.comparison import BIC_TIE
from bayes_seqcat.inference.records import MaximumLikelihood
from bayes_seqcat.markov import plots as markov_plots
from bayes_seqcat.markov.fit import MarkovFit
from bayes_seqcat.markov.matching import CRITERIA, UNMATCHED
from bayes_seqcat.papers import parts, plots, printed
from bayes_seqcat.papers.parts import PRINTED, SIMULATION, UNTESTED, Finding, judged
from bayes_seqcat.report import costs
from bayes_seqcat.report.assembly import comparison_table
from bayes_seqcat.report.document import Block, Claim, Document, Picture, Section
from bayes_seqcat.report.wording import listed, number, p_value, percent, table
from bayes_seqcat.theories import alcove
from bayes_seqcat.theories.spec import AlcovePriors

NAME = "raijmakers2014"
REAL_DATA = ("dccs", "discrimination", "balance8", "speed", "rehder2005")
LABELS = {
    "bic": f"BIC, N = {printed.OCCASIONS}",
    "bic_participants": f"BIC, N = {printed.PEOPLE}",
    "aic": "AIC",
}
FROM_PAPER = (
    "participants",
    "occasions",
    "states.E.start",
    "states.E.pattern",
    "states.E.error",
    "last_error.E",
    "training.items",
    "training.poor_learners",
)


def table_2() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Recompute the criteria, their weights, and the tests from the printed log-likelihoods."""
    models = printed.TABLE_2.copy()
    for column in LABELS:
        models[column] = [
            getattr(
                MaximumLikelihood(**row, n=printed.OCCASIONS, participants=printed.PEOPLE), column
            )
            for row in printed.TABLE_2.to_dict("records")
        ]
        models[f"{column}_weight"] = softmax(-models[column] / 2)
    tests = pd.DataFrame(
        printed.TABLE_2_TESTS, columns=["smaller", "larger", "printed", "printed_p"]
    )
    smaller, larger = (models.loc[tests[side]].reset_index() for side in ("smaller", "larger"))
    tests["statistic"] = 2 * (larger["log_likelihood"] - smaller["log_likelihood"])
    tests["df"] = larger["parameters"] - smaller["parameters"]
    return models, tests.assign(p=chi2.sf(tests["statistic"], tests["df"]))


def exemplar_patterns(priors: AlcovePriors) -> pd.DataFrame:
    """Give each pattern's share among ALCOVE's learners at each test, commonest first."""
    structure = priors.structure
    items = [list(structure.items).index(item) for item in printed.CRITICAL_ITEMS]
    first = alcove.simulate(priors, 1).first[..., items]
    shares = alcove.pattern_probabilities(first, list(structure.categories))
    found = pd.DataFrame({p: v.mean(axis=0) for p, v in shares.items()}, list(structure.tests)).T
    return found.sort_values(structure.tests[-1], ascending=False).rename_axis("pattern")


def scored(fit: MarkovFit, frame: pd.DataFrame) -> pd.Series:
    """Give the share of occasions whose simulated state each method finds."""
    truth = frame.groupby(["participant", "block"])["true_state"].first()
    matches = fit.pattern_matches
    known = truth.loc[list(map(int, fit.observations.participants))].to_numpy()
    expected = np.where(np.isin(known, matches.attrs["patterns"]), known, UNMATCHED)
    right = {f"matching at {c}%": (matches[f"match_{c}"] == expected).mean() for c in CRITERIA}
    return pd.Series({"the model": (matches["model"] == known).mean(), **right})


def _printed_claims(models: pd.DataFrame, tests: pd.DataFrame) -> list[Claim]:
    def test(k: int, text: str, rejected: bool) -> Claim:
        """The claim holds in full if BIC, with either N, clearly sides with the test."""
        row = tests.iloc[k]
        gaps = (
            models.loc[row["smaller"], list(LABELS)[:2]]
            - models.loc[row["larger"], list(LABELS)[:2]]
        )
        leads = [
            f"With {LABELS[column][5:]}, BIC "
            + (
                f"has a tie ({abs(gap):.2f} apart)"
                if abs(gap) < BIC_TIE
                else f"prefers “{row['larger' if gap > 0 else 'smaller']}” by {abs(gap):.1f}"
            )
            for column, gap in gaps.items()
        ]
        agrees = bool(row["p"] < 0.05) == rejected
        return Claim(
            text,
            f"χ² = {row['printed']:.2f}, p = {row['printed_p']:.2f}",
            f"“{row['smaller']}” against “{row['larger']}” gives χ²({row['df']}) ="
            f" {row['statistic']:.2f}, p {'= ' * bool(row['p'] >= 0.001)}{p_value(row['p'])}."
            f" {'. '.join(leads)}.",
            PRINTED,
            judged(agrees and ((gaps if rejected else -gaps) > BIC_TIE).all(), agrees),
        )

    best = models[models.index.str.endswith("states")][list(LABELS)].idxmin()
    error = (models["bic"] - models["printed_bic"]).abs().max()
    return [
        Claim(
            "Four strategies describe the data best.",
            "The lowest BIC of the exploratory models",
            f"The printed BICs recompute to within {error:.2f}. BIC is lowest for “{best['bic']}”"
            f" with N = {printed.OCCASIONS}, and for “{best['bic_participants']}” with N ="
            f" {printed.PEOPLE}. AIC is lowest for “{best['aic']}”.",
            PRINTED,
            judged(
                best["bic"] == best["bic_participants"] == "4 states", best["bic"] == "4 states"
            ),
        ),
        test(0, "The rule states need more than one error rate each.", True),
        test(1, "One error rate serves the exemplar state.", False),
        test(2, "Errors in the rule states do not change with training.", False),
        test(3, "Errors in the exemplar state fall with training.", True),
    ]


def _alcove_claim(patterns: pd.DataFrame) -> Claim:
    leads, last = patterns.idxmax() == printed.EXEMPLAR_PATTERN, patterns.iloc[:, -1]
    return Claim(
        f"ALCOVE's commonest pattern is {printed.EXEMPLAR_PATTERN}.",
        "Over a wide range of parameters, which our copy does not give",
        f"Among simulated learners it is the commonest at {leads.sum()} of {len(leads)} tests. At"
        f" the last, {last.index[0]} has {last.iloc[0]:.0%} and {last.index[1]}"
        f" {last.iloc[1]:.0%}.",
        SIMULATION,
        judged(bool(leads.iloc[-1] and leads.mean() > 0.5), bool(leads.any())),
    )


def _stand_in_claims(
    fit: MarkovFit, frame: pd.DataFrame, right: pd.Series, gains: pd.DataFrame
) -> list[Claim]:
    strategy = {name: s.strategy or name for name, s in fit.record.model.named_states.items()}
    kept = frame[frame["participant"].astype(str).isin(fit.observations.participants)]
    ends = kept["true_state"].map(strategy).groupby(kept["participant"]).agg(["first", "last"])
    made = ((ends["first"] == "rule") & (ends["last"] == "exemplar")).mean()
    return [
        Claim(
            "Most people shift from a rule to exemplars.",
            "In the abstract; our copy lacks the estimates",
            f"In the simulated stand-in {made:.0%} were made to, and the model finds"
            f" {percent(fit.decoding.pathways.loc['rule → exemplar'])}.",
            SIMULATION,
            UNTESTED,
        ),
        Claim(
            "A latent Markov model finds strategies better than pattern matching does.",
            "An argument, without a score",
            "On the simulated stand-in, whose states are known and follow such a model, the share"
            " of occasions that is right is"
            f" {listed(f'{v:.0%} for {k}' for k, v in right.items())}.",
            SIMULATION,
            judged(right.idxmax() == "the model"),
        ),
        Claim(
            "A shift first costs speed and gains accuracy; exemplar use then follows a power law,"
            " and rules gain exceptions.",
            "In the abstract; our copy lacks these analyses",
            "We planted such effects in the simulated stand-in, to show the analyses at work."
            f" {' '.join(costs.answer(gains))}",
            SIMULATION,
            UNTESTED,
        ),
    ]


def _printed_section(models: pd.DataFrame) -> Section:
    rows = [
        {
            "Model": name,
            "Log-lik.": number(row["log_likelihood"]),
            "Par.": int(row["parameters"]),
            "Printed BIC": number(row["printed_bic"]),
            **{
                f"{label} (weight)": f"{number(row[column])} ({number(row[f'{column}_weight'])})"
                for column, label in LABELS.items()
            },
        }
        for name, row in models.iterrows()
    ]
    blocks: list[Block] = [
        (
            f"The paper takes N to be {printed.OCCASIONS}: six occasions for each of"
            f" {printed.PEOPLE} people. A person's occasions are not independent, so the number of"
            " people is as defensible, and it penalises parameters less."
        ),
        table("Table 2, recomputed from its log-likelihoods. Weights add up to 1.", rows),
        Picture("criteria", "The eight models by each criterion.", plots.criteria(models, LABELS)),
    ]
    return Section("What Table 2 shows", blocks, PRINTED)


def reanalyse(stand_in: Results, real: Mapping[str, Finding]) -> tuple[Document, dict[str, Any]]:
    """Give the report, and its numbers."""
    markov: Any = Analysis.read(NAME).markov
    fit, gains = cast("MarkovFit", stand_in.featured), cast("pd.DataFrame", stand_in.costs)
    (models, tests), frame = table_2(), simulate(NAME)
    patterns, right, found = (
        exemplar_patterns(markov.alcove),
        scored(fit, frame),
        Finding.of(NAME, stand_in),
    )
    claims = [
        *_printed_claims(models, tests),
        _alcove_claim(patterns),
        *_stand_in_claims(fit, frame, right, gains),
    ]
    ranges = listed(
        "{} {:g} to {:g}".format(name.replace("_", " "), *getattr(markov.alcove, name))
        for name in alcove.PARAMETERS
    )
    shares = [
        {"Pattern": name, **{f"Block {block}": f"{share:.1%}" for block, share in row.items()}}
        for name, row in patterns[:5].iterrows()
    ]
    values = parts.stated(markov.simulation, "states")
    values["states"] = markov.simulation.model_dump(exclude_defaults=True)["states"]
    sections = [
        _printed_section(models),
        Section(
            "ALCOVE",
            [
                (
                    f"{markov.alcove.learners:,} simulated learners each drew their parameters from"
                    f" log-uniform priors: {ranges}."
                ),
                table("The commonest patterns over the five critical items.", shares),
            ],
            SIMULATION,
        ),
        Section(
            "A simulated stand-in for Experiment 1",
            [
                (
                    "This shows what the analysis would report. Its strategies and effects were put"
                    " there by us. The block covariate counts the transfer blocks from 1 to 6; the"
                    " paper does not say how it counted."
                ),
                *found.blocks(parts.STAND_IN),
                comparison_table(list(stand_in.values()), stand_in.comparison),
                *filter(None, [stand_in.document.lead]),
                Picture(
                    "pathways", "Pathways, and when shifts happen.", markov_plots.pathways(fit)
                ),
                *(
                    f"Simulated stand-in. {block}" if isinstance(block, str) else block
                    for block in costs.section(gains).blocks
                ),
                *parts.assumptions(NAME, values, FROM_PAPER),
            ],
            SIMULATION,
        ),
        parts.real_data(
            REAL_DATA,
            real,
            "None of these is the 5-4 task, so they test the method and not the paper's claims.",
        ),
    ]
    title = "Rules and exemplars: Raijmakers et al. (2014), reanalysed"
    document = parts.report(title, printed.RAIJMAKERS, claims, sections, found)
    document.files.update(
        printed_models=models.reset_index(),
        printed_tests=tests,
        simulated_alcove_patterns=patterns.rename(columns="block {}".format).reset_index(),
        simulated_state_recovery=right.rename_axis("method").reset_index(name="right"),
    )
    return document, {name: table.to_dict("records") for name, table in document.files.items()}
