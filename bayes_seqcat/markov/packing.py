"""Series of unequal length, laid out so that one time step of all series is contiguous."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayes_seqcat.arrays import Ints


@dataclass(frozen=True)
class Packing:
    """The kernels' order of occasions: by time step, and within a step by falling series length.

    The series still running at a step are then always the first ones, and the processor can work
    on several at once, since none waits for its neighbour. A place in this order is a *column*.

    Attributes
    ----------
    steps : (step + 1,)
        The column at which each time step begins.
    series : (series,)
        The series in each lane, longest first.
    rows : (column,)
        The row of each column, where rows run through one series after another.
    """

    steps: Ints
    series: Ints
    rows: Ints

    @classmethod
    def of(cls, lengths: Ints) -> Self:
        """Pack series of the given lengths, each at least 1."""
        series = np.argsort(-lengths, kind="stable")
        step = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        lane = np.repeat(np.argsort(series), lengths)
        steps = np.concatenate([[0], np.cumsum(np.bincount(step))])
        # Unsigned indices spare Numba its check for negative ones.
        return cls(steps.astype(np.uint64), series.astype(np.uint64), np.lexsort((lane, step)))

    def indices(
        self, initial: Ints | int, transition: Ints | int, emission: Ints
    ) -> tuple[Ints, ...]:
        """Give the index arguments that every kernel takes after its three tables.

        Parameters
        ----------
        initial : (series,) or 0
            Each series' entry in the table of starting probabilities.
        transition : (row,) or 0
            The entry in the table of transition matrices that leads into each row.
        emission : (row,)
            Each row's entry in the table of log densities.
        """
        return (
            np.broadcast_to(initial, self.series.shape)[self.series].astype(np.uint64),
            np.broadcast_to(transition, self.rows.shape)[self.rows].astype(np.uint64),
            emission[self.rows].astype(np.uint64),
            self.steps,
            self.series,
        )
