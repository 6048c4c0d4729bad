"""A report's content, apart from the form it is written in."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    """A table whose cells are text, ready to read."""

    caption: str
    cells: pd.DataFrame


@dataclass(frozen=True)
class Picture:
    """A figure, and the name of its files."""

    name: str
    caption: str
    figure: "Figure"


@dataclass(frozen=True)
class Quote:
    """Text that is meant to be copied."""

    text: str


@dataclass(frozen=True)
class Link:
    """A link to the report in another folder."""

    text: str
    folder: str


@dataclass(frozen=True)
class Claim:
    """A paper's claim: what it printed, what was found, on what kind of evidence, and a verdict."""

    text: str
    printed: str
    found: str
    evidence: str
    verdict: str


@dataclass(frozen=True)
class Section:
    """A titled run of blocks. Inside another section, it is folded until the reader opens it.

    The kind of ``evidence``, if one is given, labels the heading and every caption.
    """

    title: str
    blocks: "list[Block]"
    evidence: str = ""


# A string is a paragraph, and a list of strings is a bulleted list.
type Block = str | list[str] | Table | Picture | Quote | Link | Claim | Section


@dataclass(frozen=True)
class Document:
    """A whole report.

    Attributes
    ----------
    answer, assurances, warnings, lead
        The first screen: what was found, reasons to trust it and to doubt it, and one figure.
    files
        The tables to write as CSV, in full precision.
    """

    title: str
    simulated: bool
    answer: list[str]
    assurances: list[str]
    warnings: list[str]
    lead: Picture | None
    sections: list[Section]
    files: dict[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Chapters:
    """What a model family contributes to a report."""

    answer: list[str]
    warnings: list[str]
    lead: Picture
    data: list[Block]
    model: list[Block]
    findings: list[Section]
    checks: list[Block]
    check_table: pd.DataFrame
    methods: str
    files: dict[str, pd.DataFrame]
