"""Which rows of a table are trials of the analysis."""

import numpy as np
import pandas as pd

from bayes_seqcat.data.labels import NUMBER
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError

MOST_PARTICIPANTS = 100_000
FEW_DISTINCT = 20


def select(table: Table, data: Data, item: str | None) -> Table:
    """Apply ``keep``, ``drop``, ``present``, ``absent``, ``presses`` and ``levels``."""
    kept = np.ones(len(table), dtype=bool)
    for option, conditions in [("keep", data.keep), ("drop", data.drop)]:
        for column, values in conditions.items():
            table.require(column, values, option)
            kept &= (table.match(column, values) >= 0) == (option == "keep")
    for column in [*data.present, *data.absent]:
        kept &= table.absent(column) == (column in data.absent)
    if not kept.any():
        raise InputError("No row is left by `keep`, `drop`, `present` and `absent` under [data].")
    table = table.take(kept)
    if data.participant:
        _check_participants(table, data.participant)
    if data.presses and data.order:
        table = _one_press(table, data, item)
    for column, levels in data.levels.items():
        codes = table.codes(column, levels)
        table.cells[column] = pd.Categorical.from_codes(codes, pd.Index(levels), ordered=True)
    return table


def _check_participants(table: Table, column: str) -> None:
    labels = table.cells[column].cat.categories
    if len(labels) > MOST_PARTICIPANTS:
        raise InputError(
            f'Column "{column}" names {len(labels):,} participants; the limit is'
            f" {MOST_PARTICIPANTS:,}. Check which column `participant` names."
        )
    fractions = sum(bool(NUMBER.fullmatch(label)) and float(label) % 1 > 0 for label in labels)
    if fractions > max(len(labels) / 2, FEW_DISTINCT) and len(labels) > len(table) / 5:
        raise InputError(
            f'Column "{column}" holds {len(labels):,} different numbers with decimals in'
            f" {len(table):,} rows, so it is a measurement. Check which column `participant` names."
        )


def _one_press(table: Table, data: Data, item: str | None) -> Table:
    """Keep one of the rows that follow each other in a file and are for the same trial."""
    names = filter(None, [data.participant, *data.restart, *data.order, item])
    keys = [table.cells.index.codes[0], *(table.cells[name].cat.codes for name in names)]
    again = (np.diff(keys, axis=1) == 0).all(axis=0)
    if again.mean() > 0.5 if again.size else False:
        raise InputError(
            "`presses` would remove most rows, so `order` does not tell trials apart. Add the trial"
            " counter to it."
        )
    return table.take(~np.insert(again, 0 if data.presses == "first" else len(again), False))
