"""The transition diagram."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch

from bayes_seqcat.inference.figures import INK, panels, plain, style
from bayes_seqcat.markov.fit import MarkovFit

SMALLEST_SHOWN = 0.02
BEND = 0.14


def transitions(fit: MarkovFit) -> Figure:
    """Draw the states with their starting and staying probabilities, and moves of .02 or more."""
    mean, names = fit.draws.mean()[0], fit.layout.states
    n = len(names)
    figure, (panel,) = panels(fit.table.simulated, 2.4 if n < 3 else 5.2, width=6.4)
    angles = np.pi - 2 * np.pi * np.arange(n) / n - (np.pi / n if n > 2 else 0)
    centres = np.column_stack([np.cos(angles), np.sin(angles)])
    radius = min(0.33, 1.7 / n)
    nodes = []
    for k, centre in enumerate(centres):
        colour = style(k)["color"]
        nodes.append(
            panel.add_patch(Circle(centre, radius, fc=colour + "30", ec=colour, linewidth=2))
        )
        size = min(11, 250 * radius / max(len(plain(names[k])), 1))
        below = f"start {mean.initial[k]:.2f}\nstay {mean.transition[k, k]:.2f}"
        x, y = centre
        panel.text(x, y + 0.25 * radius, plain(names[k]), ha="center", weight="bold", size=size)
        panel.text(x, y + 0.08 * radius, below, ha="center", va="top", size=min(9, 28 * radius))

    for i, j in np.argwhere((mean.transition >= SMALLEST_SHOWN) & ~np.eye(n, dtype=bool)):
        p, start, end, colour = mean.transition[i, j], centres[i], centres[j], style(i)["color"]
        arrow = FancyArrowPatch(
            start,
            end,
            patchA=nodes[i],
            patchB=nodes[j],
            connectionstyle=f"arc3,rad={BEND}",
            arrowstyle="-|>",
            mutation_scale=14,
            linewidth=0.8 + 7 * min(p, 0.5),
            color=colour,
        )
        panel.add_patch(arrow)
        # A point on the arrow's curve, nearer its tail on a diagonal so that crossings stay clear.
        t = 0.5 if (i - j) % n in (1, n - 1) else 0.26
        bent = (start + end) / 2 + BEND * np.array([end[1] - start[1], start[0] - end[0]])
        at = (1 - t) ** 2 * start + 2 * t * (1 - t) * bent + t**2 * end
        box = {"fc": "white", "ec": colour, "boxstyle": "round,pad=0.15", "linewidth": 0.8}
        panel.text(*at, f"{p:.2f}", ha="center", va="center", size=8, color=INK, bbox=box)
    low, high = centres.min(axis=0) - 1.15 * radius, centres.max(axis=0) + 1.15 * radius
    panel.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    panel.set_axis_off()
    return figure
