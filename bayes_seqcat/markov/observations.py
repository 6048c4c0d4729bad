"""A table as checked arrays with one row per occasion."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from bayes_seqcat.arrays import Bools, Floats, Ints
from bayes_seqcat.data.series import Series, arrange, changes, combine, position_within
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.formulas import parse
from bayes_seqcat.markov.coding import Column, describe_columns, read_values
from bayes_seqcat.markov.spec import Markov

if TYPE_CHECKING:  # it loads Numba, and bad data should be refused before that
    from bayes_seqcat.markov.regression import Entries, Regression

# The share of similar series that must have a time, between two rows or before the first.
HELD_BETWEEN, HELD_BEFORE = 0.25, 0.5


@dataclass(frozen=True)
class Observations:
    """The responses of every occasion, one series after another.

    Attributes
    ----------
    responses, trials : (occasion, column)
        NaN marks a missing response. ``trials`` is 1 except for binomial counts.
    lengths, owner : (series,)
        Each series' number of occasions, and its participant.
    occasion_of : (input row,)
        The occasion that each row of the table belongs to.
    steps
        A label for each time step: the ``order`` values if all series share them, else a count.
    timed
        Whether those labels are the ``order`` values.
    added
        How many occasions had no row in the table.
    design : (occasion, term)
        One model's covariates, if it has any.
    """

    columns: list[Column]
    responses: Floats
    trials: Floats
    lengths: Ints
    owner: Ints
    participants: list[str]
    occasion_of: Ints
    steps: list[str]
    step_name: str
    timed: bool
    rows_used: int
    added: int
    design: Any = None

    @property
    def kinds(self) -> list[int]:
        """Each column's kind."""
        return [column.kind for column in self.columns]

    @cached_property
    def series(self) -> Ints:
        """Each occasion's series."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def step(self) -> Ints:
        """Each occasion's position in its series."""
        return position_within(self.series)

    @cached_property
    def answered(self) -> Bools:
        """Marks the occasions with at least one response."""
        return np.asarray(~np.isnan(self.responses).all(axis=1))

    @cached_property
    def respondents(self) -> Ints:
        """The participants with at least one response."""
        return np.unique(self.owner[self.series[self.answered]])

    def entries(self, regression: "Regression") -> "dict[str, Entries]":
        """Give the distinct design rows of each part of a model."""
        return regression.entries(
            self.design, self.owner[self.series], np.flatnonzero(self.step == 0)
        )

    def _taken(self, occasions: Ints, series: Ints, owner: Ints, participants: list[str]) -> Self:
        arrays = {
            name: getattr(self, name)[occasions] for name in ("responses", "trials", "design")
        }
        return replace(
            self, **arrays, lengths=self.lengths[series], owner=owner, participants=participants
        )

    def copies(self, count: int) -> Self:
        """Repeat everyone, as further participants, for each node of an integral."""
        occasions, series = (
            np.tile(np.arange(n), count) for n in (len(self.responses), len(self.lengths))
        )
        owner = (self.owner + len(self.participants) * np.arange(count)[:, None]).ravel()
        return self._taken(occasions, series, owner, self.participants * count)

    def only(self, person: int) -> Self:
        """Keep one participant."""
        series, occasions = (
            np.flatnonzero(self.owner == person),
            np.flatnonzero(self.owner[self.series] == person),
        )
        return self._taken(occasions, series, 0 * series, [self.participants[person]])

    def without(self, occasions: Bools) -> Self:
        """Treat some occasions as missing."""
        return replace(self, responses=np.where(occasions[:, None], np.nan, self.responses))


def needed_columns(data: Data, markov: Markov) -> list[str]:
    """List the columns to read, including those in formulas."""
    formulas = [parse(text, data.participant) for model in markov.models for text in model.formulas]
    return [*markov.columns, *(factor.column for formula in formulas for factor in formula.factors)]


def observe(
    table: Table, data: Data, markov: Markov, columns: list[Column] | None = None
) -> Observations:
    """Check and arrange a table. Pass a fit's ``columns`` to code new data as that fit did."""
    if markov.item and not data.order:
        raise InputError(
            "With `item`, `order` under [data] must name the columns that make an occasion."
        )
    columns = columns or describe_columns(table, markov)
    series = arrange(table, data, markov.item)
    step, shared = _steps(series, fill=markov.gaps == "missing")
    lengths = np.maximum.reduceat(step, np.flatnonzero(changes(series.series))) + 1
    occasion = np.empty(len(table), dtype=np.int64)
    occasion[series.original] = (np.cumsum(lengths) - lengths)[series.series] + step

    responses = np.full((lengths.sum(), len(columns)), np.nan)
    trials, used = np.ones(responses.shape), np.zeros(len(table), dtype=bool)
    for c, column in enumerate(columns):
        rows = (
            table.match(markov.item, [column.item or ""]) == 0
            if markov.item
            else np.ones_like(used)
        )
        spec, at = markov.responses[column.response], occasion[rows]
        responses[at, c], trials[at, c] = read_values(
            table.take(rows), column.response, spec, column.levels
        )
        used |= rows
    if np.isnan(responses).all():
        raise InputError("Every response is missing.")

    labels = [str(t + 1) for t in range(lengths.max())]
    named = shared and bool(data.order) and len(np.unique(step)) == len(labels)
    if named:
        firsts = series.table.cells.iloc[np.unique(step, return_index=True)[1]]
        labels = [".".join(values) for values in firsts[list(data.order)].to_numpy()]
    return Observations(
        columns,
        responses,
        trials,
        lengths,
        series.participant[changes(series.series)],
        series.participants,
        occasion,
        labels,
        " and ".join(data.order) if named else "occasion",
        named,
        int(used.sum()),
        int(lengths.sum() - len(np.unique(occasion))),
    )


def _steps(series: Series, fill: bool) -> tuple[Ints, bool]:
    """Give each row's time step, and whether a step has the same ``order`` values for everyone."""
    new = changes(series.series, series.time)
    occasions = pd.DataFrame(
        {key: getattr(series, key)[new] for key in ("series", "session", "time")}
    )
    step = position_within(occasions["series"].to_numpy())
    for _, session in occasions.groupby("session") if fill else ():
        series_of = session["series"].to_numpy()
        skipped = _skipped(series_of, session["time"].to_numpy())
        step[session.index] += pd.Series(skipped).groupby(series_of).cumsum().to_numpy()
    pairs = combine([step, occasions["time"].to_numpy()], len(step))
    return step[np.cumsum(new) - 1], bool(pairs.max() == step.max())


def _skipped(series: Ints, time: Ints) -> Ints:
    """Count the occasions that are absent just before each one.

    A time between two of a series' rows was missed if enough of the other series that have both
    those rows have it too. So groups tested on different days, and one mistyped time, add nothing.
    """
    grid, position = np.unique(time, return_inverse=True)
    starts, skipped = changes(series), np.zeros(len(time), dtype=np.int64)
    if len(time) < 1.5 * len(grid):  # time stamps, which nobody shares
        return skipped
    holds = coo_array((np.ones(len(time)), (position, np.cumsum(starts) - 1))).tocsr()
    before = np.where(starts, -1, np.roll(position, 1))
    gaps = pd.DataFrame({"before": before, "after": position})[position - before > 1]
    for (low, high), rows in gaps.groupby(["before", "after"]).groups.items():
        peers = holds[high].toarray() * (holds[low].toarray() if low >= 0 else 1)
        share = holds[low + 1 : high] @ peers / peers.sum()
        skipped[rows] = (share >= (HELD_BETWEEN if low >= 0 else HELD_BEFORE)).sum()
    return skipped


def observe_beside(
    table: Table, fitted: Table, data: Data, markov: Markov, columns: list[Column]
) -> Observations:
    """Arrange new people on the grid of those who were fitted, so that their gaps count alike."""
    alone = observe(table, data, markov, columns)
    if not (data.participant and data.order):
        return alone
    parts = [part.cells[list(table.cells)].astype(object) for part in (table, fitted)]
    for mark, part in zip("ab", parts, strict=True):  # the new people sort first
        part[data.participant] = mark + " " + part[data.participant]
    kinds = {
        name: kind if kind.ordered else "category" for name, kind in table.cells.dtypes.items()
    }
    both = observe(replace(table, cells=pd.concat(parts).astype(kinds)), data, markov, columns)
    lengths = both.lengths[: len(alone.lengths)]
    return replace(
        both,
        responses=both.responses[: lengths.sum()],
        trials=both.trials[: lengths.sum()],
        lengths=lengths,
        owner=both.owner[: len(lengths)],
        participants=[name[2:] for name in both.participants[: len(alone.participants)]],
        occasion_of=both.occasion_of[: len(table)],
    )
