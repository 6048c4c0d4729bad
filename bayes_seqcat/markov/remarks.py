"""What a reader should be told about a fitted latent Markov model."""

from collections.abc import Iterator

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.errors import quoted
from bayes_seqcat.inference.records import Note
from bayes_seqcat.inference.search import SAME_HEIGHT
from bayes_seqcat.markov.constraints import targets
from bayes_seqcat.markov.modes import Modes, collapsed
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.parameters import Layout, Parameters
from bayes_seqcat.markov.spec import MarkovModel

OFTEN_SWAPPED = 0.05
NEARLY_EMPTY = 3.0
NEARLY_GUESSING = 0.45


def remarks(
    model: MarkovModel,
    layout: Layout,
    modes: Modes,
    draws: Parameters,
    order: Ints,
    occasions: Floats,
    seen: Observations,
) -> list[Note]:
    """Remark on a fit, given each draw's relabelling and the occasions expected in each state."""
    return [
        *_unidentified(layout, seen),
        *_surplus(layout, order, occasions),
        *_collapsed(layout, modes, draws.mean()),
        *_left_pattern(model, layout, draws.mean()),
        *_search(modes),
    ]


def _unidentified(layout: Layout, seen: Observations) -> Iterator[Note]:
    """A model cannot have more parameters than there are response patterns, less one."""
    if layout.continuous or layout.regression:
        return
    binomial = [column.family == "binomial" for column in layout.columns]
    outcomes = np.where(binomial, seen.trials.max(axis=0) + 1, seen.kinds)
    # Counts with differing numbers of trials still have no more moments than the largest.
    log_patterns = seen.lengths.max() * np.log(outcomes).sum()
    if log_patterns < np.log(layout.size + 0.5):
        yield Note(
            text=(
                f"The model is not identified: it has {layout.size} parameters, but the responses"
                f" can determine only {np.exp(log_patterns) - 1:.0f}. Its estimates come partly"
                " from the priors."
            ),
            fatal=True,
        )


def _surplus(layout: Layout, order: Ints, occasions: Floats) -> Iterator[Note]:
    labels, counts = np.unique(order, axis=0, return_counts=True)
    moved = order != labels[counts.argmax()]
    if (share := moved.any(axis=1).mean()) > OFTEN_SWAPPED:
        involved = np.flatnonzero(moved.mean(axis=0) >= moved.mean(axis=0).max() / 2)
        names = [layout.states[k] for k in involved]
        yield Note(
            text=(
                f"States swapped labels in {share:.0%} of the draws, mostly among {quoted(names)}. "
                "That is typical of a model with a state too many; the least used of them is "
                f'"{names[occasions[involved].argmin()]}".'
            ),
            serious=True,
        )
    for name, expected in zip(layout.states, occasions, strict=True):
        if expected < max(NEARLY_EMPTY, occasions.sum() / 200):
            yield Note(
                text=(
                    f'State "{name}" holds only about {expected:.0f} of {occasions.sum():,.0f} '
                    "occasions. It may be surplus, or hold outliers."
                ),
                serious=True,
            )


def _collapsed(layout: Layout, modes: Modes, mean: Parameters) -> Iterator[Note]:
    for state, column in np.argwhere(collapsed(layout, mean)[0]):
        yield Note(
            text=(
                f'State "{layout.states[state]}" is degenerate: it has collapsed on one value of'
                f' "{layout.continuous[column].name}". Look for a repeated value, such as a'
                " time-out."
            ),
            fatal=True,
        )
    if modes.maximum != 0:
        yield Note(
            text=(
                "The likelihood grows without limit where a state collapses on one value. Such "
                "solutions were set aside in finding the maximum."
            )
        )


def _left_pattern(model: MarkovModel, layout: Layout, mean: Parameters) -> Iterator[Note]:
    ends = np.cumsum([len(column.levels) for column in layout.columns])
    for k, (name, state) in enumerate(model.named_states.items()):
        wanted = targets(state.like, layout.columns, "like")
        by_column = zip(layout.columns, np.split(mean.probability[0, k], ends[:-1]), strict=True)
        strayed = [
            c.name
            for c, p in by_column
            if c.levels and c.name in wanted and p.argmax() != wanted[c.name]
        ]
        if strayed:
            yield Note(
                text=(
                    f'State "{name}" has left its pattern on {quoted(strayed)}, so its name may'
                    " mislead."
                ),
                serious=True,
            )
        if name in layout.errors and state.fixed_error is None:
            error = 1 - layout.cells(mean)[0, layout.errors[name]]
            if error > NEARLY_GUESSING:
                yield Note(
                    text=f'State "{name}" has left its pattern: its error rate is {error:.2f}.',
                    serious=True,
                )


def _search(modes: Modes) -> Iterator[Note]:
    sampled = modes.found[modes.sampled]
    if modes.rival is not None:
        gap = modes.found[modes.rival].likelihood.height - sampled.likelihood.height
        yield Note(
            text=(
                f"Another solution, with different states, has a log-likelihood {abs(gap):.1f} "
                f"{'above' if gap > 0 else 'below'} that of the one the chains started from. The "
                "intervals may not cover it."
            ),
            serious=True,
        )
    top = modes.found[modes.maximum or 0].likelihood.height
    reached = sum(m.starts for m in modes.found if abs(m.likelihood.height - top) < SAME_HEIGHT)
    if modes.maximum is not None and reached == 1 < modes.starts:
        yield Note(
            text=(
                f"Only one of {modes.starts} starts reached the maximum, so a higher one may exist."
            )
        )
