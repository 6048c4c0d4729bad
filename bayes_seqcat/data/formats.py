"""One file of any supported kind, as a header and rows."""

import csv
import gzip
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

from bayes_seqcat.data.labels import canonical
from bayes_seqcat.data.spec import Data
from bayes_seqcat.errors import InputError, choices, quoted

MOST_ROWS, MOST_BYTES = 5_000_000, 1_000_000_000
LINES_SEARCHED_FOR_HEADER = 30
SEPARATORS = ",;\t| "

# Rates a row as the header, given the rows that follow it.
type Rating = Callable[[list[str], list[list[str]]], float]


@dataclass(frozen=True)
class Sheet:
    """A table's ``header``, and a function that gives the columns at some positions.

    Those come as a frame whose index is the line numbers.
    """

    header: list[str]
    columns: Callable[[list[int]], pd.DataFrame]
    rating: float = 0.0
    separator: str = ""


def of_frame(frame: pd.DataFrame, first_line: int = 0) -> Sheet:
    """Take a table that has its column names already."""
    refuse_long(len(frame), "The table")
    lines = range(first_line, first_line + len(frame))
    return Sheet(
        [str(n).strip() for n in frame.columns], lambda at: frame.iloc[:, at].set_axis(lines)
    )


def refuse_long(rows: int, source: str) -> None:
    """Raise an error past the limit on rows."""
    if rows > MOST_ROWS:
        raise InputError(f"{source} has {rows:,} rows; the limit is {MOST_ROWS:,}.")


def r_objects(path: Path, **options: Any) -> dict[str, Any]:
    """Give the objects of an R data file by name."""
    import rdata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about R classes and encodings that are not used here
        found = rdata.read_rds(path, default_encoding="utf8", **options)
    return found if isinstance(found, dict) else {path.stem: found}


def _spss(path: Path, data: Data) -> dict[str, Any]:
    """Give value labels in place of codes, except for the codes that mark missing values."""
    import pyreadstat

    frame, about = pyreadstat.read_sav(path)
    marks = data.missing.values() if isinstance(data.missing, dict) else [data.missing]
    missing = {canonical(mark) for own in marks for mark in own}
    for column, labels in about.variable_value_labels.items():
        named = {code: text for code, text in labels.items() if canonical(str(code)) not in missing}
        frame[column] = frame[column].map(lambda code, named=named: named.get(code, code))
    return {path.stem: frame}


def _workbook(path: Path, _data: Data) -> dict[str, Any]:
    from python_calamine import load_workbook

    with load_workbook(path) as book:
        return {
            n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(skip_empty_area=False)
            for n in book.sheet_names
        }


def _parquet(path: Path, _data: Data) -> dict[str, Any]:
    frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    return {path.stem: frame.reset_index(drop=not any(frame.index.names))}


READERS: dict[str, Callable[[Path, Data], dict[str, Any]]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"], _workbook),
    **dict.fromkeys([".sav", ".zsav"], _spss),
    **dict.fromkeys([".rda", ".rdata", ".rds"], lambda path, _: r_objects(path)),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
}


def open_sheet(path: Path, name: str, data: Data, rate: Rating) -> Sheet:
    """Open a file, which messages call ``name``, at the table and the row that ``rate`` prefers."""
    reader = READERS.get(path.suffix.lower())
    try:
        content: Any = reader(path, data) if reader else _decoded(path, name, data.encoding)
    except InputError:
        raise
    except Exception as error:  # the libraries' errors share no narrower base
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise InputError(f"{name} cannot be read: {str(cause)[:200]}") from None
    return _best_table(content, name, data, rate) if reader else _text(content, name, data, rate)


def _decoded(path: Path, name: str, encoding: str | None) -> str:
    from bs4.dammit import UnicodeDammit

    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        raw = file.read(MOST_BYTES + 1)
    if len(raw) > MOST_BYTES:
        raise InputError(f"{name} is larger than the limit of {MOST_BYTES // 10**6:,} MB.")
    if encoding:
        return str(raw.decode(encoding).removeprefix("\ufeff"))
    return UnicodeDammit(raw, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""


def _text(text: str, name: str, data: Data, rate: Rating) -> Sheet:
    refuse_long(max(text.count("\n"), text.count("\r")) - 1, name)
    if not text.strip():
        raise InputError(f"{name} is empty.")
    if "\0" in text[:1000]:
        raise InputError(
            f"{name} is not plain text. If it is UTF-16 without a byte-order mark, set"
            ' `encoding = "utf-16-le"` under [data]; otherwise check its extension.'
        )
    top = list(islice(StringIO(text[:5_000_000], newline=""), 2 * LINES_SEARCHED_FOR_HEADER))

    def split(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    def located(separator: str) -> tuple[float, bool, int, int, str]:
        rows: list[list[str]] = [
            next(split([line[: csv.field_size_limit()]], separator), []) for line in top
        ]
        rating, start = _header_row(rows, data, rate)
        return rating, separator != " ", -start, len(rows[start]), separator

    best = max(map(located, SEPARATORS), key=lambda found: (found[0], found[3] > 1, *found[1:4]))
    rating, start, separator = best[0], -best[2], best[4]

    def numbered() -> Iterator[tuple[int, list[str]]]:
        reader = split(islice(StringIO(text, newline=""), start, None), separator, strict=True)
        try:
            for row in reader:
                yield reader.line_num + start, row
        except csv.Error as error:
            place = f"{name}, line {reader.line_num + start}"
            raise InputError(f"{place} cannot be read as a table: {error}.") from None

    return _of_rows(numbered(), name, data, rating, separator)


def _header_row(rows: list[list[str]], data: Data, rate: Rating) -> tuple[float, int]:
    """Give the best row's rating and number. Given ``header``, the first as wide as that."""
    candidates = rows[:LINES_SEARCHED_FOR_HEADER]
    if data.header:
        ratings = [
            float(len(row) == len(data.header) or _width(row) == len(data.header))
            for row in candidates
        ]
    else:
        ratings = [
            rate([cell.strip() for cell in row], rows[n + 1 :]) for n, row in enumerate(candidates)
        ]
    return max(ratings), ratings.index(max(ratings))


def _width(row: Sequence[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0)


def _of_rows(
    rows: Iterator[tuple[int, list[str]]], name: str, data: Data, rating: float, separator: str = ""
) -> Sheet:
    given = list(data.header) or next(rows)[1]
    header, width = [cell.strip() for cell in given], _width(given)

    def refuse(line: int, cells: int) -> NoReturn:
        raise InputError(
            f"{name}, line {line}: the row has {cells} cells, but the header has {len(header)}.\n"
            "Look for a stray or missing separator, or a note."
        )

    def columns(positions: list[int]) -> pd.DataFrame:
        kept, lines, short, needed = [], [], [], max(positions, default=0)
        for line, row in rows:
            if row == given or not "".join(row).strip():
                continue
            if len(row) != width:
                if len(row) <= needed or "".join(row[len(header) :]).strip():
                    refuse(line, len(row))
                short += [(line, len(row))] * (len(row) < width)
            kept.append([row[i] for i in positions])
            lines.append(line)
        # Some programs drop empty cells from the end of every row. A rare short row has lost one.
        if short and (separator == " " or len(short) < len(kept) / 10):
            refuse(*short[0])
        return pd.DataFrame(kept, lines, range(len(positions)), dtype=object)

    return Sheet(header, columns, rating, separator)


def _best_table(content: dict[str, Any], name: str, data: Data, rate: Rating) -> Sheet:
    """Take the sheet or the R object that ``data`` names, or the only one that fits best."""
    sheets = {}
    for key, table in content.items():
        if isinstance(table, pd.DataFrame):
            sheet = of_frame(table, 1)
            sheets[str(key)] = Sheet(sheet.header, sheet.columns, rate(sheet.header, []))
        elif isinstance(table, list) and table and all(isinstance(row, list) for row in table):
            rows = [[as_text(cell) for cell in row] for row in table]
            rating, start = _header_row(rows[: 2 * LINES_SEARCHED_FOR_HEADER], data, rate)
            sheets[key] = _of_rows(enumerate(rows[start:], start + 1), name, data, rating)
    if not sheets:
        raise InputError(f"{name} holds no table.")
    if data.sheet is not None:
        if data.sheet not in sheets:
            raise InputError(f'{name} has no table "{data.sheet}". {choices(data.sheet, sheets)}')
        return sheets[data.sheet]
    best = max(sheet.rating for sheet in sheets.values())
    fitting = [key for key, sheet in sheets.items() if sheet.rating == best]
    if len(fitting) > 1 and best > 0:
        raise InputError(f"In {name}, {quoted(fitting)} all fit. Name one in `sheet` under [data].")
    return sheets[fitting[0]]


def as_text(value: Any) -> str:
    """Write a cell as a text file would hold it."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
