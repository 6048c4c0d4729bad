"""The look that all figures share."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#555555", "#D55E00", "#56B4E9", "#F0E442")
MARKERS = "os^Dv<>PX"
INK, GREY, PALE, SKY = "#222222", "#777777", "#DDDDDD", COLOURS[6]
WIDTH = 7.5
LONGEST_LABEL = 32


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def style(k: int) -> dict[str, Any]:
    """Give the k-th colour, with a marker so that colour is never the only cue."""
    return {"color": COLOURS[k % len(COLOURS)], "marker": MARKERS[k % len(MARKERS)]}


def plain(text: object) -> str:
    """Make users' text safe to draw: short enough to fit, and never read as mathematics."""
    label = str(text)
    label = label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 1]}…"
    return label.replace("$", r"\$")


def panels(
    simulated: bool,
    height: float,
    rows: int = 1,
    columns: int = 1,
    width: float = WIDTH,
    **options: Any,
) -> tuple[Figure, Any]:
    """Make a figure and its flat array of axes, with a label if the data are simulated."""
    figure = NotebookFigure(figsize=(width, height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=9)
    if simulated:
        figure.suptitle("Simulated data", x=0.99, ha="right", fontsize=9, color=COLOURS[5])
    return figure, axes


def legend(figure: Figure, handles: Sequence[Any], labels: Sequence[object]) -> None:
    """Put one legend under the panels."""
    texts = [plain(label) for label in labels]
    columns = min(len(texts), max(2, 110 // (8 + max(map(len, texts)))))
    figure.legend(
        handles, texts, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
    )


def label_positions(axis: Any, labels: Sequence[object], most: int = 12) -> None:
    """Label positions 0, 1, ... of an axis, skipping some when there are many."""
    shown = list(range(len(labels)))
    if len(labels) > most:
        ticks = MaxNLocator(most, integer=True).tick_values(1, len(labels))
        shown = sorted({max(int(tick) - 1, 0) for tick in ticks if tick <= len(labels)})
    texts = [plain(labels[i]) for i in shown]
    crowded = axis.axis_name == "x" and len(texts) * max(map(len, texts), default=0) > 5.5 * most
    axis.set_ticks(
        shown,
        texts,
        **({"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}),
    )


def interval(summary: Any) -> Any:
    """Give error-bar lengths from a summary with ``mean``, ``lower`` and ``upper``."""
    return np.clip(
        [summary["mean"] - summary["lower"], summary["upper"] - summary["mean"]], 0, None
    )
