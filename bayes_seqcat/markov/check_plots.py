"""Figures of a latent Markov model's predictive checks."""

from matplotlib.figure import Figure

from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.figures import label_positions, legend, panels, plain
from bayes_seqcat.inference.plots import PREDICTIVE_LEGEND, predictive_panel, zoom
from bayes_seqcat.markov.checks import MEAN, PATTERN
from bayes_seqcat.markov.fit import MarkovFit

MOST_PANELS = 12


def item_means(fit: MarkovFit) -> Figure:
    """Draw each response's mean over time against its prior and posterior predictive intervals."""
    groups = list(fit.checks[fit.checks["check"] == MEAN].groupby("of", sort=False))[:MOST_PANELS]
    columns = min(len(groups), 3)
    rows = -(-len(groups) // columns)
    figure, axes = panels(fit.table.simulated, 0.9 + 1.9 * rows, rows, columns)
    for panel, (name, table) in zip(axes, groups, strict=False):
        handles = predictive_panel(panel, table)
        label_positions(
            panel.xaxis,
            list(table["period"]),
            most=12 if columns == 1 else 8 - 2 * (len(table) > 8),
        )
        zoom(panel, table)
        panel.set_title(plain(name), fontsize=10)
        panel.set_xlabel(plain(fit.observations.step_name), fontsize=9)
    for panel in axes[len(groups) :]:
        panel.remove()
    figure.supylabel("mean response", fontsize=10)
    legend(figure, handles, PREDICTIVE_LEGEND)
    return figure


def patterns(fit: MarkovFit) -> Figure:
    """Draw how often each response pattern occurs at the first, a middle and the last occasion."""
    table = fit.checks[fit.checks["check"] == PATTERN]
    if table.empty:
        raise InputError("Response patterns need two or more discrete responses.")
    periods = list(table["period"].unique())
    periods = list(dict.fromkeys([periods[0], periods[(len(periods) - 1) // 2], periods[-1]]))
    names = list(table["of"].unique())
    height = 1.5 + 0.17 * len(names)
    figure, axes = panels(
        fit.table.simulated, height, columns=len(periods), sharex=True, sharey=True
    )
    for panel, period in zip(axes, periods, strict=True):
        handles = predictive_panel(panel, table[table["period"] == period], vertical=False)
        panel.set_title(plain(f"{fit.observations.step_name} {period}"), fontsize=10)
        panel.set_xlabel("proportion")
    axes[0].set_yticks(
        range(len(names)), [plain(name) for name in names], family="monospace", fontsize=8
    )
    axes[0].set(
        ylim=(len(names) - 0.3, -0.7),
        xlim=(-0.01, 1.3 * table[["observed", "upper"]].max(axis=None)),
    )
    legend(figure, handles, PREDICTIVE_LEGEND)
    return figure
