"""The network's table and figures, as Beesley et al. (2012) printed them."""

from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_seqcat.analysis.folder import publish
from bayes_seqcat.papers import plots
from bayes_seqcat.papers.printed import HIDDEN_UNITS, LEARNING_RATES, SRN_EFFECTS
from bayes_seqcat.report.document import Block, Document, Picture, Section
from bayes_seqcat.report.wording import listed, number, table
from bayes_seqcat.theories.experiment import SrnExperiment, srn_experiment
from bayes_seqcat.theories.spec import Network, SequenceDesign

TITLES = {
    "learning": "Learning",
    "learning_transfer": "Learning, transfer",
    "congruency": "Sequence effect",
    "congruency_transfer": "Sequence effect, transfer",
}
READINGS: dict[str, dict[str, Any]] = {
    "Context starts at 0; errors use the weights before the update": {},
    "Context starts at 0.5": {"context": 0.5},
    "Hidden errors use the weights after the update": {"errors_from": "after"},
}
PRINTED_NETWORKS, ROUNDING = 100, 0.005
BARS = "Bars are one Monte Carlo standard error."


def with_error(row: Any) -> str:
    """Write a mean with its Monte Carlo error."""
    return f"{number(row['mean'], 3)} ({number(row['se'], 3)})"


def _varied(found: SrnExperiment, changes: dict[str, Any], networks: int) -> pd.DataFrame:
    network = found.network.model_copy(update=changes)
    same = network.model_dump() == found.network.model_dump() and networks == len(found.scores)
    return (found if same else srn_experiment(found.design, networks, network, found.seed)).summary


def parameter_table(found: SrnExperiment, networks: int) -> pd.DataFrame:
    """Cross the paper's learning rates and sizes, as its Table 1 does."""
    cells = {
        (rate, hidden): _varied(found, {"learning_rate": rate, "hidden": hidden}, networks)
        for rate, hidden in product(LEARNING_RATES, HIDDEN_UNITS)
    }
    return pd.concat(cells, names=["learning_rate", "hidden", "statistic"])


def readings(found: SrnExperiment, networks: int) -> pd.DataFrame:
    """Run each way of reading the appendix."""
    cells = {name: _varied(found, changes, networks) for name, changes in READINGS.items()}
    return pd.concat(cells, names=["reading", "statistic"])


def shown(caption: str, results: pd.DataFrame) -> Block:
    """Lay out a table of runs, with one statistic to a column."""
    keys = list(results.index.names[:-1])
    rows = [
        {
            **{key.replace("_", " ").capitalize(): v for key, v in zip(keys, run, strict=True)},
            **{TITLES[name[-1]]: with_error(row) for name, row in own.iterrows()},
        }
        for run, own in results.groupby(keys, sort=False)
    ]
    return table(f"{caption} In Luce ratios, with Monte Carlo errors in brackets.", rows)


def reproduces(found: SrnExperiment, statistic: str) -> tuple[bool, str]:
    """Judge a printed value, allowing for its rounding and for the paper's own 100 networks."""
    row, printed = found.summary.loc[statistic], SRN_EFFECTS[statistic]
    theirs = row["se"] * (len(found.scores) / PRINTED_NETWORKS) ** 0.5
    distance = max(abs(row["mean"] - printed) - ROUNDING, 0) / (theirs**2 + row["se"] ** 2) ** 0.5
    return (
        bool(distance < 1.96),
        (
            f"{len(found.scores):,} simulated networks give {number(row['mean'], 3)} (Monte Carlo"
            f" error {number(row['se'], 3)}). A mean of {PRINTED_NETWORKS} networks varies by"
            f" {number(theirs, 3)}; beyond its rounding, the printed {printed:g} lies"
            f" {distance:.1f} standard errors away."
        ),
    )


def figures(found: SrnExperiment, name: str) -> list[Picture]:
    """Draw learning by block, and the four cells."""
    blocks, count = found.blocks, f"{len(found.scores):,} networks on the design {name}"
    return [
        Picture(
            f"srn_blocks_{name}",
            f"{count}, by block.{' Transfer blocks are shaded.' * bool(blocks['transfer'])} {BARS}",
            plots.srn_blocks(found),
        ),
        Picture(
            f"srn_cells_{name}",
            f"{count}, over blocks 1 to {blocks['training'][-1]}. {BARS}",
            plots.srn_cells(found),
        ),
    ]


def save(found: SrnExperiment, name: str, out: Path) -> None:
    """Write a report on one design."""
    summary, by_parameters = found.summary, parameter_table(found, len(found.scores))
    values = listed(f"{TITLES[key].lower()} {with_error(row)}" for key, row in summary.iterrows())
    answer = [
        f"With learning rate {found.network.learning_rate:g} and {found.network.hidden} hidden"
        " units, the simulated effects in Luce ratios (and their Monte Carlo errors) are:"
        f" {values}. The first of each pair covers blocks {listed(found.blocks['late'])}."
    ]
    as_printed = (SequenceDesign.model_validate("jimenez2009"), Network())
    if [s.model_dump() for s in (found.design, found.network)] == [
        s.model_dump() for s in as_printed
    ]:
        agrees, sentence = reproduces(found, "congruency")
        answer.append(
            f"The paper's sequence effect is {'' if agrees else 'not '}reproduced. {sentence}"
        )
    lead, cells = figures(found, "".join(filter(str.isalnum, name)))
    course = [
        {"Trials": key, "Sequence effect": with_error(r)} for key, r in found.course.iterrows()
    ]
    sections = [
        Section("The sequence effect", [cells, table("With Monte Carlo errors.", course)]),
        Section("Other parameters", [shown("Learning rates crossed with sizes.", by_parameters)]),
    ]
    tables = {"parameters": by_parameters, "summary": summary.rename_axis("statistic")}
    tables |= {"blocks": found.by_block, "cells": found.cells, "course": found.course}
    document = Document(
        f"The Simple Recurrent Network on the design {name}",
        True,
        answer,
        [f"Each of {len(found.scores):,} networks saw its own sequence. The seed is {found.seed}."],
        [],
        lead,
        sections,
        {key: frame.reset_index() for key, frame in tables.items()},
    )
    publish(out, document, found.as_dict())
