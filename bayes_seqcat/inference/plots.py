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
from bayes_seqcat.inference.theory import SOURCES, TheoryCheck

PREDICTIVE_LEGEND = ("prior predictive, 95%", "posterior predictive, 95%", "observed")


def comparison(results: Any) -> Figure:
    """Draw each model's distance from the best by LOO and BIC, from ``Results`` or from fits."""
    fits = list(results.values() if hasattr(results, "values") else results)
    table = compare([fit for fit in fits if fit.compared]).table
    figure, (loo, bic) = panels(
        fits[0].table.simulated, 1.5 + 0.3 * len(table), columns=2, sharey=True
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


def theory(check: TheoryCheck) -> Figure:
    """Draw each observed statistic over the theory's predictions and the model's priors."""
    rows, about = check.table, check.tree.attrs
    figure, (panel,) = panels(bool(about["simulated"]), 1.5 + 0.36 * len(rows))
    at, draws = np.arange(len(rows)), check.draws(SOURCES["theory"])[rows.index]
    prior = panel.hlines(at, rows["model_lower"], rows["model_upper"], color=PALE, linewidth=17)
    shapes = panel.violinplot(draws, at, orientation="horizontal", widths=0.7, showextrema=False)
    for body in shapes["bodies"]:
        body.set(facecolor=SKY, alpha=0.8, zorder=2)
    middle = panel.hlines(
        at, rows["theory_lower"], rows["theory_upper"], color=COLOURS[0], zorder=3
    )
    [seen] = panel.plot(rows["observed"], at, "D", color=COLOURS[5], markersize=5, zorder=4)
    panel.set_yticks(
        at, [check.label(n).removeprefix("the ").replace("$", r"\$") for n in rows.index]
    )
    panel.set(ylim=(len(rows) - 0.4, -0.6), xlabel="probability" if "state" in about else "ms")
    if "state" not in about:
        shown = rows[["observed", "theory_lower", "theory_upper"]].to_numpy()
        panel.set_xlim(shown.min() - np.ptp(shown) / 2, shown.max() + np.ptp(shown) / 2)
        panel.axvline(0, color=GREY, linewidth=0.8)
    observed = "posterior mean" if "state" in about else "observed"
    legend(
        figure,
        [prior, (shapes["bodies"][0], middle), seen],
        ["model's priors, 95%", f"{about['theory']}, with 95% range", observed],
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
