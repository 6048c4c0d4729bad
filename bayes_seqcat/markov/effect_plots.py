"""Figures of covariate effects, person effects, and the costs of a shift."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayes_seqcat.data.labels import NUMBER
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.figures import GREY, interval, label_positions, panels, plain, style
from bayes_seqcat.markov.costs import LAGS, SHIFT_ACCURACY, SHIFT_RT
from bayes_seqcat.markov.fit import MarkovFit

MOST_PANELS, MOST_LINES = 6, 8
AXES = {"normal": "mean", "lognormal": "median"}


def _grid(simulated: bool, count: int, height: float) -> tuple[Figure, np.ndarray]:
    columns = min(count, 2)
    rows = -(-count // columns)
    figure, axes = panels(
        simulated, 0.3 + height * rows, rows, columns, width=5.2 if count == 1 else 8
    )
    for panel in axes[count:]:
        panel.remove()
    return figure, axes


def curves(fit: MarkovFit) -> Figure:
    """Draw probabilities and means over their covariates, for a typical person, with 95% bands."""
    table = fit.curves
    if table.empty:
        raise InputError(f'"{fit.name}" has no covariates.')
    # Means of different responses have different units, so each gets its own panel.
    measure = table["quantity"].str.split(", ").str[-1].where(table["kind"].isin(AXES), "")
    groups = list(table.groupby(["part", "covariate", measure], sort=False))[:MOST_PANELS]
    figure, axes = _grid(fit.table.simulated, len(groups), 3.0)
    for panel, ((_, covariate, _), group) in zip(axes, groups, strict=False):
        largest = (
            group["change_mean"]
            .abs()
            .groupby(group["quantity"], sort=False)
            .max()
            .nlargest(MOST_LINES)
            .index
        )
        lines = []
        for k, (_, rows) in enumerate(
            group[group["quantity"].isin(largest)].groupby("quantity", sort=False)
        ):
            if (
                len(rows) > 2
                and rows["numeric"].all()
                and all(map(NUMBER.fullmatch, rows["value"]))
            ):
                x = rows["value"].astype(float)
                panel.fill_between(
                    x,
                    rows["lower"],
                    rows["upper"],
                    color=style(k)["color"],
                    alpha=0.15,
                    linewidth=0,
                )
                lines += panel.plot(x, rows["mean"], markersize=4, markevery=2, **style(k))
            else:
                x = np.arange(len(rows)) + 0.04 * (k - len(largest) / 2)
                lines.append(
                    panel.errorbar(
                        x, rows["mean"], interval(rows), markersize=4, linewidth=1, **style(k)
                    )[0]
                )
                label_positions(panel.xaxis, list(rows["value"]), most=8)
            lines[-1].set_label(plain(rows["quantity"].iloc[0]))
        panel.legend(
            handles=lines,
            fontsize=7.5,
            frameon=False,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.24),
            ncols=2,
        )
        name = covariate.split("(")[-1].rstrip(")") if "(" in covariate else covariate
        panel.set(xlabel=plain(name), ylabel=AXES.get(group["kind"].iloc[0], "probability"))
    return figure


def person_effects(fit: MarkovFit) -> Figure:
    """Draw each person's effects in order of size, with 95% intervals."""
    if fit.layout.regression is None or not fit.layout.person_effects:
        raise InputError(f'"{fit.name}" has no person effects.')
    names = list(fit.layout.regression.persons)[:MOST_PANELS]
    figure, axes = _grid(fit.table.simulated, len(names), 2.4)
    for panel, name in zip(axes, names, strict=False):
        rows = fit.persons[fit.persons["quantity"] == name].sort_values("mean", kind="stable")
        options = {
            "markersize": 2,
            "elinewidth": 0.5,
            "linestyle": "none",
            "rasterized": len(rows) > 300,
            **style(0),
        }
        panel.errorbar(np.arange(1, len(rows) + 1), rows["mean"], interval(rows), **options)
        panel.axhline(0, color=GREY, linewidth=0.8)
        panel.set(xlabel="participants, in order", ylabel="departure from typical")
        panel.set_title(plain(name), fontsize=10)
    return figure


def around_shift(costs: pd.DataFrame) -> Figure:
    """Draw speed and accuracy around a shift, against the last stretch of training before it."""
    figure, axes = panels(costs.attrs["simulated"], 2.8, columns=2)
    for k, (panel, analysis, label) in enumerate(
        zip(axes, [SHIFT_RT, SHIFT_ACCURACY], ["RT (%)", "accuracy (points)"], strict=True)
    ):
        rows = costs[costs["analysis"] == analysis]
        rows = rows.set_index(rows["of"].astype(int))[["mean", "lower", "upper"]].astype(float)
        rows.loc[-1] = 0.0
        rows = rows.sort_index()
        panel.errorbar(rows.index, rows["mean"], interval(rows), markersize=5, **style(k))
        panel.axhline(0, color=GREY, linewidth=0.8)
        panel.axvline(-0.5, color=GREY, linewidth=0.8, linestyle="--")
        panel.set_xticks(LAGS, ["≤ −2", "−1", "0", "1", "≥ 2"])
        panel.set(xlabel="occasions since the shift", ylabel=f"change in {label}")
    return figure
