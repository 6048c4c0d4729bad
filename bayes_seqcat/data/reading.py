"""From files, a public data set or a DataFrame to a ``Table``."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_seqcat.data import datasets, templates
from bayes_seqcat.data.formats import Sheet, as_text, of_frame, open_sheet, refuse_long
from bayes_seqcat.data.labels import NUMBER, canonical
from bayes_seqcat.data.selection import select
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError, choices

MISSING = {"", "na", "nan", "n/a", "#n/a", "#null!", "none", "null", "undefined", ".", "[]"}
SIMULATED_MARK = "simulated"
DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?")
THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]+)?")
# PsychoPy logs the keys and the times of all presses as lists.
PRESSES = re.compile(r"""\[(('[^']*'|"[^"]*"|[0-9.]+)(, ?|(?=\])))+\]""")


def read(
    data: Data,
    columns: Sequence[str],
    frame: pd.DataFrame | None = None,
    labels: Mapping[str, Sequence[str]] | None = None,
    derived: Sequence[str] = (),
    item: str | None = None,
) -> Table:
    """Read the columns that ``data`` and ``columns`` name, from ``frame`` if one is given.

    ``labels`` gives, by column, the values that the analysis names. These are never missing, even
    if they are words such as "none". ``derived`` names what the analysis computes itself, which the
    data must therefore not hold. Rows for different values of ``item`` are different trials.
    """
    wanted = list(dict.fromkeys([*data.columns, *columns]))
    if frame is None and data.dataset:
        frame = datasets.load(data.dataset)
    if frame is not None:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                "The data must be a pandas DataFrame. For a file, use `Data(files=...)`."
            )
        parts = [_cells(of_frame(frame), "", wanted, data, {})]
    elif data.files:
        parts = _from_files(data, wanted)
    else:
        raise InputError(
            "There are no data. Give `files` or `dataset` under [data], or a DataFrame."
        )

    header = {name for part in parts for name in part.attrs["header"]}
    for name in header.intersection(derived):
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
    credit = "" if frame is None else frame.attrs.get("credit", "")
    return select(
        Table(cells, len(cells), data.simulated or SIMULATED_MARK in header, credit), data, item
    )


def paths(patterns: Sequence[str]) -> dict[str, Path]:
    """Find the files, by names that tell them apart and say nothing of where they are kept."""
    found: list[Path] = []
    for pattern in patterns:
        matches = [pattern] if os.path.isfile(pattern) else glob.glob(pattern, recursive=True)
        # Excel keeps a lock file beside an open workbook.
        files = [
            m for m in sorted(matches) if os.path.isfile(m) and not Path(m).name.startswith("~$")
        ]
        if not files:
            raise InputError(f'No file matches "{pattern}". Paths start from the analysis file.')
        found += [Path(os.path.abspath(file)) for file in files]
    distinct = {path.resolve(): path for path in found}.values()
    common = os.path.commonpath([path.parent for path in distinct])
    return {path.relative_to(common).as_posix(): path for path in distinct}


def _from_files(data: Data, wanted: list[str]) -> list[pd.DataFrame]:
    files, parts, rows = paths(data.files), [], 0
    if len(files) > 1 and not (data.participant or data.file_name):
        raise InputError(
            f"There are {len(files)} files and no `participant`. Name its column under [data].\nIf"
            ' each file is one person, set `file_name = "{id}"` and `participant = "id"`; if'
            ' each is a session of one person, `file_name = "{session}"` and `restart ='
            ' ["session"]`.'
        )
    names = {name.casefold() for name in wanted}

    def rate(row: list[str], _below: object) -> float:
        wide = sum(any(templates.match(t, cell) for cell in row) for t in data.wide.values())
        return len(names & {cell.casefold() for cell in row}) + wide

    for name, path in files.items():
        given = templates.from_file_name(data.file_name, path) if data.file_name else {}
        parts.append(_cells(open_sheet(path, name, data, rate), name, wanted, data, given))
        refuse_long(rows := rows + len(parts[-1]), "The data set")
    return parts


def _cells(
    sheet: Sheet, source: str, wanted: list[str], data: Data, given: dict[str, str]
) -> pd.DataFrame:
    """Give the wanted columns of one table. ``given`` are those that its file's name holds."""
    made = {*given, *data.wide, *(f for t in data.wide.values() for f in templates.fields(t))}
    own, where = [name for name in wanted if name not in made], source or "The table"
    positions = _positions(sheet.header, own, where)
    wide = templates.wide_columns(data.wide, sheet.header, positions, where)
    both = sheet.columns([*positions, *wide])
    if sheet.separator == ";" or (sheet.separator and data.decimal == ","):
        for k, position in enumerate([*positions, *wide]):
            place = f'{source}, column "{sheet.header[position]}"'
            both[k] = both[k].map(_continental(both[k].unique(), data.decimal, place))
    cells = both.iloc[:, : len(own)].set_axis(own, axis=1).assign(**given)
    if wide:
        refuse_long(len(cells) * len(wide) // len(data.wide), where)
        cells = templates.lengthen(cells, both.iloc[:, len(own) :], list(wide.values()))
    cells.index = pd.MultiIndex.from_product([[source], cells.index], names=["source", "line"])
    cells.attrs = {"header": [name.lower() for name in sheet.header]}
    # Joining files must not turn one's whole numbers into another's decimals.
    return cells.astype(object) if source and not cells.dtypes.eq("category").any() else cells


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


def _with_point(text: str) -> str:
    return text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text.strip()) else text


def _continental(cells: Sequence[str], decimal: str | None, place: str) -> dict[str, str]:
    """Respell numbers with decimal commas, whose points may then group thousands."""
    texts = [cell.strip() for cell in cells]
    dotted = [text for text in texts if re.fullmatch(r"[+-]?[0-9.]*\.[0-9,]+", text)]
    if decimal != "." and dotted and all(map(THOUSANDS.fullmatch, dotted)):
        if decimal == "," or any(re.search("[0-9],[0-9]", text) for text in texts):
            texts = [t.replace(".", "") if THOUSANDS.fullmatch(t) else t for t in texts]
        elif any(re.fullmatch("[1-9][0-9]{2}", text) for text in texts):
            raise InputError(
                f'{place}: the point in "{dotted[0]}" may mark thousands or decimals.\nUnder'
                ' [data], set `decimal = ","` for the first, or `decimal = "."` for the second.'
            )
    return dict(zip(cells, map(_with_point, texts), strict=True))


def _pressed(text: str, which: str | None) -> str:
    """Take one press from a list. Of several, only if the analysis says which."""
    if not (text.startswith("[") and PRESSES.fullmatch(text)):
        return text
    presses = [press.strip("'\"") for press in re.findall(r"""'[^']*'|"[^"]*"|[0-9.]+""", text)]
    return presses[-(which == "last")] if which or len(presses) == 1 else text


def _mark(text: str) -> str:
    """Give one spelling for 999 and 999.00, and for NA and na."""
    return canonical(text) if NUMBER.fullmatch(text) else text.strip().casefold()


def _missing(column: str, data: Data, labels: Mapping[str, Sequence[str]]) -> set[str]:
    if isinstance(data.missing, dict):
        marks = data.missing.get(column, ())
    else:  # 99 may mark a missing RT while child 99 and trial 99 exist
        marks = () if column in (data.participant, *data.order, *data.restart) else data.missing
    named = [
        label
        for given in (data.keep, data.drop, data.levels, labels)
        for label in given.get(column, ())
    ]
    return (MISSING | {_mark(_with_point(mark)) for mark in marks}) - set(map(_mark, named))


def _as_text(column: pd.Series, data: Data, missing: set[str]) -> pd.Categorical:
    """Clean each distinct value once. An ordered categorical keeps its order."""
    ordered = isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)
    try:
        codes, values = pd.factorize(column, sort=ordered)
    except TypeError:  # cells that hold lists
        codes, values = pd.factorize(
            column.map(lambda v: str(np.asarray(v).tolist()), na_action="ignore")
        )
    texts = [_pressed(as_text(value), data.presses) for value in values]
    texts = list(map(_with_point, texts)) if data.decimal == "," else texts
    known = [None if _mark(t) in missing else t for t in texts]
    merged, labels = pd.factorize(np.array(known, dtype=object))
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], labels, ordered=ordered)
