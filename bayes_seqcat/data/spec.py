"""The ``[data]`` table of an analysis."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, field_validator, model_validator

from bayes_seqcat.spec import Label, Labels, Spec

FIELD = re.compile(r"\{([^{}]+)\}")
MOST_FIELDS = 4


def _with_fields(template: str) -> str:
    if (
        not 1 <= len(set(FIELD.findall(template))) == len(FIELD.findall(template)) <= MOST_FIELDS
        or "}{" in template
    ):
        raise ValueError(
            f"Write 1 to {MOST_FIELDS} different names in braces, with text between them, as in"
            ' "sub-{id}_{session}".'
        )
    return template


type Template = Annotated[str, AfterValidator(_with_fields)]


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
        Files or globs, relative to the analysis file: text, Excel, SPSS, Parquet or R data.
    sheet
        The sheet or the R object, where several have the columns.
    header
        The names of all columns, for files that have none.
    file_name
        Makes columns from each file's name, as in ``"sub-{id}_{session}"``.
    wide
        For a column per occasion: each response, and its columns' names, as in
        ``{"acc": "acc_{time}"}``. The name in braces becomes a column.
    dataset
        The name of a public data set, in place of ``files``.
    participant
        The column that tells people apart. May be left out for one person's data.
    order
        Columns that put a participant's rows in time order. By default, the file's order.
    restart
        A change in any of these columns starts a new series.
    keep, drop
        For each column, the values whose rows are analysed, or are not.
    present, absent
        Only rows that have a value in these columns, or have none, are analysed.
    presses
        Whether the ``"first"`` or the ``"last"`` counts, of several rows or a list for one trial.
    levels
        For a column of words, its values in order, such as ``{"phase": ["pre", "post"]}``.
    missing
        What marks a missing value, besides an empty cell, NA, NaN, N/A, None, null and a full stop:
        one list for all measured columns, or a list for each column.
    decimal
        The decimal mark. A comma is understood without this in files that semicolons separate.
    encoding
        The files' text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    simulated
        Labels the whole report as being about simulated data.
    """

    files: Labels = ()
    sheet: Label | None = None
    header: Labels = ()
    file_name: Template | None = None
    wide: dict[str, Template] = {}
    dataset: str | None = None
    participant: str | None = None
    order: Labels = ()
    restart: Labels = ()
    keep: dict[str, Labels] = {}
    drop: dict[str, Labels] = {}
    present: Labels = ()
    absent: Labels = ()
    presses: Literal["first", "last"] | None = None
    levels: dict[str, Labels] = {}
    missing: dict[str, Labels] | Labels = ()
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    simulated: bool = False

    @property
    def columns(self) -> list[str]:
        """The columns that these options name."""
        participant = [self.participant] if self.participant else []
        marked = self.missing if isinstance(self.missing, dict) else ()
        return [
            *participant,
            *self.order,
            *self.restart,
            *self.keep,
            *self.drop,
            *self.present,
            *self.absent,
            *self.levels,
            *marked,
        ]

    @property
    def settled(self) -> "Data":
        """These options for a table that has been read, reshaped and selected already."""
        kept = {"participant", "order", "restart", "levels", "missing", "decimal", "simulated"}
        return Data(**self.model_dump(include=kept))

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f'"{name}" is not an encoding. Try "cp1252" or "utf-16".') from None
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.files and self.dataset:
            raise ValueError("Give `files` or `dataset`, not both.")
        if len({frozenset(FIELD.findall(template)) for template in self.wide.values()}) > 1:
            raise ValueError("Every response in `wide` needs the same names in braces.")
        made = {field for template in self.wide.values() for field in FIELD.findall(template)}
        if made and not (self.participant and made & set(self.order)):
            raise ValueError("`wide` needs `participant`, and a name from its braces in `order`.")
        if isinstance(self.missing, tuple) and {"0", "1", "0.0", "1.0"} & set(self.missing):
            raise ValueError(
                "0 and 1 are also answers, so say which column they are missing in, as in"
                " `missing.rt = [0]`."
            )
        return self
