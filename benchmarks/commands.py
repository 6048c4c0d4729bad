"""Wall time and peak memory of whole commands, and where the time of a run goes.

    uv run python benchmarks/commands.py [WORD ...]

Arguments narrow it to the rows that hold one of the words. All data are simulated.
"""

import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from harness import table, with_caches

from bayes_seqcat.analysis.spec import ready

type Runs = dict[str, list[float]]

SEQCAT = Path(sys.executable).with_name("seqcat")
FIVE_FOUR = ready()["five-four"].read_text()
MARKOV = (
    FIVE_FOUR[FIVE_FOUR.index("\n[data]") : FIVE_FOUR.index("alcove")]
    + "models = [{ states = 4 }]\n"
)
MARKOV += FIVE_FOUR[FIVE_FOUR.index("[markov.simulation]") :]
RT = """
[data]
participant = "participant"
order = ["block", "trial"]
restart = ["block"]
[congruency]
rt = "rt"
type = { column = "type", congruent = "T", incongruent = "C" }
simulation = { participants = 100, sequence_ms = [0, 20] }
"""
PLAN = "[plan]\nreplications = 200\n[sampling]\nchains = 2\ntune = 200\ndraws = 900\nrefits = 0\n"
WITH_ERRORS = RT.replace('rt = "rt"', 'rt = "rt"\ncorrect = "correct"')
RUN = ["run", "a.toml"]
RUNS = {
    "4 states, 130 people": MARKOV,
    "4 states, 1,300 people": MARKOV.replace("= 130", "= 1300"),
    "25,200 RTs": WITH_ERRORS.replace("= 100", "= 21"),
    "252,000 RTs": WITH_ERRORS.replace("= 100", "= 210"),
}
# Each row's arguments, and its analysis file. All but `plan` read their data from a CSV file.
COMMANDS = {
    "`--help`": (["--help"], ""),
    "`list`": (["list"], ""),
    "`lessons`": (["lessons", "out"], ""),
    "A wrong key": (RUN, "titel = 1"),
    "A wrong column": (RUN, MARKOV),
    "A wrong formula": (RUN, MARKOV.replace("states = 4", 'states = 4, initial = "~ aeg"')),
    "`srn`, 100 networks, with its report": (["srn", "jimenez2009", "--out", "out"], ""),
    "`simulate`, 252,000 RTs": (["simulate", "a.toml", "--out", "out"], RUNS["252,000 RTs"]),
    "`init`, 252,000 RTs": (["init", "a.csv", "--out", "out"], RUNS["252,000 RTs"]),
    "`run --check`, 1,200,000 RTs": ([*RUN, "--check"], RT.replace("= 100", "= 1000")),
    "`plan`, 200 experiments of the 5-4 design, 4 states": (["plan", "a.toml"], PLAN + MARKOV),
    "`plan`, 200 experiments of 120,000 RTs": (["plan", "a.toml"], PLAN + RT),
    "`reanalyse`, with empty caches": (["reanalyse"], ""),
    "`reanalyse`": (["reanalyse"], ""),
}
# The part of a run that begins with each line of its progress.
PARTS = {
    "reading": "Imports, reading",
    "compiling|searching": "Search",
    "sampling": "Sampling",
    "cross-validating|refitting": "LOO",
    "drawing": "Report",
}
LONG_SECONDS = 30


def once(arguments: list[str], folder: Path, fails: bool, environment: Any) -> dict[str, float]:
    """Run a command, and give the seconds of each part, their total, and the megabytes."""
    for written in ("out", "seqcat-output"):
        shutil.rmtree(folder / written, ignore_errors=True)
        (folder / written).unlink(missing_ok=True)
    seconds, part = dict.fromkeys(PARTS.values(), 0.0), PARTS["reading"]
    streams: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    last = perf_counter()
    process = subprocess.Popen(
        [SEQCAT, *arguments], cwd=folder, env=environment, text=True, **streams
    )
    for line in process.stderr:
        seconds[part] += (now := perf_counter()) - last
        part, last = next((v for k, v in PARTS.items() if re.search(k, line)), part), now
    _, status, usage = os.wait4(process.pid, 0)
    seconds[part] += perf_counter() - last
    if bool(status) != fails:
        sys.exit(f"seqcat {' '.join(arguments)} ended with status {status}.")
    return {**seconds, "Total": sum(seconds.values()), "MB": usage.ru_maxrss / 1024}


def measure(label: str, arguments: list[str], text: str, caches: str) -> Runs:
    """Give three runs after one that fills the caches or, of a long command, only that one."""
    with TemporaryDirectory() as folder:
        (file := Path(folder, "a.toml")).write_text(text)
        if "[data]" in text and "plan" not in arguments:
            # In another process, or this one's memory would count toward every command's.
            simulate = [SEQCAT, "simulate", file, "--out", file.with_suffix(".csv")]
            subprocess.run(simulate, check=True, capture_output=True)
            text = text.replace('"block"', '"bloc"') if "column" in label else text
            file.write_text(text.replace("\n[data]\n", '\n[data]\nfiles = ["a.csv"]\n'))
        environment = with_caches(caches) if "reanalyse" in arguments else None
        run = partial(once, arguments, Path(folder), "wrong" in label, environment)
        first = run()
        long = first["Total"] > LONG_SECONDS and label not in RUNS
        runs = [first] if long else [run() for _ in range(3)]
    return {key: [run[key] for run in runs] for key in first}


def whole(runs: Runs) -> list[str]:
    """Give the median time with its range, and the peak memory."""
    total = runs["Total"]
    spread = f" ({min(total):.1f} to {max(total):.1f})" * (len(total) > 1)
    return [f"{median(total):.1f}{spread}", f"{max(runs['MB']):,.0f}"]


def in_parts(runs: Runs) -> list[str]:
    """Give the median of each part, and set what follows sampling against its budget."""
    parts = {part: median(runs[part]) for part in PARTS.values()}
    budget = max(parts["Search"] + parts["Sampling"], 5)
    after = f"{parts['LOO'] + parts['Report']:.1f} of {budget:.1f}"
    return [*(f"{seconds:.1f}" for seconds in parts.values()), after, *whole(runs)]


def chosen(rows: dict[str, Any]) -> list[tuple[str, Any]]:
    """Narrow the rows to those that the arguments name."""
    return [row for row in rows.items() if any(word in row[0] for word in sys.argv[1:] or [""])]


with TemporaryDirectory() as caches:
    ends = ["Whole, s", "Largest process, MB"]
    rows = ([label, *in_parts(measure(label, RUN, text, caches))] for label, text in chosen(RUNS))
    table("run", ["Data", *PARTS.values(), "After sampling, of its budget", *ends], rows)
    rows = ([label, *whole(measure(label, *given, caches))] for label, given in chosen(COMMANDS))
    table("commands", ["Command", *ends], rows)
