"""The columns that an analysis uses, as text that remembers where each row came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Bools, Floats, Ints
from bayes_seqcat.data.labels import NUMBER, canonical, natural, sort_in_time
from bayes_seqcat.errors import InputError, choices, quoted

PRESSES_HINT = 'If these are several presses in one trial, set `presses = "first"` under [data].'
MISSING_HINT = "Add it to `missing` under [data] if it marks a missing value."


@dataclass(frozen=True)
class Table:
    """Rows of text cells.

    Attributes
    ----------
    cells
        Categorical columns of stripped text, NaN where missing. The index has the levels
        ``source`` (a file's name, or empty for a DataFrame) and ``line``.
    rows_read
        The number of rows before any was left out.
    credit
        Citation and licence, for a public data set.
    poor_learners
        How many participants were excluded for their errors in training.
    """

    cells: pd.DataFrame
    rows_read: int
    simulated: bool = False
    credit: str = ""
    poor_learners: int = 0

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Ints | Bools) -> Self:
        """Select or reorder rows."""
        cells = self.cells.iloc[rows]
        pruned = {name: cells[name].array.remove_unused_categories() for name in cells}
        return replace(self, cells=pd.DataFrame(pruned, index=cells.index))

    def place(self, row: int) -> str:
        """Say where a row came from."""
        source, line = self.cells.index[row]
        return f"{source}, line {line}" if source else f"row {line}"

    def refuse(self, column: str, bad: Bools, why: str, remedy: str = "") -> None:
        """Raise an error that names the first bad row, if there is one."""
        if bad.any():
            self._raise(column, np.flatnonzero(bad), why, remedy)

    def _raise(self, column: str, rows: Ints, why: str, remedy: str) -> NoReturn:
        value = self.cells[column].iloc[rows[0]]
        holds = "is empty" if pd.isna(value) else f'holds "{value[:60]}"'
        if str(value).startswith("["):
            remedy = PRESSES_HINT
        others = f" The same goes for {len(rows) - 1:,} more rows." if len(rows) > 1 else ""
        message = f'{self.place(rows[0])}: column "{column}" {holds}, {why}.{others}\n{remedy}'
        raise InputError(message.strip())

    def _coded(self, column: str) -> tuple[Ints, list[str]]:
        values = self.cells[column].cat
        return values.codes.to_numpy(dtype=np.int64), list(values.categories)

    def absent(self, column: str) -> Bools:
        """Mark the missing cells."""
        return self._coded(column)[0] < 0

    def numbers(self, column: str) -> Floats:
        """Read a column as numbers, with NaN where it is missing."""
        codes, labels = self._coded(column)
        parsed = [float(label) if NUMBER.fullmatch(label) else np.nan for label in labels]
        values = np.array([*parsed, np.nan])[codes]
        bad = ~np.isfinite(values) & (codes >= 0)
        comma = bad.any() and NUMBER.fullmatch(labels[codes[bad.argmax()]].replace(",", "."))
        remedy = 'Set `decimal = ","` under [data] if that comma is a decimal mark.'
        self.refuse(column, bad, "which is not a number", remedy if comma else MISSING_HINT)
        return values

    def typed(self, column: str) -> Any:
        """Give a column back as numbers if nothing is lost by that, and else as text."""
        codes, labels = self._coded(column)
        if all(NUMBER.fullmatch(label) and label == canonical(label) for label in labels):
            return pd.Series(self.numbers(column)).convert_dtypes().array
        values = self.cells[column].array
        return values if self.cells[column].cat.ordered else np.array([*labels, None])[codes]

    def levels(self, column: str) -> list[str]:
        """List a column's distinct values in order, with one spelling for each."""
        labels = self._coded(column)[1]
        if not self.cells[column].cat.ordered:
            labels = sorted(labels, key=natural)
        spelling: dict[str, str] = {}
        for label in labels:
            key = canonical(label)
            spelling.setdefault(key, key if NUMBER.fullmatch(label) else label)
        return list(spelling.values())

    def match(self, column: str, levels: Sequence[str]) -> Ints:
        """Give each cell's position among ``levels``, or -1 if it is missing or not among them."""
        codes, labels = self._coded(column)
        position = {canonical(level): i for i, level in enumerate(levels)}
        return np.array([*(position.get(canonical(label), -1) for label in labels), -1])[codes]

    def codes(self, column: str, levels: Sequence[str]) -> Ints:
        """As ``match``, but a value that is not among the levels is an error."""
        codes = self.match(column, levels)
        unknown = (codes < 0) & ~self.absent(column)
        self.refuse(column, unknown, f"which is none of {quoted(levels)}", MISSING_HINT)
        return codes

    def require(self, column: str, values: Sequence[str], option: str) -> None:
        """Check that the values which an option names occur in a column."""
        levels = self.levels(column)
        known = set(map(canonical, levels))
        for value in values:
            if canonical(value) not in known:
                raise InputError(
                    f'`{option}` names "{value}", but column "{column}" never holds it. '
                    + choices(value, levels)
                )

    def identifiers(self, column: str) -> tuple[Ints, list[str]]:
        """Number the distinct spellings of a column, so that ``007`` stays apart from ``7``."""
        codes, labels = self._coded(column)
        self.refuse(
            column, codes < 0, "so the row belongs to nobody", "Fill it in or remove the row."
        )
        order = sorted(range(len(labels)), key=lambda i: natural(labels[i]))
        return np.argsort(order)[codes], [labels[i] for i in order]

    def ranks(self, column: str, in_time: bool = True) -> tuple[Ints, list[str]]:
        """Number a column's values in order. With ``in_time``, a doubtful order is an error."""
        levels = self.levels(column)
        codes = self.match(column, levels)
        self.refuse(
            column, codes < 0, "so the row has no place in time", "Fill it in or remove the row."
        )
        if in_time and not (self.cells[column].cat.ordered or sort_in_time(levels)):
            if sum(bool(NUMBER.fullmatch(level)) for level in levels) > len(levels) / 2:
                self.numbers(column)
            raise InputError(
                f'Column "{column}" holds {quoted(levels)}, whose order in time is not clear.\n'
                f"List them in order under [data], as in `levels.{column} = [...]`."
            )
        return codes, levels
