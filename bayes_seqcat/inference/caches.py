"""Recovering from compiled code that was damaged on disk, as by a full disk or a power cut."""

import os
import pickletools
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path

from bayes_seqcat.errors import InputError


def _files() -> Iterator[Path]:
    from numba.misc.appdirs import AppDirs

    folders = [
        Path(__file__).parents[1],
        os.environ.get("NUMBA_CACHE_DIR"),
        AppDirs("numba").user_cache_dir,
    ]
    if pytensor := sys.modules.get("pytensor"):
        folders.append(pytensor.config.base_compiledir)
    for folder in filter(None, folders):
        yield from Path(folder).rglob("*.nb[ic]")


def _damaged(path: Path) -> bool:
    """Walk through the file's pickles without running them. An index holds two."""
    try:
        with path.open("rb") as file:
            for _ in range(2 if path.suffix == ".nbi" else 1):
                list(pickletools.genops(file))
    except (ValueError, MemoryError):
        return True
    except OSError:
        return False
    return False


def repairing[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """If the function fails while cache files are damaged, remove those and call it again."""

    @wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except (InputError, OSError):
            raise
        except Exception:
            if not (damaged := list(filter(_damaged, _files()))):
                raise
        for path in damaged:
            path.unlink(missing_ok=True)
        return function(*args, **kwargs)

    return wrapped
