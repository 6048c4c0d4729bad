"""Compiled graphs, kept in memory and on disk.

PyTensor caches machine code, but rewrites a graph again in every process, which takes longer than
sampling a small model. So the rewritten graph is kept too, in PyTensor's own cache folder.
"""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from hashlib import sha256
from time import time
from typing import Any
from uuid import uuid4

import cloudpickle
import pytensor
from pytensor.compile.mode import Mode
from pytensor.link.numba.dispatch.basic import numba_njit
from pytensor.link.numba.linker import NumbaLinker

from bayes_seqcat.inference.storage import code_hash

FOLDER = pytensor.config.base_compiledir / "seqcat"
KEPT_SECONDS = 30 * 86_400
_COMPILED: dict[Hashable, Callable[..., Any]] = {}
_COMPILING = threading.Lock()


class _ThreadedLinker(NumbaLinker):
    """Releases the interpreter lock, so that chains run side by side in threads."""

    def jit_compile(self, fn_and_cache: Any) -> Any:
        function, key = fn_and_cache
        return numba_njit(function.py_func, final_function=True, cache=key is not None, nogil=True)


def compiled(key: Hashable, graph: Callable[[], tuple[Any, Any]]) -> Callable[..., Any]:
    """Give the Numba function from the inputs to the outputs of ``graph()``.

    ``key`` has to be equal only for graphs that are the same.
    """
    with _COMPILING:
        if key not in _COMPILED:
            _COMPILED[key] = _load_or_compile(key, graph).vm.jit_fn
    return _COMPILED[key]


def _load_or_compile(key: Hashable, graph: Callable[[], tuple[Any, Any]]) -> Any:
    name = sha256(f"{code_hash()}{key}".encode()).hexdigest()
    path = FOLDER / f"{name}.graph"
    with suppress(Exception):  # a file that is absent or damaged is written anew
        content = path.read_bytes()
        if sha256(content[32:]).digest() == content[:32]:
            stored_key, function = cloudpickle.loads(content[32:])
            if stored_key == key:
                return function
    mode = Mode(_ThreadedLinker(), "fast_run")
    function = pytensor.function(*graph(), mode=mode, on_unused_input="ignore")
    content, draft = cloudpickle.dumps((key, function)), path.with_name(uuid4().hex)
    with suppress(OSError):  # a full disk costs only time
        FOLDER.mkdir(exist_ok=True)
        draft.write_bytes(sha256(content).digest() + content)
        draft.replace(path)
        for old in FOLDER.iterdir():  # most of these belong to other versions
            if old.stat().st_mtime < time() - KEPT_SECONDS:
                old.unlink()
    return function
