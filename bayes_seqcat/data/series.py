"""Putting rows in time order, and cutting them into series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Bools, Ints
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import PRESSES_HINT, Table
from bayes_seqcat.errors import InputError, quoted


@dataclass(frozen=True)
class Series:
    """A table sorted by participant and time.

    Attributes
    ----------
    table
        The sorted rows.
    original : (row,)
        Each row's position before sorting.
    participant, series : (row,)
        Numbered from 0, in the order of the rows.
    time : (row,)
        The rank of the row's ``order`` values among everyone's. Without ``order``, its position
        in its series.
    session : (row,)
        Equal for the series of different people that follow the same restart.
    """

    table: Table
    original: Ints
    participants: list[str]
    participant: Ints
    series: Ints
    time: Ints
    session: Ints


def changes(*keys: Ints) -> Bools:
    """Mark the first row, and each row at which any key differs from the row before."""
    return np.append(True, np.any([np.diff(key) != 0 for key in keys], axis=0))


def combine(keys: Sequence[Ints], rows: int) -> Ints:
    """Rank the combinations of non-negative keys, the first key mattering most."""
    combined = np.zeros(rows, dtype=np.int64)
    for key in keys:
        combined = np.unique(combined * (key.max() + 1) + key, return_inverse=True)[1]
    return combined


def position_within(group: Ints) -> Ints:
    """Count rows from 0 within each run of equal values."""
    index = np.arange(len(group))
    return index - np.maximum.accumulate(np.where(changes(group), index, 0))


def arrange(table: Table, data: Data, item: str | None = None) -> Series:
    """Sort rows by participant and time. Rows may share a time only if their ``item`` differs."""
    rows = len(table)
    alone = np.zeros(rows, dtype=np.int64), ["1"]
    person, names = table.identifiers(data.participant) if data.participant else alone
    restart = combine([table.ranks(column, in_time=False)[0] for column in data.restart], rows)
    time = combine([table.ranks(column)[0] for column in data.order], rows)
    within = [table.ranks(item, in_time=False)[0]] if item else []

    keys = [person, time]
    if data.order and (_repeated([*keys, *within]).size or _interleaved(person, restart, time)):
        # The counter starts afresh in each session, so sessions come first, in their own order.
        keys = [person, _session_order(table, data, person, restart), time]
        _refuse_repeats(table, data, item, _repeated([*keys, *within]))
    original = np.lexsort(keys[::-1])
    person, restart, time = person[original], restart[original], time[original]

    starts = changes(person, restart)
    series = np.cumsum(starts) - 1
    visit = pd.Series(starts).groupby([person, restart]).cumsum().to_numpy()
    time = time if data.order else position_within(series)
    session = combine([restart, visit], rows)
    return Series(table.take(original), original, names, person, series, time, session)


def _interleaved(person: Ints, restart: Ints, time: Ints) -> bool:
    """Tell whether sorting by time alone would shuffle sessions into each other."""
    in_file, by_time = np.argsort(person, kind="stable"), np.lexsort((time, person))
    as_given, as_sorted = (
        changes(person[rows], restart[rows]).sum() for rows in (in_file, by_time)
    )
    sessions = combine([person, restart], len(person)).max() + 1
    return bool(as_sorted > as_given or (as_sorted > sessions and as_sorted > len(person) / 3))


def _session_order(table: Table, data: Data, person: Ints, restart: Ints) -> Ints:
    try:
        return combine([table.ranks(column)[0] for column in data.restart], len(table))
    except InputError:  # sessions named in words keep the order that each person's rows have
        return (
            pd.Series(np.arange(len(table))).groupby([person, restart]).transform("min").to_numpy()
        )


def _repeated(keys: Sequence[Ints]) -> Ints:
    """Give the first two rows that agree on all keys, if any do."""
    combined = combine(keys, len(keys[0]))
    again = np.bincount(combined)[combined] > 1
    return np.flatnonzero(again & (combined == combined[again.argmax()]))[:2]


def _refuse_repeats(table: Table, data: Data, item: str | None, rows: Ints) -> None:
    if not rows.size:
        return
    columns = [c for c in dict.fromkeys([data.participant, *data.restart, *data.order, item]) if c]
    values = ", ".join(f"{c} = {quoted([table.cells[c].iloc[rows[0]]])}" for c in columns)
    who = "" if data.participant else "name the `participant` column, "
    raise InputError(
        f"{table.place(rows[0])} and {table.place(rows[1])} are both for {values}.\n"
        f"Remove one or, under [data], {who}add the column that tells them apart to `order` "
        f"or `restart`. {PRESSES_HINT}"
    )
