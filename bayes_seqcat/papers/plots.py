"""Figures of the printed statistics, and of the network."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayes_seqcat.inference.figures import COLOURS, GREY, PALE, SKY, legend, panels, style
from bayes_seqcat.papers.standardised import DEFAULT_SCALE, GRID, STEP, PrintedT
from bayes_seqcat.theories.experiment import SrnExperiment

SCORE = "1 − Luce ratio"


def srn_blocks(found: SrnExperiment) -> Figure:
    """Draw T and C trials by block, as in the paper's Figure 2A."""
    figure, (panel,) = panels(True, 3.0, width=6)
    for k, name in enumerate("TC"):
        rows = found.by_block.loc[name]
        panel.errorbar(rows.index, rows["mean"], rows["se"], markersize=4, **style(k))
    for block in found.blocks["transfer"]:
        panel.axvspan(block - 0.5, block + 0.5, color=PALE, alpha=0.6, linewidth=0)
    panel.set(xlabel="block", ylabel=SCORE)
    panel.locator_params("x", integer=True)
    legend(figure, panel.containers, ["training (T)", "control (C)"])
    return figure


def srn_cells(found: SrnExperiment) -> Figure:
    """Draw the four cells and the effect over training, as in its Figures 2B and 3E-H."""
    figure, axes = panels(True, 3.1, columns=4, width_ratios=[1, 1, 1, 1.9], width=9)
    cells = found.cells.drop(index="sequence effect", level="cell")
    for panel, period in zip(axes, cells.index.unique("period"), strict=False):
        for k, current in enumerate("TC"):
            rows = cells.xs(period).loc[[f"T{current}", f"C{current}"]]
            panel.errorbar([0, 1], rows["mean"], rows["se"], markersize=5, **style(k))
        panel.set_xticks([0, 1], ["T", "C"])
        limits = cells["mean"].min() - 0.03, cells["mean"].max() + 0.03
        panel.set(xlim=(-0.35, 1.35), ylim=limits, xlabel="previous trial")
        panel.set_title(period.capitalize(), fontsize=10)
    axes[0].set_ylabel(SCORE)
    middles = [np.mean([int(end) for end in label.split("-")]) for label in found.course.index]
    axes[3].errorbar(middles, found.course["mean"], found.course["se"], markersize=5, **style(2))
    axes[3].axhline(0, color=GREY, linewidth=0.8)
    axes[3].set(xlabel="trial", ylabel="sequence effect")
    axes[3].set_title("Over training", fontsize=10)
    legend(figure, axes[0].containers, ["current trial T", "current trial C"])
    return figure


def evidence(tests: Mapping[str, PrintedT]) -> Figure:
    """Draw the posterior of each effect size, and its Bayes factor over the prior's scale."""
    figure, (posterior, factor) = panels(False, 3.4, columns=2)
    scales = np.geomspace(0.05, 2, 30)
    for k, test in enumerate(tests.values()):
        look = {"color": COLOURS[k], "linestyle": ["-", "--", "-.", ":"][k % 4]}
        posterior.plot(GRID, test.posterior / STEP, **look)
        factor.loglog(scales, [test.bayes_factor(scale) for scale in scales], **look)
    posterior.set(xlim=(-0.45, 0.8), ylim=0, xlabel="standardised effect d", ylabel="density")
    factor.axhspan(1 / 3, 3, color=PALE, alpha=0.6, linewidth=0)
    factor.axvline(DEFAULT_SCALE, color=GREY, linewidth=0.8)
    factor.set(xlabel="scale of the Cauchy prior", ylabel="Bayes factor for an effect")
    factor.set_xticks([0.05, 0.2, DEFAULT_SCALE, 2], ["0.05", "0.2", "0.71", "2"])
    legend(figure, posterior.lines, list(tests))
    return figure


def against_network(rows: pd.DataFrame) -> Figure:
    """Draw each printed effect size over the range that simulated experiments give."""
    figure, (panel,) = panels(False, 1.3 + 0.3 * len(rows))
    at, exact = np.arange(len(rows)), (rows["low"] == rows["high"]).to_numpy()
    handles = [
        panel.hlines(at, rows["lower"], rows["upper"], color=SKY, linewidth=9),
        *panel.plot(rows["low"][exact], at[exact], "D", color=COLOURS[5], markersize=5),
        panel.hlines(at[~exact], rows["low"][~exact], rows["high"][~exact], COLOURS[5], lw=3),
    ]
    panel.axvline(0, color=GREY, linewidth=0.8)
    panel.set_yticks(at, rows.index)
    panel.set(ylim=(len(rows) - 0.4, -0.6), xlabel="standardised effect d")
    legend(figure, handles, ["simulated by the SRN, 95%", "printed", "printed as less than 1"])
    return figure


def criteria(table: pd.DataFrame, labels: Mapping[str, str]) -> Figure:
    """Draw each model's distance from the lowest value of each criterion."""
    figure, (panel,) = panels(False, 3.3)
    for k, column in enumerate(labels):
        distance = table[column] - table[column].min()
        panel.plot(distance, np.arange(len(table)) + 0.18 * (k - 1), linestyle="none", **style(k))
    panel.set_xscale("symlog", linthresh=10)
    panel.set_xticks([0, 2, 5, 10, 30, 100, 300], ["0", "2", "5", "10", "30", "100", "300"])
    panel.set_yticks(range(len(table)), table.index)
    panel.set(
        ylim=(len(table) - 0.4, -0.6), xlim=-0.5, xlabel="distance from the lowest; left is better"
    )
    legend(figure, panel.lines, list(labels.values()))
    return figure
