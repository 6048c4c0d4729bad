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
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

type Contender = Callable[[str, int], dict[str, Any] | None]

EFFORTS = 5
# A peer that takes longer than this is timed only once.
LONG_SECONDS = 15
HEADINGS = "| Case | Contender | Warm, s | Ratio | Cold, s | Process, s | R-hat | ESS | Gap |"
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


def record(name: str, lines: list[str]) -> None:
    """With ``RECORD`` set, put a table between its two marks in the manual."""
    if os.environ.get("RECORD"):
        mark, page = f"<!-- {name} -->", Path(__file__).parents[1] / "docs" / "speed.md"
        before, _, after = page.read_text("utf-8").split(mark)
        page.write_text("\n".join([before + mark, "", *lines, "", mark + after]), "utf-8")


def _shown(value: float, form: str) -> str:
    return "" if np.isnan(value) else format(value, form)


def compare(contenders: dict[str, Contender], case: str, runs: int, ladder: bool) -> Iterator[str]:
    """Give one row each. With ``ladder``, each gets the shortest run that meets the criteria."""
    ours = None
    for name in contenders:
        with tempfile.TemporaryDirectory() as cache:
            cold = last = _spawn(name, case, effort := 0, cache)
            if not cold:  # this peer does not take part in this case
                continue
            while ladder and not _meets(last) and effort + 1 < EFFORTS:
                last = _spawn(name, case, effort := effort + 1, cache)
            slow = ours and cold["seconds"] > LONG_SECONDS
            warm = (
                [last] if slow and (effort or not ladder) else [_spawn(name, case, effort, cache)]
            )
            if not (once := ours and warm[0]["seconds"] > LONG_SECONDS):
                warm += [_spawn(name, case, effort, cache) for _ in range(runs - 1)]
        times, last = [run["seconds"] for run in warm], warm[-1]
        ours = ours or {**last, "seconds": np.median(times)}
        gap = np.max(np.abs(np.subtract(last["mean"], ours["mean"])) / ours["sd"])
        warmth = f"{np.median(times):.2f}" + f" ({min(times):.2f} to {max(times):.2f})" * (not once)
        yield (
            f"| {case} | {name} | {warmth} | {np.median(times) / ours['seconds']:.1f} |"
            f" {cold['seconds']:.1f} | {np.median([run['process'] for run in warm]):.1f} |"
            f" {_shown(last['max_rhat'], '.3f')} | {_shown(last['min_ess'], ',.0f')} | {gap:.2f} |"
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
    lines = [HEADINGS, "|---|---|" + "--:|" * 7]
    print(*lines, sep="\n")
    for case in [case for case in cases if case in sys.argv[1:]] or cases:
        for line in compare(chosen, case, int(os.environ.get("RUNS", "3")), ladder):
            lines.append(line)
            print(line, flush=True)
    record(Path(sys.argv[0]).stem, lines)
