"""From files, a public data set or a DataFrame to a ``Table``."""

import csv
import glob
import gzip
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from bayes_seqcat.data import datasets
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError, choices

MISSING = {"", "na", "nan", "n/a", "#n/a", "none", "null", "."}
SIMULATED_MARK = "simulated"
MOST_SIMULATED_ROWS = 5_000_000
LINES_SEARCHED_FOR_HEADER = 30
DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?")


def read(
    data: Data,
    columns: Sequence[str],
    frame: pd.DataFrame | None = None,
    labels: Mapping[str, Sequence[str]] | None = None,
    derived: Sequence[str] = (),
) -> Table:
    """Read the columns that ``data`` and ``columns`` name, from ``frame`` if one is given.

    ``labels`` gives, by column, the values that the analysis names. These are never missing, even
    if they are words such as "none". ``derived`` names what the analysis computes itself, which the
    data must therefore not hold.
    """
    wanted = list(dict.fromkeys([*data.columns, *columns]))
    credit = ""
    if frame is None and data.dataset:
        frame = datasets.load(data.dataset)
    if frame is not None:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                "The data must be a pandas DataFrame. For a file, use `Data(files=...)`."
            )
        credit = frame.attrs.get("credit", "")
        parts = [_from_frame(frame, wanted)]
    elif data.files:
        parts = [_from_file(path, wanted, data) for path in _paths(data.files)]
    else:
        raise InputError(
            "There are no data. Give `files` or `dataset` under [data], or a DataFrame."
        )

    for name in derived:
        if any(name in part.attrs["header"] for part in parts):
            raise InputError(
                f'In a formula, "{name}" is computed from the order of the trials, but the data'
                " have such a column too. Rename the column."
            )
    raw = pd.concat(parts)
    if raw.empty:
        raise InputError("The data have a header but no rows.")
    cells = pd.DataFrame(
        {name: _as_text(raw[name], data, _missing(name, data, labels or {})) for name in wanted},
        index=raw.index,
    )
    simulated = data.simulated or any(part.attrs["simulated"] for part in parts)
    return _select(Table(cells, len(cells), simulated, credit), data)


def _select(table: Table, data: Data) -> Table:
    kept = np.ones(len(table), dtype=bool)
    for column, values in data.keep.items():
        table.require(column, values, "keep")
        kept &= table.match(column, values) >= 0
    if not kept.any():
        raise InputError("No row meets all the conditions of `keep` under [data].")
    table = table.take(kept)
    for column, levels in data.levels.items():
        codes = table.codes(column, levels)
        table.cells[column] = pd.Categorical.from_codes(codes, pd.Index(levels), ordered=True)
    return table


def _paths(patterns: Sequence[str]) -> list[Path]:
    paths: list[Path] = []
    for pattern in patterns:
        found = [pattern] if Path(pattern).is_file() else sorted(glob.glob(pattern, recursive=True))
        if not found:
            raise InputError(f'No file matches "{pattern}". Paths start from the analysis file.')
        paths += [Path(path).resolve() for path in found]
    return list(dict.fromkeys(paths))


def _positions(header: Sequence[Any], wanted: Sequence[str], where: str) -> list[int]:
    """Find the wanted columns in a header, ignoring letter case unless that is ambiguous."""
    names = [str(name).strip() for name in header]
    positions = []
    for name in wanted:
        found = [i for i, other in enumerate(names) if other == name]
        found = found or [i for i, other in enumerate(names) if other.casefold() == name.casefold()]
        if not found:
            raise InputError(
                f'{where} has no column "{name}". {choices(name, filter(None, names))}'
            )
        if len(found) > 1:
            raise InputError(
                f'{where} has {len(found)} columns named "{name}". Rename all but one.'
            )
        positions += found
    return positions


def _labelled(cells: pd.DataFrame, header: Sequence[Any], source: str, lines: Any) -> pd.DataFrame:
    cells.index = pd.MultiIndex.from_product([[source], lines], names=["source", "line"])
    names = [str(name).strip().lower() for name in header]
    cells.attrs = {"simulated": SIMULATED_MARK in names, "header": names}
    return cells


def _from_frame(frame: pd.DataFrame, wanted: list[str]) -> pd.DataFrame:
    header = list(frame.columns)
    cells = frame.iloc[:, _positions(header, wanted, "The table")].set_axis(wanted, axis=1)
    return _labelled(cells, header, "", np.arange(len(frame)))


def _from_file(path: Path, wanted: list[str], data: Data) -> pd.DataFrame:
    opener: Any = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding=data.encoding, newline="") as file:
            return _parse(file, path.name, wanted, data)
    except UnicodeError:
        raise InputError(
            f'{path.name} is not {data.encoding.removesuffix("-sig")} text.\nSave it as "CSV'
            ' UTF-8", or set `encoding` under [data], for example to "cp1252" or "utf-16".'
        ) from None
    except (OSError, EOFError, csv.Error) as error:
        raise InputError(f"{path.name} cannot be read as a table: {error}.") from None


def _find_header(top: list[str], wanted: list[str]) -> tuple[str, int]:
    """Give the separator and line number under which most of the wanted columns appear."""
    names = {name.casefold() for name in wanted}

    def fit(candidate: tuple[str, int]) -> tuple[int, int, int]:
        separator, number = candidate
        cells = next(csv.reader([top[number]], delimiter=separator, skipinitialspace=True), [])
        return len(names & {cell.strip().casefold() for cell in cells}), -number, len(cells)

    return max(((separator, n) for n in range(len(top)) for separator in ",;\t|"), key=fit)


def _parse(file: IO[str], name: str, wanted: list[str], data: Data) -> pd.DataFrame:
    top = list(islice(file, LINES_SEARCHED_FOR_HEADER))
    if not top:
        raise InputError(f"{name} is empty.")
    separator, skipped = _find_header(top, wanted)
    file.seek(0)
    reader = csv.reader(
        islice(file, skipped, None), delimiter=separator, skipinitialspace=True, strict=True
    )
    header = next(reader)
    positions = _positions(header, wanted, name)
    width = max(i for i, cell in enumerate(header) if cell.strip()) + 1
    rows, lines = [], []
    for row in reader:
        if row == header or not "".join(row).strip():
            continue
        if len(row) != width and (
            len(row) <= max(positions) or "".join(row[len(header) :]).strip()
        ):
            raise InputError(
                f"{name}, line {reader.line_num + skipped}: the row has {len(row)} cells, but the "
                f"header has {len(header)}.\nLook for a stray or missing separator, or a note."
            )
        rows.append([row[i] for i in positions])
        lines.append(reader.line_num + skipped)
    cells = pd.DataFrame(rows, columns=wanted, dtype=object)
    if separator == ";":
        cells = cells.map(_with_point)
    return _labelled(cells, header, name, lines)


def _with_point(text: str) -> str:
    return text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text.strip()) else text


def _missing(column: str, data: Data, labels: Mapping[str, Sequence[str]]) -> set[str]:
    if isinstance(data.missing, dict):
        marks = data.missing.get(column, ())
    else:  # 99 may mark a missing RT while child 99 and trial 99 exist
        marks = () if column in (data.participant, *data.order, *data.restart) else data.missing
    named = [label for given in (data.keep, data.levels, labels) for label in given.get(column, ())]
    return (MISSING | {mark.strip().casefold() for mark in marks}) - {n.casefold() for n in named}


def _as_text(column: pd.Series, data: Data, missing: set[str]) -> pd.Categorical:
    """Clean each distinct value once. An ordered categorical keeps its order."""
    ordered = isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)
    codes, values = pd.factorize(column, sort=ordered)
    texts = [str(v).removesuffix(".0") if isinstance(v, float) else str(v).strip() for v in values]
    texts = list(map(_with_point, texts)) if data.decimal == "," else texts
    known = [None if {t.casefold(), t.removesuffix(".0")} & missing else t for t in texts]
    merged, labels = pd.factorize(np.array(known, dtype=object))
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], labels, ordered=ordered)
