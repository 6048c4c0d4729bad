"""Running a plan's experiments here or on a Dask cluster, and keeping each one that finishes."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bayes_seqcat.analysis.fitting import described
from bayes_seqcat.analysis.folder import PRIVATE
from bayes_seqcat.analysis.numbers import strict
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.caches import repairing
from bayes_seqcat.inference.storage import code_hash
from bayes_seqcat.inference.workers import in_processes, single_threaded
from bayes_seqcat.planning import calibration, replication
from bayes_seqcat.planning.sources import Job

type Task = tuple[str, dict[str, int], int]
type Outcome = dict[str, Any]


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()


@single_threaded
def _one(job: Job, key: str, task: Task) -> tuple[str, Outcome]:
    """An experiment's seed depends on what it is, and not on where or when it runs."""
    seed = int(_digest(job.analysis.sampling.seed, task)[:12], 16)
    module = calibration if job.plan.calibrate else replication
    try:
        with np.errstate(over="ignore"):
            return key, strict(repairing(module.replicate)(job, *task[:2], seed))
    except replication.PlanError:
        raise
    except Exception as error:
        return key, {"converged": False, "error": described(error)}


def _joined(job: Job, expected: str) -> Job:
    if code_hash() != expected:
        raise InputError(
            "A worker has other versions of bayes_seqcat or its libraries than this machine."
        )
    return job


def _on_worker(job: Job, expected: str, key: str, task: Task) -> tuple[str, Outcome]:
    threadpool_limits(1, user_api="blas")  # for good, or one thread would undo another's limit
    return _one(_joined(job, expected), key, task)


def _on_cluster(job: Job, tasks: dict[str, Task], address: str) -> Iterator[tuple[str, Outcome]]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError(
            'A scheduler needs Dask. Install this package with its extra "cluster".'
        ) from None
    with Client(address, set_as_default=False) as client:
        # A result, unlike scattered data, is made again if the worker that holds it is lost.
        shared = client.submit(_joined, job, code_hash(), pure=False)
        futures = [
            client.submit(_on_worker, shared, code_hash(), *one, pure=False)
            for one in tasks.items()
        ]
        for _, result in as_completed(futures, with_results=True, loop=client.loop):
            yield result


def run_all(
    job: Job,
    tasks: list[Task],
    out: Path | None,
    scheduler: str | None,
    progress: Callable[[float], None],
) -> list[Outcome]:
    """Give every task's outcome in order, running only those that ``out`` does not hold."""
    fixed = job.analysis.model_dump_json(exclude={"plan", "title"}), sha256(job.stored).hexdigest()
    options = job.plan.quantities, job.plan.calibrate
    keys = [
        _digest(code_hash(), fixed, options, job.plan.scenarios.get(task[0]), task)
        for task in tasks
    ]
    journal, done = out and out / PRIVATE / "experiments.jsonl", dict[str, Outcome]()
    if journal:
        journal.parent.mkdir(parents=True, exist_ok=True)
        for line in journal.read_bytes().splitlines() if journal.exists() else ():
            with suppress(ValueError, TypeError):  # a line that a kill cut short
                key, outcome, checksum = json.loads(line)
                done |= {key: outcome} if checksum == _digest(key, outcome) else {}
    left = {key: task for key, task in zip(keys, tasks, strict=True) if key not in done}
    results = (
        _on_cluster(job, left, scheduler)
        if scheduler
        else in_processes(_one, [(job, *one) for one in left.items()])
    )
    for count, (key, outcome) in enumerate(results, len(tasks) - len(left) + 1):
        done[key] = outcome = json.loads(json.dumps(outcome))
        # Any other error may be the machine's, and is worth another try.
        if journal and outcome.get("error", "InputError").startswith("InputError"):
            with journal.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps([key, outcome, _digest(key, outcome)])}")
        progress(count / len(tasks))
    return [done[key] for key in keys]
