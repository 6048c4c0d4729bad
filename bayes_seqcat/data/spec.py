"""The ``[data]`` table of an analysis."""

import codecs
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from bayes_seqcat.spec import Label, Labels, Spec


class Accuracy(Spec):
    """The accuracy column, and its ``value`` on a correct trial. A bare name means 1 or true."""

    column: str
    value: Label | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given

    def written(self, right: Iterable[bool]) -> list[object]:
        """Give the cells that stand for right and wrong answers."""
        wrong = {"0": 1, "1": 0, "true": "false", "false": "true"}.get(
            (self.value or "1").lower(), "wrong"
        )
        return [(self.value or 1) if answer else wrong for answer in right]


class Data(Spec):
    """Where the rows come from, and how they fall into each person's series.

    Parameters
    ----------
    files
        CSV or TSV files or globs, relative to the analysis file.
    dataset
        The name of a public data set, in place of ``files``.
    participant
        The column that tells people apart. May be left out for one person's data.
    order
        Columns that put a participant's rows in time order. By default, the file's order.
    restart
        A change in any of these columns starts a new series.
    keep
        For each column, the values whose rows are analysed.
    levels
        For a column of words, its values in order, such as ``{"phase": ["pre", "post"]}``.
    missing
        What marks a missing value, besides an empty cell, NA, NaN, N/A, None, null and a full stop:
        one list for all measured columns, or a list for each column.
    decimal
        The decimal mark. A comma is understood without this in files that semicolons separate.
    encoding
        The files' text encoding.
    simulated
        Labels the whole report as being about simulated data.
    """

    files: Labels = ()
    dataset: str | None = None
    participant: str | None = None
    order: Labels = ()
    restart: Labels = ()
    keep: dict[str, Labels] = {}
    levels: dict[str, Labels] = {}
    missing: dict[str, Labels] | Labels = ()
    decimal: Literal[".", ","] = "."
    encoding: str = "utf-8-sig"
    simulated: bool = False

    @property
    def columns(self) -> list[str]:
        """The columns that these options name."""
        participant = [self.participant] if self.participant else []
        marked = self.missing if isinstance(self.missing, dict) else ()
        return [*participant, *self.order, *self.restart, *self.keep, *self.levels, *marked]

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            codecs.lookup(name)
        except LookupError:
            raise ValueError(f'"{name}" is not an encoding. Try "cp1252" or "utf-16".') from None
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.files and self.dataset:
            raise ValueError("Give `files` or `dataset`, not both.")
        if isinstance(self.missing, tuple) and {"0", "1", "0.0", "1.0"} & set(self.missing):
            raise ValueError(
                "0 and 1 are also answers, so say which column they are missing in, as in"
                " `missing.rt = [0]`."
            )
        return self
