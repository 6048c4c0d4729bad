"""A first analysis file for some data, with every doubt written into it."""

import json
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayes_seqcat.analysis.columns import Columns, rate_header
from bayes_seqcat.analysis.running import prepare
from bayes_seqcat.analysis.spec import Analysis, checked
from bayes_seqcat.data.formats import open_sheet
from bayes_seqcat.data.labels import sort_in_time
from bayes_seqcat.data.reading import DECIMAL_COMMA, paths, read
from bayes_seqcat.data.selection import select
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.templates import fields
from bayes_seqcat.errors import InputError, quoted

UNSURE = "# UNSURE:"
MOST_RESPONSES = 30
SIMPLE_MODEL = """
[[congruency.models]]
time = "none"   # some cell has too few trials to follow the effects over training
"""


def toml(value: Any) -> str:
    """Write a value, whatever characters the user's names hold."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{toml(k)} = {toml(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


class _Draft:
    """The lines of one table, and the options that they set."""

    def __init__(self, title: str) -> None:
        self.lines, self.options = [f"\n[{title}]"], dict[str, Any]()

    def set(self, key: str, value: Any, why: str) -> None:
        self.options[key] = value
        self.lines.append(f"{key} = {toml(value)}   # {why}")

    def note(self, text: str, mark: str = "#") -> None:
        self.lines.append(_comment(mark, text))

    def one(self, key: str, found: list[str], why: str) -> str | None:
        """Set a key if there is one candidate, and say so if there are several."""
        if len(found) == 1:
            self.set(key, found[0], why)
        elif found:
            self.note(f"{why} could be any of {quoted(found)}. Set `{key}` to one.", UNSURE)
        return self.options.get(key)


def propose(patterns: Sequence[str], folder: Path, sheet: str | None = None) -> str:
    """Give the text of an analysis file that will be kept in ``folder``."""
    files, data = paths(patterns), _Draft("data")
    shown = [
        Path(os.path.relpath(Path(p).absolute(), folder.absolute())).as_posix() for p in patterns
    ]
    data.set("files", shown, "relative to this file")
    if sheet is not None:
        data.set("sheet", sheet, "the table inside each file")
    source = Data(files=tuple(patterns), sheet=sheet)
    sheets = [open_sheet(path, name, source, rate_header) for name, path in files.items()]
    header = sheets[0].header
    if not sheets[0].rating:
        data.note("the file seems to have no header. Replace these names with real ones.", UNSURE)
        header = [f"column{i + 1}" for i in range(len(header))]
        data.set("header", header, "one name for each column")
        source, sheets = source.model_copy(update={"header": tuple(header)}), []
    shared = [c for c in header if c and all(sheet.header.count(c) == 1 for sheet in sheets)]
    if len(files) > 1:
        source = source.model_copy(update={"file_name": _file_name(files)})
        shared += fields(source.file_name or "")
    columns = Columns(read(source, shared))
    with_commas = columns.named(
        "rt",
        lambda c: not columns.numeric(c) and any(map(DECIMAL_COMMA.fullmatch, columns.values(c))),
    )
    if with_commas:
        data.note(f"the commas in {quoted(with_commas)} are taken to mark decimals.", UNSURE)
        data.set("decimal", ",", "as in 612,5")
        columns = Columns(read(source.model_copy(update={"decimal": ","}), shared))

    _participant(data, columns, source)
    types = list(columns.types())
    rt, correct = (
        columns.named("rt", columns.numeric),
        columns.named("correct", lambda c: columns.accuracy(c) and columns.binary(c)),
    )
    _trials(data, columns, [*correct, *types, *rt][:1])
    selection = Data(
        **{k: v for k, v in data.options.items() if k in ("drop", "present", "absent")}
    )
    columns = Columns(select(columns.table, selection, None))
    by_trial = bool(types and rt)
    if types and not rt:
        data.note(f"{quoted(types)} holds trial types, but no column clearly holds RTs.", UNSURE)
    item = _order(data, columns, by_trial)
    family = (
        _congruency(columns, types, rt, correct)
        if by_trial
        else _markov(columns, data, item, rt, correct)
    )
    top = "# Proposed from the names and contents of the columns. Read it, then check it with"
    text = "\n".join(
        [
            top,
            "# `seqcat run --check`.",
            f"title = {toml(Path(next(iter(files))).name)}",
            *data.lines,
            *family.lines,
            "",
        ]
    )
    return _tried(text, patterns)


def _tried(text: str, patterns: Sequence[str]) -> str:
    """Check the proposal, simplify its model if that is what it takes, or say what is wrong."""

    def problem(text: str) -> str:
        given = tomllib.loads(text)
        given["data"]["files"] = list(patterns)
        try:
            prepare(checked(Analysis, given, "The file"))
        except InputError as error:
            return str(error)
        return ""

    if not (found := problem(text)):
        return text
    if "\n[congruency]" in text and not problem(text + SIMPLE_MODEL):
        return text + SIMPLE_MODEL
    return f"{text}\n{_comment(UNSURE, f'this does not run yet. {found}')}\n"


def _comment(mark: str, text: str) -> str:
    return f"{mark} {''.join(filter(str.isprintable, ' '.join(text.split())))}"


def _file_name(files: dict[str, Path]) -> str:
    names = {path.name for path in files.values()}
    if len(names) == len(files):
        return "{file}"
    return "{folder}/{file}" if len(names) > 1 else "{file}/" + names.pop()


def _participant(data: _Draft, columns: Columns, source: Data) -> None:
    sources = columns.table.cells.index.get_level_values("source").nunique()
    found = columns.named(
        "participant",
        lambda c: (
            columns.filled(c) > len(columns.table) / 2
            and (sources == 1 or len(columns.values(c)) > 1)
        ),
    )
    if not found and source.file_name:
        data.note("no column tells people apart, so each file is taken to be one person.", UNSURE)
        data.set("file_name", source.file_name, "makes a column from each file's name")
        found = ["file"]
        if "{folder}" in source.file_name:
            data.note(
                "files of one name are taken to be sessions. If the folders are people or groups,"
                " change this.",
                UNSURE,
            )
            data.options["sessions"] = ["folder"]
    data.one("participant", found, "who each row belongs to")
    if not found:
        data.note(
            "no column seems to name people. If there are several, set `participant`.", UNSURE
        )


def _trials(data: _Draft, columns: Columns, measured: list[str]) -> None:
    """Leave out instruction screens and practice."""
    table = columns.table
    if measured and (empty := table.absent(measured[0])).any():
        # A missed trial has its counters and conditions still; an instruction screen lacks them.
        others = [c for c in table.cells if c != measured[0] and table.absent(c)[empty].all()]
        if len([c for c in others if columns.filled(c) == columns.filled(measured[0])]) >= 2:
            data.set("present", measured, f"{empty.sum():,} rows without it look like instructions")
    labels, counters = columns.practice()
    if labels:
        data.set("drop", labels, "these look like practice trials")
    if counters:
        data.set("absent", counters, "rows that have it look like practice trials")


def _order(data: _Draft, columns: Columns, by_trial: bool) -> str | None:
    """Propose the order in time, and give the item column if occasions need one."""
    table, who = (
        columns.table,
        ([data.options["participant"]] if "participant" in data.options else []),
    )

    def complete(column: str) -> bool:
        return columns.filled(column) == len(table) and len(columns.values(column)) > 1

    session, block, trial, item = (
        columns.named(p, complete)[:1] for p in ("session", "block", "trial", "item")
    )
    restart = data.options.get("sessions", []) + session + block * by_trial
    counters = [c for c in block + trial if sort_in_time(table.levels(c))]
    if restart:
        data.set("restart", restart, "a change here begins a new series")
    keys = table.cells[list(dict.fromkeys(who + restart + counters))]
    repeated = keys.duplicated().to_numpy() if counters else np.ones(len(table), bool)
    if counters and repeated.any() and item and not table.cells[[*keys, *item]].duplicated().any():
        data.set("order", counters, "each occasion has one row per item")
        return item[0]
    if by_trial and counters and columns.numeric(counters[-1]):
        repeated = repeated | (np.mean(np.diff(table.numbers(counters[-1])) == 1) < 0.5)
    if repeated.mean() < 0.1 and not (repeated & (keys != keys.shift()).any(axis=1)).any():
        data.set("order", counters, "puts each person's rows in time order")
        if repeated.any():
            data.set("presses", "first", f"{repeated.sum():,} rows repeat the trial before them")
    elif not who or table.cells[who].duplicated().any():
        data.note("no column clearly counts the trials, so the order of the rows is used.", UNSURE)
    return None


def _congruency(columns: Columns, types: list[str], rt: list[str], correct: list[str]) -> _Draft:
    draft = _Draft("congruency")
    draft.one("rt", rt, "the response time")
    if len(correct) == 1 and correct[0].lower().startswith("err"):
        right = next((v for v in ("0", "false", "no") if v in columns.values(correct[0])), "0")
        draft.set("correct", {"column": correct[0], "value": right}, "this column marks errors")
    elif not draft.one("correct", correct, "the accuracy") and not correct:
        draft.note("no column seems to hold accuracy, so errors stay in. Set `correct`.", UNSURE)
    if len(types) > 1:
        draft.note(f"the trial type could be any of {quoted(types)}. Set `type`.", UNSURE)
    else:
        kinds = columns.types().get(types[0], {})
        draft.set("type", {"column": types[0], **kinds}, "any other value is a neutral trial")
    draft.one("stimulus", columns.named("stimulus"), "the stimulus, for finding repetitions")
    return draft


def _markov(
    columns: Columns, data: _Draft, item: str | None, rt: list[str], correct: list[str]
) -> _Draft:
    draft, used = _Draft("markov"), toml(data.options)
    if rt:
        draft.note(
            "no column holds congruent and incongruent labels, so this is a model of strategies."
            " For a congruency effect, replace this table with [congruency] and give its `type`.",
            UNSURE,
        )
    binary = [c for c in columns.table.cells if columns.binary(c) and toml(c) not in used]
    binary = [c for c in binary if c not in columns.named("trait")]
    if (who := data.options.get("participant")) and columns.table.cells[who].duplicated().any():
        changing = (
            columns.table.cells.groupby(who, observed=True)[[c for c in binary if c != who]]
            .nunique()
            .gt(1)
            .mean()
        )
        binary = list(changing.index[changing > 0.1])
    choices = columns.named("response", columns.binary)
    named = (choices or correct) if item else (correct or choices)
    if len(named) == 1:
        draft.set("responses", {named[0]: "bernoulli"}, 'an RT would be "lognormal"')
    elif not named and binary and len(binary) <= MOST_RESPONSES and "header" not in data.options:
        draft.note(
            "every column with two values is listed. Remove those that are no response.", UNSURE
        )
        draft.set("responses", dict.fromkeys(binary, "bernoulli"), "the columns to model")
    else:
        draft.note(
            f"the responses are among {quoted(named or columns.table.cells)}. Name them, as in"
            ' `responses = { acc = "bernoulli" }`.',
            UNSURE,
        )
    if item:
        draft.set("item", item, "names the item on each row")
    draft.lines += ["", "[[markov.models]]", 'name = "free"', "states = [1, 2, 3]"]
    return draft
