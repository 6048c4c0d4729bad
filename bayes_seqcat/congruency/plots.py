"""Figures of a congruency model's effects and checks."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayes_seqcat.congruency.checks import PRACTICE, QUANTILE, SERIAL
from bayes_seqcat.congruency.classical import cell_means
from bayes_seqcat.congruency.effects import HALVES
from bayes_seqcat.congruency.fit import CongruencyFit
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.figures import (
    COLOURS,
    GREY,
    PALE,
    interval,
    label_positions,
    legend,
    panels,
    style,
)
from bayes_seqcat.inference.plots import PREDICTIVE_LEGEND, predictive_panel, zoom
from bayes_seqcat.inference.summaries import summarise
from bayes_seqcat.theories.cells import CELLS, CONTRASTS, SEQUENCE

TYPES = ("congruent (T)", "incongruent (C)")


def _draws(fit: CongruencyFit, name: str) -> Any:
    values = fit.posterior[name].to_numpy()
    return values.reshape(-1, *values.shape[2:])


def _negligible(fit: CongruencyFit, panel: Any) -> None:
    limit = fit.record.congruency.negligible_ms
    panel.axhspan(-limit, limit, color=PALE, alpha=0.6, linewidth=0, zorder=0)
    panel.axhline(0, color=GREY, linewidth=0.8, zorder=1)


def _cells_panel(panel: Any, cells: Any, title: str) -> list[Any]:
    """Draw four cell means, with intervals from which what all four share is taken out."""
    overall = cells.mean(axis=1, keepdims=True)
    found, handles = summarise(cells - overall + overall.mean()), []
    for current in (0, 1):
        own = {key: values[current::2] for key, values in found.items()}
        x = np.arange(2) + 0.04 * (current - 0.5)
        handles.append(
            panel.errorbar(x, own["mean"], interval(own), markersize=5, **style(current))[0]
        )
    panel.set_xticks([0, 1], ["T", "C"])
    panel.set(xlim=(-0.35, 1.35), xlabel="previous trial")
    panel.set_title(title, fontsize=10)
    return handles


def cells(fit: CongruencyFit) -> Figure:
    """Draw the four cells overall and by half, and the effect over training (the paper's 3 A-D)."""
    unit, timed = "ms" if fit.record.family.scale != "logit" else "percent", not fit.emergence.empty
    shape = {"columns": 4, "width_ratios": [1, 1, 1, 1.9], "width": 9} if timed else {"width": 4.6}
    figure, axes = panels(fit.table.simulated, 3.1, **shape)
    handles = _cells_panel(axes[0], _draws(fit, f"cell_mean_{unit}"), "All trials")
    axes[0].set_ylabel("mean RT (ms)" if unit == "ms" else "errors (%)")
    legend(figure, handles, [f"current trial {name}" if timed else name for name in TYPES])
    if not timed:
        return figure
    for h, half in enumerate(HALVES):
        _cells_panel(axes[1 + h], _draws(fit, "cell_mean_by_half_ms")[..., h], half.capitalize())
    limits = np.array([panel.get_ylim() for panel in axes[:3]])
    for panel in axes[:3]:
        panel.set_ylim(limits.min(), limits.max())

    found, course = summarise(_draws(fit, "sequence_effect_by_trials_ms")), axes[3]
    middles = [
        np.mean([int(end) for end in label.split("-")]) for label in fit.emergence.index[:-1]
    ]
    if fit.record.model.time == "smooth":
        course.fill_between(
            middles, found["lower"], found["upper"], color=COLOURS[2], alpha=0.25, linewidth=0
        )
        course.plot(middles, found["mean"], color=COLOURS[2])
    else:
        course.errorbar(middles, found["mean"], interval(found), markersize=5, **style(2))
    _negligible(fit, course)
    course.set(xlabel="trial", ylabel="sequence effect (ms)", xlim=(0, fit.trials.length))
    course.set_title("Over training", fontsize=10)
    return figure


def emergence(fit: CongruencyFit) -> Figure:
    """Draw the probability that the effect has emerged, and stays, by each period of training."""
    if fit.emergence.empty:
        raise InputError(f'In "{fit.name}" the effect does not change over training.')
    figure, (panel,) = panels(fit.table.simulated, 2.4, width=5.5)
    edges = [0, *(int(label.split("-")[1]) for label in fit.emergence.index[:-1])]
    panel.stairs(fit.emergence.cumsum()[:-1], edges, fill=True, color=COLOURS[2], alpha=0.6)
    panel.set(xlabel="trial", ylabel="P(has emerged)", ylim=(0, 1.02), xlim=(0, edges[-1]))
    return figure


def persons(fit: CongruencyFit) -> Figure:
    """Draw each person's shrunken sequence effect beside the one in their own cell means."""
    table, trials = fit.persons.sort_values("mean", kind="stable"), fit.trials
    raw = pd.Series(
        cell_means(trials, trials.used) @ CONTRASTS[SEQUENCE], trials.series.participants
    )
    figure, (panel,) = panels(fit.table.simulated, 3.2)
    at, small = np.arange(1, len(table) + 1), len(table) > 60
    observed = panel.plot(at, raw[table.index], "x", color=GREY, markersize=3 if small else 5)
    options = {"markersize": 2 if small else 4, "elinewidth": 0.6 if small else 1.2, **style(0)}
    shrunken = panel.errorbar(at, table["mean"], interval(table), linestyle="none", **options)
    _negligible(fit, panel)
    panel.set(xlabel="participants, in order of their effect", ylabel="sequence effect (ms)")
    panel.locator_params("x", integer=True)
    legend(
        figure,
        [shrunken, *observed],
        ["posterior, with 95% interval", "from the person's cell means"],
    )
    return figure


def rt_checks(fit: CongruencyFit) -> Figure:
    """Draw RT quantiles per cell, practice and serial correlation against their predictions."""
    checks = fit.checks
    figure, axes = panels(fit.table.simulated, 5.2, 2, 4)
    quantiles = checks[checks["check"] == QUANTILE]
    # Each quantile is drawn about its prediction, or the intervals would be too short to see.
    centred = ["observed", "lower", "upper", "prior_lower", "prior_upper"]
    quantiles = quantiles.assign(**quantiles[centred].sub(quantiles["predicted"], axis=0))
    for panel, cell in zip(axes, CELLS, strict=False):
        rows = quantiles[quantiles["of"] == cell]
        handles = predictive_panel(panel, rows)
        label_positions(panel.xaxis, [q.removeprefix("0") for q in rows["at"]])
        zoom(panel, quantiles)
        panel.set(xlabel="quantile", xlim=(-0.6, len(rows) - 0.4))
        panel.set_title(f"{cell} trials", fontsize=10)
    axes[0].set_ylabel("RT minus prediction (ms)")

    grid = axes[4].get_gridspec()
    axes[4].set_subplotspec(grid[1, :3])
    axes[5].remove()
    axes[6].remove()
    for panel, kind, labels, titles in [
        (axes[4], PRACTICE, "at", {"xlabel": "trials", "ylabel": "mean RT (ms)"}),
        (axes[7], SERIAL, "of", {"xlabel": "lag", "ylabel": "serial correlation"}),
    ]:
        rows = checks[checks["check"] == kind]
        if len(rows):
            predictive_panel(panel, rows)
            label_positions(panel.xaxis, [text.removeprefix("lag ") for text in rows[labels]])
            zoom(panel, rows)
            panel.set(xlim=(-0.6, len(rows) - 0.4), **titles)
    legend(figure, handles, PREDICTIVE_LEGEND)
    return figure
