"""Wall time and peak memory of whole commands, with compiled code cached.

    uv run python benchmarks/commands.py [WORD ...]

Arguments narrow it to the rows that hold one of the words. All data are simulated.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from harness import record

import bayes_seqcat as sc
from bayes_seqcat.analysis.spec import ready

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
# Each row's arguments, and its analysis file. `run` and `init` read their data from a CSV file.
ROWS = {
    "`--help`": (["--help"], ""),
    "A wrong key": (["run", "a.toml"], "titel = 1"),
    "`srn --json`, 100 networks": (["srn", "jimenez2009", "--json"], ""),
    "`run`, 4 states, 130 people": (["run", "a.toml"], MARKOV),
    "`run`, 4 states, 1,300 people": (["run", "a.toml"], MARKOV.replace("= 130", "= 1300")),
    "`run`, 25,200 RTs": (["run", "a.toml"], WITH_ERRORS.replace("= 100", "= 21")),
    "`run`, 252,000 RTs": (["run", "a.toml"], WITH_ERRORS.replace("= 100", "= 210")),
    "`run --check`, 1,200,000 RTs": (["run", "a.toml", "--check"], RT.replace("= 100", "= 1000")),
    "`init`, 252,000 RTs": (["init", "a.csv"], WITH_ERRORS.replace("= 100", "= 210")),
    "`plan`, 200 experiments of the 5-4 design, 4 states": (["plan", "a.toml"], PLAN + MARKOV),
    "`plan`, 200 experiments of 120,000 RTs": (["plan", "a.toml"], PLAN + RT),
    "`reanalyse`": (["reanalyse"], ""),
}

lines = [
    "| Command | Whole command, s | Of which fits, s | Largest process, MB |",
    "|---|--:|--:|--:|",
]
for label, (arguments, text) in ROWS.items():
    if sys.argv[1:] and not any(word in label for word in sys.argv[1:]):
        continue
    with TemporaryDirectory() as folder:
        (file := Path(folder, "a.toml")).write_text(text)
        if "[data]" in text and "plan" not in arguments:
            sc.simulate(file).to_csv(file.with_suffix(".csv"), index=False)
            file.write_text(text.replace("\n[data]\n", '\n[data]\nfiles = ["a.csv"]\n'))
        began, quiet = perf_counter(), subprocess.DEVNULL
        process = subprocess.Popen([SEQCAT, *arguments], cwd=folder, stdout=quiet, stderr=quiet)
        (_, status, usage), seconds = os.wait4(process.pid, 0), perf_counter() - began
        if bool(status) != ("wrong" in label):
            sys.exit(f"{label} ended with status {status}.")
        timings = [
            json.loads(path.read_text())["models"] for path in Path(folder).glob("*/a/timings.json")
        ]
    fits = "".join(f"{sum(model['fit'] for model in models.values()):.1f}" for models in timings)
    lines.append(f"| {label} | {seconds:.1f} | {fits} | {usage.ru_maxrss / 1024:,.0f} |")
    print(lines[-1], flush=True)
record("commands", lines)
