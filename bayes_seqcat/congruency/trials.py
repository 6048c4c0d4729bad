"""From a table to coded trials: the previous trial, practice, and what is excluded."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Bools, Floats, Ints
from bayes_seqcat.congruency.spec import Congruency
from bayes_seqcat.congruency.types import C, T, trial_types
from bayes_seqcat.data.labels import NUMBER
from bayes_seqcat.data.measures import accuracy, milliseconds
from bayes_seqcat.data.series import Series, arrange, changes, combine
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError, quoted
from bayes_seqcat.inference.formulas import parse
from bayes_seqcat.theories.cells import CELLS

# Each cell's current type, previous type and their product.
CELL_CODES = np.array([(c, p, c * p) for p in (T, C) for c in (T, C)])
CODED, FROM_STIMULI = ("current", "previous"), ("repetition", "reversal")
LARGEST_COUNTER_STEP = 20

NO_PREVIOUS, NEUTRAL, AFTER_NEUTRAL = "no previous trial", "neutral", "after a neutral trial"
ERROR, POST_ERROR = "error", "after an error"
NO_RT, LIMITS, REPEATED = "no RT", "RT outside the limits", "stimulus repetition"


@dataclass(frozen=True)
class Trials:
    """Every row of a table, in time order. All arrays have shape (row,).

    Attributes
    ----------
    current, previous
        -0.5 for a congruent trial, 0.5 for an incongruent one, and otherwise NaN.
    correct, repetition
        1, 0, or NaN where unknown.
    position, length
        Each trial's number within its participant, from 0 and across restarts, and the median
        number of trials per participant.
    rules
        The rows that each exclusion rule marks, in the order in which they are counted.
    """

    series: Series
    current: Floats
    previous: Floats
    rt: Floats
    correct: Floats
    repetition: Floats
    position: Ints
    length: int
    unit: str
    rules: dict[str, Bools]

    def passing(self, *ignored: str) -> Bools:
        """Mark the rows that pass every rule but the ignored ones."""
        return ~np.any([rows for rule, rows in self.rules.items() if rule not in ignored], axis=0)

    @cached_property
    def used(self) -> Bools:
        """Marks the rows that the RT models use."""
        return self.passing()

    @cached_property
    def cell(self) -> Ints:
        """Each row's place in ``CELLS``, or -1."""
        return np.nan_to_num(2 * self.previous + self.current + 1.5, nan=-1).astype(np.int64)

    @property
    def progress(self) -> Floats:
        """How far through training each trial is, between 0 and 1."""
        return (np.minimum(self.position, self.length - 1) + 0.5) / self.length

    @cached_property
    def removed(self) -> dict[str, int]:
        """How many rows each rule removed, of those that the earlier rules left."""
        left, counts = np.ones(len(self.rt), dtype=bool), {}
        for rule, rows in self.rules.items():
            counts[rule], left = int((left & rows).sum()), left & ~rows
        return counts

    def without(self, rule: str, rows: Bools) -> Self:
        """Add an exclusion rule."""
        return replace(self, rules={**self.rules, rule: rows})

    def for_errors(self) -> Self:
        """Keep errors, whatever their RT, and leave out only what has no accuracy."""
        kept = {
            rule: rows for rule, rows in self.rules.items() if rule not in (ERROR, NO_RT, LIMITS)
        }
        return replace(self, rules={**kept, "no accuracy": np.isnan(self.correct)})

    def empty_cells(self) -> list[str]:
        """List the cells in which no trial is used."""
        return [name for i, name in enumerate(CELLS) if not (self.cell[self.used] == i).any()]


def needed_columns(data: Data, spec: Congruency) -> tuple[list[str], list[str]]:
    """List the columns to read, and those that formulas take from the order of the stimuli."""
    formulas = [model.formula for model in spec.models if model.formula]
    factors = [
        factor for formula in formulas for factor in parse(formula, data.participant).factors
    ]
    for factor in factors:
        if factor.column in CODED and factor.transform:
            raise InputError(
                f'"{factor.column}" is coded already; write it without {factor.transform}().'
            )
    names = [factor.column for factor in factors if factor.column not in CODED]
    derived = [name for name in names if spec.stimulus and name in FROM_STIMULI]
    return [*spec.columns, *(name for name in names if name not in derived)], derived


def code_trials(table: Table, data: Data, spec: Congruency) -> Trials:
    """Code all rows before any is excluded, so that no exclusion makes two trials neighbours."""
    series = arrange(table, data)
    table, starts = series.table, changes(series.series)
    steps = _steps(series, data)
    follows = ~starts & (steps == 1)
    elapsed = np.cumsum(np.where(starts | (steps < 1), 1, steps)).astype(np.int64)
    first = np.flatnonzero(changes(series.participant))
    position = elapsed - elapsed[first][series.participant]

    def before(values: Floats) -> Floats:
        return np.where(follows, np.roll(values, 1), np.nan)

    current, (rt, unit) = (
        trial_types(series, follows, spec),
        milliseconds(table, spec.rt, spec.rt_unit),
    )
    correct = accuracy(table, spec.correct) if spec.correct else np.ones(len(table))
    rules = {
        NO_PREVIOUS: ~follows,
        NEUTRAL: np.isnan(current),
        AFTER_NEUTRAL: np.isnan(before(current)),
    }
    rules |= {ERROR: correct != 1} if spec.correct and spec.exclude_errors else {}
    rules |= (
        {POST_ERROR: follows & (before(correct) != 1)}
        if spec.correct and spec.exclude_post_error
        else {}
    )
    rules |= {NO_RT: np.isnan(rt), LIMITS: (rt < spec.rt_limits[0]) | (rt > spec.rt_limits[1])}

    repetition = np.full(len(table), np.nan)
    if spec.stimulus:
        codes = [table.match(column, table.levels(column)) for column in spec.stimulus]
        stimulus = np.where(
            np.min(codes, axis=0) < 0, np.nan, combine([c + 1 for c in codes], len(table))
        )
        repetition = np.where(
            np.isnan(stimulus + before(stimulus)), np.nan, stimulus == before(stimulus)
        )
        reversal = (stimulus == before(before(stimulus))) & (repetition == 0)
        for name, marked in [("repetition", repetition == 1), ("reversal", reversal)]:
            if name not in table.cells:
                table.cells[name] = pd.Categorical.from_codes(
                    marked.astype(int), pd.Index(["no", "yes"])
                )

    length = int(np.median(np.maximum.reduceat(position, first))) + 1
    trials = Trials(
        series, current, before(current), rt, correct, repetition, position, length, unit, rules
    )
    _require_cells(trials, spec)
    return trials


def _steps(series: Series, data: Data) -> Floats:
    """Give the number of trials from the row before to each row: 1, unless some are absent."""
    table = series.table
    if data.order and all(NUMBER.fullmatch(level) for level in table.levels(data.order[-1])):
        counter = table.numbers(data.order[-1])
        steps = np.diff(counter, prepend=np.nan)
        if (
            not (counter % 1).any()
            and len(steps) > 1
            and np.nanmedian(steps) <= LARGEST_COUNTER_STEP
        ):
            return np.nan_to_num(steps)
    if table.rows_read > len(table) > 1:
        # With no counter, the file's lines show where `keep` took rows out. Rows that go regularly,
        # such as a fixation row before each trial, were not trials.
        lines = np.diff(table.cells.index.get_level_values("line"), prepend=0)
        usual = np.bincount(lines.clip(0)).argmax()
        if usual and np.mean(lines == usual) > 1 / 3:
            return np.where(lines > 0, lines / usual, 1.0)
    return np.ones(len(table))


def _require_cells(trials: Trials, spec: Congruency) -> None:
    empty = trials.empty_cells()
    if not empty:
        return
    counts = ", ".join(f"{rule}: {count:,}" for rule, count in trials.removed.items() if count)
    never = [cell for cell in empty if not (trials.cell == CELLS.index(cell)).any()]
    if trials.rules[NO_PREVIOUS].all():
        why = (
            "No trial follows another: the last `order` column never rises by 1.\n"
            "If it also counts rows that are not trials, leave `order` out to use the file's order."
        )
    elif never:
        why = (
            f"The design has no {quoted(never)} trials (previous, then current; T is congruent and "
            "C incongruent), as when types alternate. The interaction needs all four cells."
        )
    else:
        why = (
            f"The exclusions left no {quoted(empty)} trials. They removed {counts}.\nRTs were read"
            f" in {trials.unit}, and `rt_limits` is {spec.rt_limits[0]:g} to"
            f" {spec.rt_limits[1]:g} ms."
        )
    raise InputError(f"The sequence effect cannot be estimated. {why}")
