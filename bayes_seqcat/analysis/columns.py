"""Telling from names and contents which column plays which part, and when that is unsure."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from bayes_seqcat.data.labels import NUMBER, canonical
from bayes_seqcat.data.measures import RIGHT, WRONG
from bayes_seqcat.data.table import Table

# Labels of the two types of trial, the surest first. Beside those, "control" is neutral.
TYPES = (
    ({"con", "cong", "congruent"}, {"inc", "incon", "incong", "incongruent"}),
    ({"compatible"}, {"incompatible"}),
    ({"regular"}, {"irregular"}),
    ({"same"}, {"different"}),
    ({"c"}, {"i"}),
    ({"training", "t"}, {"control", "c"}),
)
# For each part, patterns for a column's name in lower case. An earlier pattern is better evidence.
NAMES = {
    "participant": (
        r"(participant|subject|subj|sub)([ _.]?(id|nr|no|number|code))?",
        r"sid|pid|pp|ppn|child|person|prolific_pid|worker_?id",
        r"id|s|file_id|run_id",
    ),
    "session": (r"session|series|day",),
    "block": (r"block([ _.]?(id|nr|no|number))?|bid",),
    "trial": (r"trial([ _.]?(id|nr|no|number|index))?|tid", r"time|occasion|wave|t|segment"),
    "rt": (r"rt([ _.]?m?s)?|(response|reaction)[ _.]?time|latency", r".*[._]rt"),
    "correct": (r"correct|corr|is_?correct", r"acc|accuracy|error|err", r".*[._](corr|acc)"),
    "item": (r"item",),
    "stimulus": (r"(stim(ulus)?[ _.]?)?(location|position)|target",),
    "trait": (r"sex|gender|group|condition|hand(edness)?|simulated",),
    "response": (r"response|resp|choice|answer",),
}


def rate_header(row: list[str], below: list[list[str]]) -> float:
    """Rate a row as a header, knowing none of its names: distinct words over rows as wide."""
    names = [cell for cell in row if cell]
    widths = Counter(len(other) for other in below if any(other))
    if not names or (widths and widths.most_common(1)[0][0] != len(row)):
        return 0.0
    words = {name for name in names if not NUMBER.fullmatch(name.replace(",", "."))}
    if len(row) == 1 and not row[0].isidentifier():  # split at the wrong separator
        return 0.0
    return float(len(row)) if len(words) == len(names) >= 0.7 * len(row) else 0.0


@dataclass(frozen=True)
class Columns:
    """All the columns of the user's files."""

    table: Table

    def filled(self, column: str) -> int:
        """Count the rows that have a value."""
        return int((~self.table.absent(column)).sum())

    def values(self, column: str) -> set[str]:
        """Give the distinct values, in one spelling."""
        return set(map(canonical, self.table.cells[column].cat.categories))

    def numeric(self, column: str) -> bool:
        """Tell whether every value is a number."""
        return all(map(NUMBER.fullmatch, self.values(column)))

    def binary(self, column: str) -> bool:
        """Tell whether there are just two values."""
        return len(self.values(column)) == 2

    def accuracy(self, column: str) -> bool:
        """Tell whether every value reads as right or wrong."""
        return self.values(column) <= {*RIGHT, *WRONG}

    def named(self, part: str, fits: Callable[[str], bool] = bool) -> list[str]:
        """Give the candidates for a part. One is a proposal, and several are a doubt."""
        for pattern in NAMES[part]:
            found = [c for c in self.table.cells if re.fullmatch(pattern, c.lower())]
            if found := [c for c in found if self.filled(c) and fits(c)]:
                # Instruction screens log key presses too, but far fewer than trials do.
                return [c for c in found if self.filled(c) > max(map(self.filled, found)) / 4]
        return []

    def types(self) -> dict[str, dict[str, list[str]]]:
        """Give the columns with the surest labels for both types of trial, and those labels."""
        few = {c: self.table.levels(c) for c in self.table.cells if len(self.values(c)) <= 4}
        for sides in TYPES:
            found = {
                column: {
                    kind: [level for level in levels if canonical(level) in side]
                    for kind, side in zip(["congruent", "incongruent"], sides, strict=True)
                }
                for column, levels in few.items()
            }
            if found := {column: own for column, own in found.items() if all(own.values())}:
                return found
        return {}

    def practice(self) -> tuple[dict[str, list[str]], list[str]]:
        """Give the labels that mark practice, by column, and the counters that only it fills."""
        labels = {
            column: marked
            for column in self.table.cells
            if 1 < len(levels := self.table.levels(column)) <= 10
            and (marked := [v for v in levels if re.fullmatch(r"prac\w*( ?\d*)", v.lower())])
        }
        flags = [
            c
            for c in self.table.cells
            if c.lower() == "practice" and self.binary(c) and self.accuracy(c)
        ]
        labels |= {c: [v for v in self.table.levels(c) if canonical(v) in RIGHT] for c in flags}
        return (
            labels,
            [c for c in self.table.cells if re.fullmatch(r"prac\w*\.thisn", c.lower())][:1],
        )
