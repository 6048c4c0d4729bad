"""Independent tasks in worker processes, none of which outlives the program."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from multiprocessing import parent_process
from time import sleep
from typing import Any

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits


def single_threaded[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Run with one BLAS thread: matrices are small, and threaded sums depend on the cores."""

    @wraps(function, updated=())
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> T:
        with threadpool_limits(1, user_api="blas"):
            return function(*args, **kwargs)

    return wrapped


def _begin(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            sleep(0.2)
        os._exit(1)

    if parent_process():
        threading.Thread(target=watch, daemon=True).start()
        os.environ["LOKY_MAX_CPU_COUNT"] = "1"


def in_processes[T](function: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> Iterator[T]:
    """Give results as they finish, from one process per core."""
    tasks = list(tasks)
    parallel = Parallel(
        max(min(cpu_count(), len(tasks)), 1),
        return_as="generator_unordered",
        batch_size=1,
        initializer=_begin,
        initargs=(os.getpid(),),
    )
    return parallel(delayed(function)(*task) for task in tasks)
