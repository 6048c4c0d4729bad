"""Timing contenders side by side, each run in a new process.

A contender is a function ``(case, effort) -> dict`` with ``seconds`` from data in memory to draws,
``max_rhat``, ``min_ess``, and the posterior ``mean`` and ``sd`` of the same quantities. Imports
are done before its clock starts, and are counted under "whole process".
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from time import perf_counter
from typing import Any

import numpy as np

type Contender = Callable[[str, int], dict[str, Any] | None]

EFFORTS = 5
# A peer whose first run takes longer than this is run only once.
LONG_SECONDS = 60
MAX_RHAT, MIN_ESS = 1.01, 1000


def measure(draws: np.ndarray, seconds: float) -> dict[str, Any]:
    """Summarise draws of shape (chain, draw, quantity)."""
    from arviz_stats.base import array_stats

    return {
        "seconds": seconds,
        "max_rhat": float(array_stats.rhat(draws, 0, 1).max()),
        "min_ess": float(array_stats.ess(draws, 0, 1).min()),
        "mean": draws.mean(axis=(0, 1)).tolist(),
        "sd": draws.std(axis=(0, 1)).tolist(),
    }


def _spawn(name: str, case: str, effort: int, cache: str) -> dict[str, Any]:
    caches = {
        "NUMBA_CACHE_DIR": f"{cache}/numba",
        "PYTENSOR_FLAGS": f"base_compiledir={cache}/pytensor",
        "JAX_COMPILATION_CACHE_DIR": f"{cache}/jax",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    began = perf_counter()
    command = [sys.executable, sys.argv[0], "--one", name, case, str(effort)]
    output = subprocess.check_output(command, env=os.environ | caches, text=True)
    result = json.loads(output.splitlines()[-1])
    return result | {"process": perf_counter() - began} if result else {}


def _meets(run: dict[str, Any]) -> bool:
    return bool(run["max_rhat"] <= MAX_RHAT and run["min_ess"] >= MIN_ESS)


def compare(contenders: dict[str, Contender], case: str, runs: int, ladder: bool) -> None:
    """Print one table. With ``ladder``, each gets the shortest run that meets the criteria."""
    print(f"\n{case}\n")
    print(
        "| | Cold, s | Warm, s (range) | Whole process, s | R-hat | ESS | ESS/s | Ratio | Gap,"
        " SDs |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    ours = None
    for name in contenders:
        with tempfile.TemporaryDirectory() as cache:
            cold = last = _spawn(name, case, effort := 0, cache)
            if not cold:  # this peer does not take part in this case
                continue
            while ladder and not _meets(last) and effort + 1 < EFFORTS:
                last = _spawn(name, case, effort := effort + 1, cache)
            once = ours and cold["seconds"] > LONG_SECONDS
            warm = [last] if once else [_spawn(name, case, effort, cache) for _ in range(runs)]
        times, last = [run["seconds"] for run in warm], warm[-1]
        ours = ours or {**last, "seconds": np.median(times)}
        gap = np.max(np.abs(np.subtract(last["mean"], ours["mean"])) / ours["sd"])
        print(
            f"| {name} | {cold['seconds']:.1f} | {np.median(times):.2f} ({min(times):.2f} to"
            f" {max(times):.2f}) | {np.median([run['process'] for run in warm]):.1f} |"
            f" {last['max_rhat']:.3f} | {last['min_ess']:,.0f} |"
            f" {last['min_ess'] / np.median(times):,.1f} | {np.median(times) / ours['seconds']:.1f}"
            f" | {gap:.2f} |",
            flush=True,
        )


def main(
    contenders: dict[str, tuple[Contender, str]], cases: list[str], ladder: bool = True
) -> None:
    """Run a benchmark script. Arguments narrow it to the cases and peers that they name."""
    if sys.argv[1:2] == ["--one"]:
        name, case, effort = sys.argv[2:]
        print(json.dumps(contenders[name][0](case, int(effort))))
        return
    named = [name for name in contenders if name in sys.argv[1:]]
    chosen = {}
    for name, (function, package) in contenders.items():
        if not (find_spec(package) or shutil.which(package)):
            print(f"{name} is skipped: {package} is not installed.")
        elif package == "bayes_seqcat" or not named or name in named:
            chosen[name] = function
    for case in [case for case in cases if case in sys.argv[1:]] or cases:
        compare(chosen, case, int(os.environ.get("RUNS", "3")), ladder)
