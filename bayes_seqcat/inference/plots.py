"""Figures for either model family: comparison, diagnostics and predictive checks."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayes_seqcat.inference.comparison import compare
from bayes_seqcat.inference.figures import (
    COLOURS,
    GREY,
    INK,
    PALE,
    SKY,
    label_positions,
    legend,
    panels,
    plain,
)
from bayes_seqcat.inference.fit import Fit
from bayes_seqcat.inference.records import MAX_PARETO_K
from bayes_seqcat.inference.summaries import flatten

PREDICTIVE_LEGEND = ("prior predictive, 95%", "posterior predictive, 95%", "observed")


def comparison(results: Any) -> Figure:
    """Draw each model's distance from the best by LOO and BIC, from ``Results`` or from fits."""
    fits = list(results.values() if hasattr(results, "values") else results)
    table = compare(fits).table
    figure, (loo, bic) = panels(
        fits[0].table.simulated, 1.5 + 0.3 * len(fits), columns=2, sharey=True
    )
    rows = np.arange(len(table))
    loo.errorbar(table["elpd_diff"], rows, xerr=table["se_diff"], fmt="o", color=COLOURS[0])
    loo.set_xlabel("elpd minus the best (± 1 SE); right is better")
    handles, labels = [], []
    for column, n, marker in [
        ("bic", fits[0].ml.n, "s"),
        ("bic_participants", fits[0].ml.participants, "x"),
    ]:
        if table[column].notna().any():
            distance = table[column].min() - table[column]
            handles += bic.plot(distance, rows, marker, color=COLOURS[1] if marker == "s" else INK)
            labels.append(f"BIC with N = {n:,}")
    bic.set_xlabel("lowest BIC minus BIC; right is better")
    names = [name if ok else f"{name} (set aside)" for name, ok in table["trusted"].items()]
    label_positions(loo.yaxis, names, most=len(names))
    loo.set_ylim(len(table) - 0.5, -0.5)
    for panel in (loo, bic):
        panel.axvline(0, color=PALE, zorder=0)
        panel.locator_params("x", nbins=4)
    if handles:
        legend(figure, handles, labels)
    return figure


def diagnostics(fit: Fit) -> Figure:
    """Draw the trace of the quantity with the highest R-hat, and each unit's Pareto k."""
    figure, (trace, pareto) = panels(fit.table.simulated, 2.7, columns=2, width_ratios=[3, 2])
    statistics = fit.tree["sample_stats"]
    names, values = flatten(fit.posterior.assign(lp=statistics.get("lp", statistics["diverging"])))
    worst = fit.diagnostics.worst or names[0]
    for chain, draws in enumerate(values[..., names.index(worst)]):
        trace.plot(
            draws, color=COLOURS[chain % len(COLOURS)], linewidth=0.4, alpha=0.8, rasterized=True
        )
    trace.set(xlabel="draw, one line per chain")
    trace.set_title("log posterior density" if worst == "lp" else plain(worst), fontsize=10)
    k, refitted = (fit.tree["loo"][name].to_numpy() for name in ("pareto_k", "refitted"))
    pareto.plot(
        np.flatnonzero(~refitted) + 1,
        k[~refitted],
        ".",
        color=COLOURS[0],
        markersize=4,
        rasterized=True,
    )
    pareto.plot(np.flatnonzero(refitted) + 1, k[refitted], "x", color=COLOURS[5])
    pareto.axhline(MAX_PARETO_K, color=GREY, linestyle="--", linewidth=1)
    pareto.set(xlabel=f"{fit.loo.unit} left out")
    pareto.set_title(
        "Pareto k" + (" (crosses were refitted)" if refitted.any() else ""), fontsize=10
    )
    return figure


def predictive_panel(panel: Any, rows: pd.DataFrame, vertical: bool = True) -> list[Any]:
    """Draw rows of a check table as two intervals and a point each, and give legend handles."""
    at, lines = np.arange(len(rows)), panel.vlines if vertical else panel.hlines
    prior = lines(at, rows["prior_lower"], rows["prior_upper"], color=PALE, linewidth=7)
    posterior = lines(at, rows["lower"], rows["upper"], color=SKY, linewidth=7)
    points = (at, rows["observed"]) if vertical else (rows["observed"], at)
    return [prior, posterior, *panel.plot(*points, "o", color=INK, markersize=3)]


def zoom(panel: Any, rows: pd.DataFrame) -> None:
    """Fit a panel to the observations and the posterior. A wide prior may run off it."""
    low, high = (
        rows[["observed", "lower"]].min(axis=None),
        rows[["observed", "upper"]].max(axis=None),
    )
    margin = (high - low) / 2 or 0.1
    bottom = np.clip(rows["prior_lower"].min(), low - margin, low)
    top = np.clip(rows["prior_upper"].max(), high, high + margin)
    panel.set_ylim(bottom - margin / 10, top + margin / 10)
