"""Each trial's type, from a column or from a training sequence."""

import numpy as np

from bayes_seqcat.arrays import Bools, Floats, Ints
from bayes_seqcat.congruency.spec import Congruency, Sequence
from bayes_seqcat.data.labels import canonical
from bayes_seqcat.data.series import Series
from bayes_seqcat.errors import InputError, quoted
from bayes_seqcat.theories.sequences import successors
from bayes_seqcat.theories.spec import locations

T, C = -0.5, 0.5


def trial_types(series: Series, follows: Bools, spec: Congruency) -> Floats:
    """Give ``T``, ``C``, or NaN if neutral. ``follows`` marks the rows with a previous trial."""
    table, kind = series.table, spec.type
    if kind.column:
        table.require(kind.column, kind.congruent, "congruent")
        table.require(kind.column, kind.incongruent, "incongruent")
        codes = table.match(kind.column, [*kind.congruent, *kind.incongruent])
        return np.select([codes >= len(kind.congruent), codes >= 0], [C, T], np.nan)

    [column] = spec.stimulus
    levels = table.levels(column)
    location, types = table.match(column, levels), np.full(len(table), np.nan)
    for sequence, rows in _sequences(series, spec):
        successor = successors(
            _locations(sequence, levels, column), len(levels), kind.order, "".join(sequence)
        )
        known, context = location[rows] >= 0, []
        for back in range(successor.ndim, 0, -1):
            known &= follows[(rows - back + 1).clip(0)] & (location[rows - back] >= 0)
            context.append(location[rows - back])
        # After locations that the sequence never shows, nothing is expected.
        expected = np.where(known, successor[tuple(context)], -1)
        types[rows] = np.select([expected < 0, expected == location[rows]], [np.nan, T], C)
    return types


def _sequences(series: Series, spec: Congruency) -> list[tuple[Sequence, Ints]]:
    """Pair each sequence with its rows. Rows without one stay neutral."""
    given, table = spec.type.sequence, series.table
    if spec.type.sequence_column:
        column = table.cells[spec.type.sequence_column]
        return [
            (str(text), rows)
            for text, rows in column.groupby(column, observed=True).indices.items()
        ]
    if not isinstance(given, dict):
        return [(given or "", np.arange(len(table)))]
    if lacking := [name for name in series.participants if name not in given]:
        raise InputError(f"`sequence` has no entry for the participants {quoted(lacking)}.")
    return [
        (given[name], np.flatnonzero(series.participant == i))
        for i, name in enumerate(series.participants)
    ]


def _locations(sequence: Sequence, levels: list[str], column: str) -> list[int]:
    parts = locations(sequence) if isinstance(sequence, str) else sequence
    position = {canonical(level): i for i, level in enumerate(levels)}
    if unknown := [part for part in parts if canonical(part) not in position]:
        raise InputError(
            f'The sequence "{"".join(sequence)}" has the location "{unknown[0]}", but column '
            f'"{column}" holds {quoted(levels)}.'
        )
    return [position[canonical(part)] for part in parts]
