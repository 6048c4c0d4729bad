"""Independent tasks in threads, or in worker processes none of which outlives the program."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from multiprocessing import parent_process
from time import perf_counter, sleep
from typing import Any

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

# A quicker task spends its time in Python, where threads only wait for each other.
WORTH_A_THREAD = 3e-4
TRIED_ALONE = 3


def single_threaded[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Run with one BLAS thread: matrices are small, and threaded sums depend on the cores."""

    @wraps(function, updated=())
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> T:
        with threadpool_limits(1, user_api="blas"):
            return function(*args, **kwargs)

    return wrapped


def in_threads[S, T](function: Callable[[S], T], tasks: Sequence[S]) -> list[T]:
    """Apply a function to tasks of like size, on all cores if the first few show that it pays."""
    results, seconds = [], []
    for task in tasks[:TRIED_ALONE]:
        began = perf_counter()
        results.append(function(task))
        seconds.append(perf_counter() - began)
    rest, cores = tasks[TRIED_ALONE:], cpu_count()
    if not rest or cores == 1 or min(seconds) < WORTH_A_THREAD:
        return results + [function(task) for task in rest]
    with ThreadPoolExecutor(cores) as pool:
        return results + list(pool.map(function, rest))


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
