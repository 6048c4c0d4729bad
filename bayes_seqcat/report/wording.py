"""Numbers and lists as a reader expects them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, SupportsInt

import numpy as np
import pandas as pd

from bayes_seqcat.report.document import Table

ABSENT = "\N{EN DASH}"


def number(value: Any, digits: int = 2) -> str:
    """Write a number with a real minus sign, or a dash if there is none."""
    return ABSENT if pd.isna(value) else f"{value:z,.{digits}f}".replace("-", "\N{MINUS SIGN}")


def digits_for(spread: float) -> int:
    """Give the decimals that show an uncertainty of this size."""
    return int(np.clip(1 - np.floor(np.log10(spread)), 0, 6)) if spread > 0 else 2


def p_value(p: Any) -> str:
    """Write a p value in the style of psychology journals."""
    return ABSENT if pd.isna(p) else "< .001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def bracketed(row: Any, digits: int = 2) -> str:
    """Write a mean with its interval, or a fixed value as such."""
    if row["upper"] - row["lower"] < 1e-12:
        return number(row["mean"], digits)
    return (
        f"{number(row['mean'], digits)} [{number(row['lower'], digits)},"
        f" {number(row['upper'], digits)}]"
    )


def percent(row: Any) -> str:
    """Write a share with its interval, for a sentence."""
    return f"{row['mean']:.0%} (95% interval {row['lower']:.0%} to {row['upper']:.0%})"


def listed(items: Iterable[object], quote: bool = False) -> str:
    """Join with commas and a last "and"."""
    texts = [f"“{item}”" if quote else str(item) for item in items]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def counted(count: SupportsInt, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun."""
    return f"{int(count):,} {noun if count == 1 else plural or noun + 's'}"


def table(caption: str, rows: Iterable[Mapping[str, object]]) -> Table:
    """Make a table from rows that map headings to cells."""
    return Table(caption, pd.DataFrame(list(rows), dtype=object).fillna("").astype(str))


def settings(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Give the values of nested options as text, each with its dotted key."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from settings(inner, f"{path}.{key}".lstrip("."))
    elif value is not None:
        yield path, ", ".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
