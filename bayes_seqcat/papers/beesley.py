"""Beesley, Jones and Shanks (2012), claim by claim."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayes_seqcat.analysis.results import Results
from bayes_seqcat.analysis.spec import Analysis
from bayes_seqcat.congruency.classical import PAIRS, TERMS
from bayes_seqcat.inference.summaries import INTERVAL
from bayes_seqcat.inference.theory import TheoryCheck
from bayes_seqcat.papers import network, parts, plots, printed
from bayes_seqcat.papers.parts import PRINTED, REAL, SIMULATION, UNTESTED, Finding, judged
from bayes_seqcat.papers.standardised import DEFAULT_SCALE, GRID, PrintedT, power
from bayes_seqcat.report import accounts
from bayes_seqcat.report.congruency_answer import HEADLINE, MODERATE, direction, stated
from bayes_seqcat.report.document import Block, Claim, Document, Picture, Section
from bayes_seqcat.report.wording import bracketed, listed, number, table
from bayes_seqcat.theories.cells import CELLS
from bayes_seqcat.theories.experiment import SrnExperiment, srn_experiment

NAME = "beesley2012"
REAL_DATA = ("barth2019-exp3", "pratte2010-simon", "pratte2010-stroop")
NETWORKS, TABLE_NETWORKS = 1000, 100
SCALES = (DEFAULT_SCALE / 4, DEFAULT_SCALE, 2 * DEFAULT_SCALE)
OVERALL, EARLY, LATE, CHANGE = (
    "Sequence effect",
    "First half: sequence effect",
    "Second half: sequence effect",
    "Change in the sequence effect",
)
TESTS = {
    name: PrintedT(value and (value**0.5 if kind == "F" else value), printed.SHANKS_N)
    for name, (_, _, kind, value) in printed.TESTS.items()
}


def _as_printed(name: str) -> str:
    _, _, kind, value = printed.TESTS[name]
    return f"{kind} < 1" if value is None else f"{kind} = {value:.2f}"


def _odds(factor: float) -> str:
    ratio = max(factor, 1 / factor)
    size = "over 10,000" if ratio > 1e4 else number(ratio, int(ratio < 100))
    return f"{size} to 1 {'for' if factor >= 1 else 'against'}"


def _evidence_claim(text: str, name: str, absent: bool = False) -> Claim:
    """A claim holds if its evidence is at least moderate under all three priors."""
    test = TESTS[name]
    factors = [test.bayes_factor(scale) for scale in SCALES]
    supports = [(1 / factor if absent else factor) > MODERATE for factor in factors]
    narrow, default, wide = map(_odds, factors)
    found = (
        f"d = {bracketed(test.summary())}. The default Bayes factor is {default} an effect. A prior"
        f" a quarter as wide gives {narrow} it, and one twice as wide {wide} it."
    )
    if len(set(supports)) > 1:
        found += f" So the evidence reaches {MODERATE} to 1 only under some priors."
    return Claim(text, _as_printed(name), found, PRINTED, judged(all(supports), any(supports)))


def powers() -> pd.DataFrame:
    """Give power at Jiménez et al.'s N: at the effect size seen, and over its posterior."""
    n, root = printed.JIMENEZ_N, printed.SHANKS_N**0.5
    sizes = {**printed.POWER, OVERALL: ((TESTS[OVERALL].t or 0) / root, np.nan)}
    rows = {
        name: {
            "d": d,
            "printed": claimed,
            "power": float(power(d, n)),
            **PrintedT(d * root, printed.SHANKS_N).summary(power(GRID, n)),
        }
        for name, (d, claimed) in sizes.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("contrast")


def against_network(check: TheoryCheck) -> pd.DataFrame:
    """Set each printed effect size, from ``low`` to ``high``, in the SRN's prior predictive."""
    simulated = check.tree["prior_predictive"].to_dataset().isel(chain=0)
    first, second = simulated["cell_mean_by_half_ms"].transpose("half", ...).to_numpy()
    cells = {"overall": simulated["cell_mean_ms"].to_numpy(), "change": second - first}
    cells |= {"first half": first, "second half": second}
    weights: dict[str, Any] = {
        f"{b} - {a}": np.eye(4)[CELLS.index(b)] - np.eye(4)[CELLS.index(a)] for a, b in PAIRS
    }
    rows, root = {}, printed.SHANKS_N**0.5
    for name, (period, contrast, _, _) in printed.TESTS.items():
        if name not in printed.UNSIGNED:
            own, t = cells[period] @ (weights | TERMS)[contrast], TESTS[name].t
            d = np.nanmean(own, axis=1) / np.nanstd(own, axis=1, ddof=1)
            low, high = (-1 / root, 1 / root) if t is None else (t / root, t / root)
            tail = min((d >= low).mean(), (d <= high).mean())
            rows[name] = (low, high, *np.quantile(d, INTERVAL), tail)
    columns = ["low", "high", "lower", "upper", "tail"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("test")


def _printed_claims(by_power: pd.DataFrame) -> list[Claim]:
    weak, strong = by_power.loc["CC − CT"], by_power.loc["TC − TT"]
    return [
        _evidence_claim("Shanks et al.'s participants show a sequence effect.", OVERALL),
        _evidence_claim(
            "The sequence effect is absent in the first half of training.", EARLY, absent=True
        ),
        _evidence_claim("The sequence effect is present in the second half.", LATE),
        _evidence_claim(
            "The sequence effect is larger in the second half than in the first.", CHANGE
        ),
        _evidence_claim("Learning still shows after a control trial.", "CC − CT"),
        Claim(
            "Jiménez et al. had little power for learning after a control trial, and ample power"
            " after a training trial.",
            f"Power {weak['printed']:.2f} and {strong['printed']:.2f} at N = {printed.JIMENEZ_N}",
            f"Power is {weak['power']:.3f} and {strong['power']:.3f}. Over the uncertainty in the"
            f" effect size, the first is {bracketed(weak)}."
            + " So adequate power is not ruled out."
            * bool(weak["upper"] >= 0.8),
            PRINTED,
            judged(weak["upper"] < 0.8 <= strong["lower"], weak["mean"] < 0.8 <= strong["mean"]),
        ),
    ]


def _network_claims(
    jimenez: SrnExperiment, shanks: SrnExperiment, sizes: pd.DataFrame
) -> list[Claim]:
    def clear(row: pd.Series) -> bool:
        return bool(row["mean"] > 1.96 * row["se"])

    effect = jimenez.summary.loc["congruency"]
    (agrees, sentence), (falls, transfer) = (
        network.reproduces(jimenez, k) for k in printed.SRN_EFFECTS
    )
    early, late = (
        shanks.cells.loc[half, "sequence effect"] for half in ("first half", "second half")
    )
    missed = list(sizes.index[sizes["tail"] < INTERVAL[0]])
    return [
        Claim(
            "The SRN shows a sequence effect with no control process.",
            f"{printed.SRN_EFFECTS['congruency']} in blocks 8 and 9",
            f"The effect is {'there' if clear(effect) else 'not clearly there'}, and the printed"
            f" size is {'' if agrees else 'not '}reproduced. {sentence}",
            SIMULATION,
            judged(clear(effect) and agrees, clear(effect)),
        ),
        Claim(
            "The SRN's effect nearly vanishes in the transfer blocks.",
            f"{printed.SRN_EFFECTS['congruency_transfer']} in blocks 10 and 11",
            transfer,
            SIMULATION,
            judged(falls),
        ),
        Claim(
            "The SRN's effect emerges only with training.",
            "Figures 3F to 3H",
            f"Simulated networks give {network.with_error(early)} in the first half and"
            f" {network.with_error(late)} in the second, with Monte Carlo errors in brackets."
            + " So at first the effect is slightly reversed."
            * clear(early * [-1, 1]),
            SIMULATION,
            judged(clear(late) and not clear(early)),
        ),
        Claim(
            "The SRN accounts for nearly all of Shanks et al.'s data.",
            "A comparison of figures",
            f"Of {len(sizes)} printed effect sizes, {len(missed)} lie outside the 95% range of"
            " experiments simulated from priors over the network and its link to RT"
            + (f": {listed(missed, quote=True)}." if missed else "."),
            SIMULATION,
            judged(not missed, len(missed) < len(sizes) / 2),
        ),
    ]


def _real_claims(real: Mapping[str, Finding]) -> list[Claim]:
    if not (barth := real.get(REAL_DATA[0])):
        return []
    estimates = barth.results["models"][barth.results["featured"]]["estimates"]
    claims = [
        ("Sequence learning shows a sequence effect.", OVERALL, HEADLINE),
        ("The sequence effect grows with training.", CHANGE, "sequence_effect_change_ms"),
    ]
    return [
        Claim(
            text,
            f"{_as_printed(test)}, on other data",
            f"In Barth et al.'s similar experiment the estimate is {stated(estimates[key])}.",
            REAL,
            {1: "Seen again", 0: "Not seen again", -1: "Reversed"}[direction(estimates[key])],
        )
        for text, test, key in claims
    ]


def _printed_section(factors: pd.DataFrame, by_power: pd.DataFrame) -> Section:
    rows = [
        {
            "Test": str(name) + " (direction not printed)" * (name in printed.UNSIGNED),
            "Printed": _as_printed(str(name)),
            "d [95% interval]": bracketed(row),
            **{f"Scale {s:.2f}": _odds(TESTS[str(name)].bayes_factor(s)) for s in SCALES},
        }
        for name, row in factors.iterrows()
    ]
    power_rows = [
        {
            "Contrast": name,
            "d": number(row["d"], 3),
            "Printed": number(row["printed"]),
            "Recomputed": number(row["power"], 3),
            "Over the posterior of d [95% interval]": bracketed(row),
        }
        for name, row in by_power.iterrows()
    ]
    bounds = [_odds(PrintedT(t, printed.SHANKS_N).bayes_factor()) for t in (0.0, 1.0)]
    drawn = {name: TESTS[name] for name in (OVERALL, EARLY, LATE, CHANGE)}
    blocks: list[Block] = [
        (
            "Each F(1, 99) is a squared paired t, which fixes the likelihood of the standardised"
            " effect d. “F < 1” is treated as censored: its likelihood is the probability of any F"
            f" below 1. The unknown value would give between {bounds[0]} (F = 0) and {bounds[1]} (F"
            " = 1)."
        ),
        Picture(
            "evidence",
            "Posteriors under the default prior, and Bayes factors under others. The line marks"
            " the default, and the grey band inconclusive evidence.",
            plots.evidence(drawn),
        ),
        table("Effect sizes, and Bayes factors under three Cauchy priors.", rows),
        table(f"Power of a two-sided test at .05 with {printed.JIMENEZ_N} people.", power_rows),
    ]
    return Section("What the F and t values show", blocks, PRINTED)


def reanalyse(stand_in: Results, real: Mapping[str, Finding]) -> tuple[Document, dict[str, Any]]:
    """Give the report, and its numbers."""
    assert stand_in.theory is not None
    factors = pd.DataFrame.from_dict(
        {name: {**t.summary(), "bayes_factor": t.bayes_factor()} for name, t in TESTS.items()},
        orient="index",
    ).rename_axis("test")
    by_power, sizes = powers(), against_network(stand_in.theory)
    jimenez, shanks = (srn_experiment(name, NETWORKS) for name in ("jimenez2009", "shanks2003"))
    by_parameters = network.parameter_table(jimenez, TABLE_NETWORKS)
    readings = network.readings(jimenez, 3 * TABLE_NETWORKS)
    simulation, found = Analysis.read(NAME).family.simulation, Finding.of(NAME, stand_in)
    assert simulation is not None
    fits: list[Any] = list(stand_in.values())
    which = Claim(
        "A growing effect favours association over conflict monitoring.",
        _as_printed(CHANGE),
        "Learning grows too, so both accounts expect growth, and the printed tests do not compare"
        " the two rates. On a simulated stand-in of the same size, generated by the associative"
        f" account: {accounts.answer(fits)}",
        SIMULATION,
        UNTESTED,
    )
    claims = [*_printed_claims(by_power), *_network_claims(jimenez, shanks, sizes), which]
    unused = "blocks", "trials", "congruent", "sequence_ms", "threshold_ms", "srn_ms", "network"
    from_paper = ["participants", "design.probability", "design.trials", "design.participants"]
    sections = [
        _printed_section(factors, by_power),
        Section(
            "The network, regenerated",
            [
                (
                    "These follow the paper's Appendix A. The two sequences fit the six transitions"
                    " that the paper quotes, but our copy does not show them whole."
                ),
                network.shown(f"Table 1, from {TABLE_NETWORKS} networks a row.", by_parameters),
                *network.figures(jimenez, "jimenez2009"),
                network.figures(shanks, "shanks2003")[1],
                network.shown(
                    f"Readings of the appendix, from {3 * TABLE_NETWORKS} networks each.", readings
                ),
                Picture(
                    "against_network",
                    "Printed effect sizes, over those of experiments of the same design that were"
                    " simulated from priors over the network and its link to RT.",
                    plots.against_network(sizes),
                ),
            ],
            SIMULATION,
        ),
        Section(
            "A simulated stand-in for Shanks et al.",
            [
                (
                    "This shows what the hierarchical analysis would report. Its effects were put"
                    " there by us."
                ),
                *found.blocks(parts.STAND_IN),
                *filter(None, [stand_in.document.lead]),
                *accounts.blocks(fits)[1:],
                *parts.assumptions(NAME, parts.stated(simulation, *unused), from_paper),
            ],
            SIMULATION,
        ),
        parts.real_data(
            REAL_DATA,
            real,
            "Barth et al.'s design is the closest public one. Pratte et al.'s"
            " Simon and Stroop tasks show the effect where nothing has to be learnt.",
        ),
    ]
    document = parts.report(
        "Control or association? Beesley et al. (2012), reanalysed",
        printed.BEESLEY,
        [*claims, *_real_claims(real)],
        sections,
        found,
    )
    tables = {"printed_tests": factors, "printed_power": by_power}
    tables |= {"simulated_effect_sizes": sizes, "simulated_table_1": by_parameters}
    document.files.update({name: frame.reset_index() for name, frame in tables.items()})
    numbers = {name: frame.to_dict("records") for name, frame in document.files.items()}
    return document, {**numbers, "simulated_srn": jimenez.as_dict()}
