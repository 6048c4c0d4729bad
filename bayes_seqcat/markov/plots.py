"""Figures of a latent Markov model's states."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.figures import (
    INK,
    PALE,
    interval,
    label_positions,
    legend,
    panels,
    plain,
    style,
)
from bayes_seqcat.inference.summaries import summarise
from bayes_seqcat.markov.fit import MarkovFit

SHIFT = "#9A8FBF"  # none of the states' colours
MOST_MEASURES = 4
MOST_PATHWAYS = 10
MOST_MAP_CELLS = 4_000_000


def _profile_panels(fit: MarkovFit, rows: int) -> tuple[Figure, Any]:
    outcomes, measures = len(fit.layout.outcomes), len(fit.layout.continuous[:MOST_MEASURES])
    ratios = [min(outcomes + 0.5, 6)] * bool(outcomes) + [1.5] * measures
    width = min(7.5, 2.5 + 1.1 * sum(ratios))
    figure, axes = panels(
        fit.table.simulated, 0.8 + 2.5 * rows, rows, len(ratios), width, width_ratios=ratios
    )
    return figure, axes.reshape(rows, -1)


def _draw_profiles(fit: MarkovFit, draws: xr.Dataset, axes: Any) -> list[Any]:
    """Draw every state on one row of panels, from variables whose first axis is the draw."""
    layout, handles = fit.layout, []
    n, outcomes = len(layout.states), list(layout.outcomes)
    measures = list(zip(axes[bool(outcomes) :], layout.continuous, strict=False))
    for k in range(n):
        shift = 0.5 * (k - (n - 1) / 2) / n
        options = {"markersize": 5, "elinewidth": 1.5, "linewidth": 0.7, **style(k)}
        if outcomes:
            found = summarise(draws["probability"].to_numpy()[:, k])
            drawn = axes[0].errorbar(
                np.arange(len(outcomes)) + shift, found["mean"], interval(found), **options
            )
        for c, (panel, column) in enumerate(measures):
            mu = draws["mu"].to_numpy()[:, k, [c]]
            found = summarise(np.exp(mu) if column.family == "lognormal" else mu)
            drawn = panel.errorbar([shift], found["mean"], interval(found), **options)
        handles.append(drawn[0])
    if outcomes:
        modelled = {
            c.levels[1] if c.family == "bernoulli" else None for c in layout.columns if c.levels
        }
        level = modelled.pop() if len(modelled) == 1 else None
        label = "probability" if level is None else f'probability of "{plain(level)}"'
        axes[0].set(ylim=(-0.03, 1.03), xlim=(-0.5, len(outcomes) - 0.5), ylabel=label)
        label_positions(axes[0].xaxis, outcomes, most=len(outcomes) if len(outcomes) > 12 else 10)
    for panel, column in measures:
        panel.set(xlim=(-0.5, 0.5), ylabel="median" if column.family == "lognormal" else "mean")
        label_positions(panel.xaxis, [column.name])
    return handles


def profiles(fit: MarkovFit) -> Figure:
    """Draw how each state responds, with 95% intervals."""
    figure, axes = _profile_panels(fit, 1)
    draws = fit.posterior.stack(sample=["chain", "draw"], create_index=False).transpose(
        "sample", ...
    )
    legend(figure, _draw_profiles(fit, draws, axes[0]), fit.layout.states)
    return figure


def rival(fit: MarkovFit) -> Figure:
    """Draw the solution that the chains started from above the one that nearly ties with it."""
    modes = fit.tree["modes"].to_dataset()
    if not modes["rival"].any():
        raise InputError(f'The search found no rival to the solution of "{fit.name}".')
    figure, axes = _profile_panels(fit, 2)
    for row, role in zip(axes, ["sampled", "rival"], strict=True):
        mode = modes.isel(mode=modes[role])
        handles = _draw_profiles(fit, mode, row)
        row[0].set_title(
            f"{role}: log-likelihood {mode['log_likelihood'].item():.1f}", fontsize=10, loc="left"
        )
    legend(figure, handles, fit.layout.states)
    return figure


def _label_time(fit: MarkovFit, panel: Any, most: int = 12) -> None:
    label_positions(panel.xaxis, fit.observations.steps, most)
    panel.set_xlabel(plain(fit.observations.step_name))


def occupancy(fit: MarkovFit) -> Figure:
    """Draw the share of series in each state over time, with 95% intervals."""
    figure, (panel,) = panels(fit.table.simulated, 3.3)
    table, handles = fit.decoding.occupancy, []
    for k, state in enumerate(fit.layout.states):
        rows = table[table["state"] == state]
        many = {"rasterized": len(rows) > 500, "markevery": max(1, len(rows) // 16)}
        handles += panel.plot(rows["step"] - 1, rows["mean"], markersize=5, **many, **style(k))
        band = {
            "color": style(k)["color"],
            "alpha": 0.18,
            "linewidth": 0,
            "rasterized": many["rasterized"],
        }
        panel.fill_between(rows["step"] - 1, rows["lower"], rows["upper"], **band)
    panel.set(ylabel="share in the state", ylim=(-0.01, None))
    _label_time(fit, panel)
    legend(figure, handles, fit.layout.states)
    return figure


def pathways(fit: MarkovFit) -> Figure:
    """Draw the share on the commonest pathways, and when the shifts happen, with 95% intervals."""
    table, shifts = fit.decoding.pathways[:MOST_PATHWAYS], fit.decoding.shifts
    figure, (shares, timing) = panels(
        fit.table.simulated, max(2.6, 1.1 + 0.24 * len(table)), columns=2
    )
    colours = np.where(table["shifted"], SHIFT, PALE)
    shares.barh(range(len(table)), table["mean"], xerr=interval(table), color=colours, ecolor=INK)
    label_positions(shares.yaxis, list(table.index))
    shares.set(xlabel="share on the pathway", ylim=(len(table) - 0.4, -0.6))
    if len(shifts) <= 24:
        timing.bar(
            shifts["step"] - 1, shifts["mean"], yerr=interval(shifts), color=SHIFT, ecolor=INK
        )
    else:
        timing.fill_between(
            shifts["step"] - 1, shifts["lower"], shifts["upper"], color=SHIFT, alpha=0.3, lw=0
        )
        timing.plot(shifts["step"] - 1, shifts["mean"], color=INK, linewidth=1)
    shares.locator_params("x", nbins=5)
    timing.set(ylabel="share of shifts", ylim=(0, None))
    _label_time(fit, timing, most=8)
    return figure


def state_map(fit: MarkovFit) -> Figure:
    """Draw each series as a row: colour is the most probable smoothed state, paler if uncertain."""
    seen, states = fit.observations, fit.layout.states
    smoothed = fit.decoding.occasions[[f"smoothed[{state}]" for state in states]].to_numpy()
    best = smoothed.argmax(axis=1)
    certainty = (len(states) * smoothed.max(axis=1, keepdims=True) - 1) / max(len(states) - 1, 1)
    palette = np.array([to_rgb(style(k)["color"]) for k in range(len(states))])
    last = np.cumsum(seen.lengths) - 1
    average = np.bincount(seen.series, best) / seen.lengths
    order = np.lexsort((-seen.lengths, average, best[last], best[last - seen.lengths + 1]))
    stride = -(-len(order) * len(seen.steps) // MOST_MAP_CELLS)
    image = np.ones((len(order), len(seen.steps) // stride + (stride > 1), 3))
    image[np.argsort(order)[seen.series], seen.step // stride] = 1 - (0.15 + 0.85 * certainty) * (
        1 - palette[best]
    )

    figure, (panel,) = panels(fit.table.simulated, min(5.5, 1.7 + 0.16 * len(order)))
    extent = (-0.5, len(seen.steps) - 0.5, len(order) - 0.5, -0.5)
    colours = (255 * image.clip(0, 1)).round().astype(np.uint8)
    panel.imshow(colours, aspect="auto", interpolation="nearest", extent=extent)
    if len(order) <= 30 and len(seen.participants) > 1:
        label_positions(panel.yaxis, [seen.participants[p] for p in seen.owner[order]], most=30)
    else:
        panel.set_yticks([])
    unit = "participants" if len(order) == len(seen.participants) else "series"
    panel.set_ylabel(f"{len(order):,} {unit}")
    _label_time(fit, panel)
    legend(figure, [Patch(color=colour) for colour in palette], states)
    return figure
