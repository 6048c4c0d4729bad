"""Timing contenders side by side, each run in a new process.

A contender is a function ``(case, effort) -> dict`` with ``seconds`` from data in memory to draws,
``max_rhat``, ``min_ess``, and the posterior ``mean`` and ``sd`` of the same quantities. Imports
are done before its clock starts, and are counted under "Process".
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

type Run = dict[str, Any]

MAX_RHAT, MIN_ESS = 1.01, 1000
# A peer that takes longer than this is timed only once.
LONG_SECONDS = 12
# Two posteriors agree if all their means are within this many Monte Carlo errors.
MOST_ERRORS = 4.5


@dataclass(frozen=True)
class Contender:
    """A function to time, and the package or program that it ``needs``.

    It is stopped after ``limit`` seconds. With ``warm``, it uses the caches of the one before. With
    ``once``, it is so slow that it gets only the cold run, and is compared by that.
    """

    function: Callable[[str, int], Run | None]
    needs: str = "bayes_seqcat"
    limit: float = 600
    warm: bool = False
    once: bool = False


def measure(draws: np.ndarray, seconds: float) -> Run:
    """Summarise draws of shape (chain, draw, quantity)."""
    from arviz_stats.base import array_stats

    error = array_stats.mcse(draws, 0, 1, method="mean")
    return {
        **estimate(seconds, draws.mean(axis=(0, 1)), error),
        "sd": draws.std(axis=(0, 1)).tolist(),
        "max_rhat": float(array_stats.rhat(draws, 0, 1).max()),
        "min_ess": float(array_stats.ess(draws, 0, 1).min()),
    }


def estimate(seconds: float, mean: Any, error: Any = np.nan) -> Run:
    """Describe a result. A point estimate has no ``error``, and is judged by the posterior SD."""
    return {"seconds": seconds, "mean": np.ravel(mean).tolist(), "error": np.ravel(error).tolist()}


def with_caches(folder: str) -> dict[str, str]:
    """Give an environment in which all compiled code goes to one folder, and JAX is at its best."""
    return os.environ | {
        "NUMBA_CACHE_DIR": f"{folder}/numba",
        "PYTENSOR_FLAGS": f"base_compiledir={folder}/pytensor",
        "JAX_COMPILATION_CACHE_DIR": f"{folder}/jax",
        # With these fusions NumPyro is up to half as fast, and leaks memory on the RT models.
        "XLA_FLAGS": "--xla_cpu_experimental_ynn_fusion_type=",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }


def _spawn(name: str, case: str, effort: int, cache: str, limit: float) -> Run:
    began, command = perf_counter(), [sys.executable, sys.argv[0], "--one", name, case, str(effort)]
    process = subprocess.Popen(
        command, env=with_caches(cache), stdout=subprocess.PIPE, start_new_session=True
    )
    try:
        output = process.communicate(timeout=limit)[0]
    except subprocess.TimeoutExpired:
        return {"seconds": limit - 10, "stopped": True}  # its imports took less than 10 s
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise RuntimeError(f"{name} failed on {case}.")
    result = json.loads(output.splitlines()[-1])
    return result | {"process": perf_counter() - began} if result else {}


def _meets(run: Run) -> bool:
    return bool(run.get("max_rhat", 9) <= MAX_RHAT and run["min_ess"] >= MIN_ESS)


def _runs(
    spawn: Callable[[int], Run], draws: Sequence[int], is_peer: bool, once: bool
) -> list[Run]:
    """Give a cold run, and then the warm runs of the shortest length that meets the criteria."""
    cold = last = spawn(effort := 0)
    if not cold or once:
        return [cold]

    def long(run: Run) -> bool:
        return "stopped" in run or (is_peer and run["seconds"] > LONG_SECONDS)

    while True:
        # The first run of each length may have compiled, so only a second one counts as warm.
        if long(last) or not draws or _meets(last) or effort + 1 == len(draws):
            last = spawn(effort)
            if long(last):
                return [cold, last]
            if not draws or _meets(last) or effort + 1 == len(draws):
                more = range(int(os.getenv("RUNS", "3")) - 1)
                return [cold, last, *(spawn(effort) for _ in more)]
        needed = 0.8 * draws[effort] * MIN_ESS / last["min_ess"]
        effort = min(max(effort + 1, int(np.searchsorted(draws, needed))), len(draws) - 1)
        last = spawn(effort)


def _time(runs: list[Run], short: bool = False) -> str:
    """Give the median and the range. A run that was stopped or is ``short`` gives a bound."""
    if not (times := [run["seconds"] for run in runs]):
        return ""
    digits = 3 if times[0] < 0.5 else 2 if times[0] < 10 else 0
    spread = f" ({min(times):.{digits}f} to {max(times):.{digits}f})" * (len(times) > 1)
    return f"{'over ' * (short or 'stopped' in runs[0])}{np.median(times):.{digits}f}{spread}"


def _row(cold: list[Run], warm: list[Run], ours: Run, ladder: bool) -> list[str]:
    last, seconds = (warm or cold)[-1], np.median([run["seconds"] for run in warm or cold])
    short = "stopped" in last or (ladder and not _meets(last))
    ratio = f"{'over ' * short}{seconds / ours['seconds']:.1f}"
    if "stopped" in last:
        return [_time(warm), ratio, _time(cold), *[""] * 4]
    errors = np.hypot(last["error"], ours["error"])
    errors = ours["sd"] if np.isnan(errors).any() else errors
    gap = np.max(np.abs(np.subtract(last["mean"], ours["mean"])) / errors)
    return [
        *(_time(warm, short), ratio, _time(cold)),
        f"{np.median([run['process'] for run in warm or cold]):.1f}",
        *(
            (f"{last['max_rhat']:.3f}", f"{last['min_ess']:,.0f}")
            if "min_ess" in last
            else ("", "")
        ),
        f"{gap:.1f}{' DISAGREE' * bool(gap > MOST_ERRORS)}" * (last["mean"] != ours["mean"]),
    ]


def compare(
    contenders: dict[str, Contender], case: str, draws: Sequence[int]
) -> Iterator[list[str]]:
    """Give one row each. Ratios and gaps are against the first."""
    ours: Run = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, contender in contenders.items():
            if not contender.warm:
                cache = tempfile.mkdtemp(dir=folder)
            cold, *warm = _runs(
                lambda effort: _spawn(name, case, effort, cache, contender.limit),  # noqa: B023
                draws,
                bool(ours),
                contender.once,
            )
            if cold:  # else this peer does not take part in this case
                first = not ours
                ours = ours or {**warm[-1], "seconds": np.median([run["seconds"] for run in warm])}
                shown = [] if contender.warm else [cold]
                yield [case * first, name, *_row(shown, warm, ours, bool(draws))]


def table(name: str, headings: list[str], rows: Iterator[list[str]], labels: int = 1) -> None:
    """Print a table as it grows. With ``RECORD`` set, put it between its marks in the manual."""
    lines = [
        f"| {' | '.join(headings)} |",
        "|" + "---|" * labels + "--:|" * (len(headings) - labels),
    ]
    print(*lines, sep="\n")
    for row in rows:
        lines.append(f"| {' | '.join(row)} |")
        print(lines[-1], flush=True)
    if os.getenv("RECORD") and not sys.argv[1:]:
        mark, page = f"<!-- {name} -->", Path(__file__).parents[1] / "docs" / "speed.md"
        before, _, after = page.read_text("utf-8").split(mark)
        page.write_text("\n".join([before + mark, "", *lines, "", mark + after]), "utf-8")


def main(contenders: dict[str, Contender], cases: list[str], draws: Sequence[int] = ()) -> None:
    """Run a benchmark script. Arguments narrow it to the cases and peers that they name.

    Given ``draws`` for each effort, every contender gets the fewest that meet the criteria.
    """
    if sys.argv[1:2] == ["--one"]:
        name, case, effort = sys.argv[2:]
        print(json.dumps(contenders[name].function(case, int(effort))))
        return
    named, chosen = [name for name in contenders if name in sys.argv[1:]], {}
    for name, contender in contenders.items():
        if not (find_spec(contender.needs) or shutil.which(contender.needs)):
            print(f"{name} is skipped: {contender.needs} is not installed.")
        elif not chosen or not named or name in named:
            chosen[name] = contender
    cases = [case for case in cases if case in sys.argv[1:]] or cases
    headings = [
        "Case",
        "Contender",
        "Warm, s",
        "Ratio",
        "Cold, s",
        "Process, s",
        "R-hat",
        "ESS",
        "Gap",
    ]
    rows = (row for case in cases for row in compare(chosen, case, draws))
    table(Path(sys.argv[0]).stem, headings, rows, labels=2)
