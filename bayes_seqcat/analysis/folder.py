"""Putting a run's files into the output folder, touching none that a run did not write."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bayes_seqcat.analysis.numbers import RESULTS_FORMAT, as_json
from bayes_seqcat.errors import InputError
from bayes_seqcat.report.document import Document

MANIFEST = ".seqcat-files"
ALWAYS_WRITTEN = (
    "index.html",
    "index.md",
    "report.html",
    "report.md",
    "results.json",
    "timings.json",
)


def _ours(folder: Path) -> set[str]:
    manifest = folder / MANIFEST
    listed = manifest.read_text(encoding="utf-8").splitlines() if manifest.is_file() else []
    return {name for name in listed if (folder / name).resolve().is_relative_to(folder.resolve())}


def _refuse_foreign(folder: Path, names: list[str]) -> None:
    ours = _ours(folder)
    for name in names:
        if name not in ours and (folder / name).exists():
            raise InputError(
                f"{folder / name} exists, and no earlier run wrote it.\n"
                "Choose another output folder, or move that file."
            )


def check_folder(folder: Path) -> None:
    """Raise an error now if the results could not be written later."""
    existing = next(path for path in [folder, *folder.resolve().parents] if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{existing} is not a folder that can be written to. Choose another.")
    # In a folder that no run has used, these subfolders hold somebody else's files.
    subfolders = [] if _ours(folder) else ["tables", "figures", "fits"]
    _refuse_foreign(folder, [*ALWAYS_WRITTEN, *subfolders])


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Give a scratch folder. If all goes well, its files then replace those of the last run."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".seqcat-") as name:
        scratch = Path(name)
        yield scratch
        new = sorted(p.relative_to(scratch).as_posix() for p in scratch.rglob("*") if p.is_file())
        _refuse_foreign(folder, new)
        old = _ours(folder)
        # Until the move is complete, the list covers both runs.
        (folder / MANIFEST).write_text("\n".join(sorted({*old, *new})), encoding="utf-8")
        for file in old - set(new):
            (folder / file).unlink(missing_ok=True)
        for file in new:
            (folder / file).parent.mkdir(exist_ok=True)
            os.replace(scratch / file, folder / file)
        (folder / MANIFEST).write_text("\n".join(new), encoding="utf-8")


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
