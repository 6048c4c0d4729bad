"""Putting a run's files into the output folder, touching none that a run did not write."""

import json
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import file_digest
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from bayes_seqcat.analysis.numbers import RESULTS_FORMAT, as_json
from bayes_seqcat.errors import InputError
from bayes_seqcat.report.document import Document

PRIVATE = ".seqcat"
# Moved in last, so that a new report always has its other files beside it.
PAGES = ("timings.json", "results.json", "index.md", "index.html", "report.md", "report.html")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _written(folder: Path) -> dict[str, list[str]] | None:
    """Give the checksums of the files that runs wrote, or ``None`` if that list is damaged."""
    try:
        listed = json.loads((folder / PRIVATE / "files.json").read_bytes())
        inside = folder.resolve()
        return {
            n: list(v)
            for n, v in listed.items()
            if (folder / n).parent.resolve().is_relative_to(inside)
        }
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, AttributeError, TypeError):
        return None


def _record(folder: Path, written: dict[str, list[str]]) -> None:
    draft = folder / PRIVATE / "files.new"
    draft.write_text(json.dumps(written), encoding="utf-8")
    draft.replace(draft.with_suffix(".json"))


def _refuse_foreign(folder: Path, names: list[str], written: dict[str, list[str]] | None) -> None:
    for name in names:
        if written is not None and name not in written and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} exists, and no earlier run wrote it.\n"
                "Choose another output folder, or move that file."
            )


def check_folder(folder: Path, with_fits: bool = False) -> None:
    """Raise an error now if the results could not be written later."""
    existing = next(path for path in [folder, *folder.resolve().parents] if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{existing} is not a folder that can be written to. Choose another.")
    # In a folder that no run has used, these subfolders hold somebody else's files.
    subfolders = [] if (folder / PRIVATE).is_dir() else ["tables", "figures", "fits"]
    # Another run lists its files before it moves them in, so look first and read the list second.
    present = [name for name in [*PAGES, *subfolders] if os.path.lexists(folder / name)]
    _refuse_foreign(folder, present, written := _written(folder))
    if not with_fits and any(name.startswith("fits/") for name in written or ()):
        raise InputError(f"{folder} holds an analysis and its fits. Choose another output folder.")


def _set_aside(path: Path) -> None:
    names = (path.with_stem(f"{path.stem}.edited-{n}") for n in count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    logging.getLogger(__name__).warning("%s had been changed, and is now %s", path, kept.name)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Give a scratch folder. If all goes well, its files then replace those of the last run."""
    scratch = folder / PRIVATE / "scratch"
    scratch.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / PRIVATE / "lock"):
        shutil.rmtree(scratch, ignore_errors=True)  # what a killed run left
        scratch.mkdir()
        try:
            yield scratch
            _move_in(scratch, folder)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _move_in(scratch: Path, folder: Path) -> None:
    files = (path for path in scratch.rglob("*") if path.is_file())
    new = {path.relative_to(scratch).as_posix(): [_digest(path)] for path in files}
    _refuse_foreign(folder, list(new), written := _written(folder))
    old = written or {}
    unchanged = {n for n in old if (folder / n).is_file() and _digest(folder / n) in old[n]}
    for name in new:
        (folder / name).parent.mkdir(exist_ok=True)
    # Until the move is complete, the list covers both runs. From here on, nothing needs space.
    _record(folder, {name: old.get(name, []) + new.get(name, []) for name in old | new})
    for name in sorted(new, key=lambda name: name in PAGES):
        if name not in unchanged and os.path.lexists(folder / name):
            _set_aside(folder / name)
        os.replace(scratch / name, folder / name)
    for name in unchanged - set(new):
        (folder / name).unlink()
    _record(folder, new)


def publish(
    folder: Path,
    document: Document,
    results: dict[str, Any],
    more: Callable[[Path], None] | None = None,
    page: str = "report",
) -> None:
    """Write a report, its ``results.json``, and whatever ``more`` adds, whole or not at all."""
    from bayes_seqcat.report.files import write_report

    with staged(folder) as scratch:
        text = as_json({"format": RESULTS_FORMAT, **results})
        (scratch / "results.json").write_text(text, encoding="utf-8")
        write_report(document, scratch, page)
        if more:
            more(scratch)
