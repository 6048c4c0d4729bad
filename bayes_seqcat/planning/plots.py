"""Power curves and rank histograms."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binom

from bayes_seqcat.inference.figures import COLOURS, GREY, PALE, legend, panels, plain, style
from bayes_seqcat.planning.calibration import BINS, DRAWS

MOST_PANELS = 12


def _grid(count: int, columns: int, height: float) -> tuple[Figure, np.ndarray]:
    columns = min(count, columns)
    rows = -(-count // columns)
    figure, axes = panels(
        True, 1.0 + height * rows, rows, columns, width=min(7.5, 2 + 3 * columns), sharey=True
    )
    for panel in axes[count:]:
        panel.remove()
    return figure, axes[:count]


def curves(
    table: pd.DataFrame, value: str, by: str, sizes: list[str], target: float | None
) -> Figure:
    """Draw a share over the size that varies most: a panel per title, a line per ``by``."""
    x = max(sizes, key=lambda name: table[name].nunique())
    others = [name for name in sizes if name != x and table[name].nunique() > 1]
    lines = table[by] + table.apply(lambda row: "".join(f", {row[n]} {n}" for n in others), axis=1)
    titles, names, handles = table["title"].unique()[:MOST_PANELS], list(lines.unique()), {}
    figure, axes = _grid(len(titles), 2, 2.2)
    for panel, title in zip(axes, titles, strict=True):
        for name, rows in table[table["title"] == title].groupby(lines, sort=False):
            look = style(names.index(name))
            handles[name] = panel.errorbar(rows[x], rows[value], rows["se"], markersize=4, **look)
        if target:
            panel.axhline(target, color=GREY, linestyle="--", linewidth=1)
        panel.set(xlabel=x, ylim=(0, 1.03), xticks=table[x].unique())
        panel.set_title(title[:48].replace("$", r"\$"), fontsize=10)
    axes[0].set_ylabel(value)
    legend(figure, list(handles.values()), list(handles))
    return figure


def rank_histograms(ranks: pd.DataFrame) -> Figure:
    """Draw each quantity's ranks, over the range in which 99% of uniform bars end."""
    figure, axes = _grid(min(ranks.shape[1], MOST_PANELS), 4, 1.1)
    band = binom.interval(0.99, len(ranks), 1 / BINS)
    for panel, (name, values) in zip(axes, ranks.items(), strict=False):
        panel.axhspan(*band, color=PALE, linewidth=0)
        panel.hist(values.dropna(), BINS, (0, DRAWS + 1), color=COLOURS[0], alpha=0.75, rwidth=0.9)
        panel.set_title(plain(name), fontsize=8)
        panel.set_xticks([0, DRAWS])
    figure.supxlabel("rank of the true value among the draws", fontsize=10)
    return figure
