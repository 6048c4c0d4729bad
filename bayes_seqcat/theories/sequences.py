"""Probabilistic sequences of locations."""

from collections.abc import Sequence

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.errors import InputError
from bayes_seqcat.theories.spec import SequenceDesign


def successors(cycle: Sequence[int], locations: int, order: int | None, shown: str) -> Ints:
    """Tabulate the location that follows each context of a sequence that repeats, or -1."""
    for depth in [order] if order else [1, 2]:
        contexts = tuple(np.roll(cycle, back) for back in range(depth, 0, -1))
        successor = np.full((locations,) * depth, -1)
        successor[contexts] = cycle
        if (successor[contexts] == cycle).all():
            return successor
    raise InputError(
        f'In the sequence "{shown}", the last {depth} location(s) do not determine the '
        "next one.\nCheck the sequence and its `order`."
    )


def _tables(design: SequenceDesign) -> list[Ints]:
    """Give the successors of the training sequence, and of the control sequence if there is one."""
    labels, cycles = design.labels, list(filter(None, [design.training, design.control]))

    def tables(order: int | None) -> list[Ints]:
        return [
            successors(list(map(labels.index, cycle)), len(labels), order, "".join(cycle))
            for cycle in cycles
        ]

    found = tables(max(table.ndim for table in tables(design.order)))
    if design.control and ((found[0] == found[1]) & (found[0] >= 0)).any():
        raise InputError("`control` must differ from `training` in every transition.")
    return found


def generate(design: SequenceDesign, people: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Give locations and types, each (person, trial): 0 if regular, 1 if not, NaN if neither.

    A context that a sequence does not hold is followed by any other location.
    """
    regular, *control = _tables(design)
    order, count, everyone = regular.ndim, len(regular), np.arange(people)
    shown, types = np.empty((design.length, people), int), np.full((design.length, people), np.nan)
    contexts = np.argwhere(regular >= 0)
    shown[:order] = contexts[rng.integers(len(contexts), size=people)].T
    for t in range(order, design.length):
        context = tuple(shown[t - order : t])
        expected = regular[context]
        follows = rng.random(people) < design.probability[t // design.trials]
        shown[t] = np.where(follows, expected, control[0][context] if control else -1)
        if (free := shown[t] < 0).any():
            lots = rng.random((people, count + 1))
            lots[:, -1] = lots[everyone, expected] = lots[everyone, shown[t - 1]] = -1
            shown[t, free] = lots.argmax(axis=1)[free]
        types[t] = np.where(expected < 0, np.nan, shown[t] != expected)
    return np.ascontiguousarray(shown.T), types.T
