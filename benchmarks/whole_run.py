"""Time and peak memory of whole ``seqcat run`` commands on simulated data of two sizes.

uv run python benchmarks/whole_run.py
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from bayes_seqcat.analysis.spec import ready

# A ready analysis, the model that replaces its own, and numbers of participants.
CASES = [
    ("five-four", "[[markov.models]]\nstates = 4", [130, 1300]),
    ("sequence-learning", "", [21, 210]),
]

print("| Design | Participants | Rows | Fit, s | Whole run, s | Peak memory, MB |")
print("|---|--:|--:|--:|--:|--:|")
for name, model, sizes in CASES:
    for size in sizes:
        text = re.sub(r"\[\[.*?\n\n|feature.*?\n", "", ready()[name].read_text(), flags=re.DOTALL)
        with TemporaryDirectory() as folder:
            file = Path(folder, "analysis.toml")
            file.write_text(re.sub(r"participants = \d+", f"participants = {size}", text) + model)
            command = [
                Path(sys.executable).with_name("seqcat"),
                "run",
                file,
                "--out",
                f"{folder}/out",
            ]
            began = perf_counter()
            process = subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            usage, seconds = os.wait4(process.pid, 0)[2], perf_counter() - began
            rows = json.loads(Path(folder, "out/results.json").read_text())["data"]["rows_read"]
            fit = json.loads(Path(folder, "out/timings.json").read_text())["models"]["default"][
                "fit"
            ]
        print(
            f"| {name} | {size:,} | {rows:,} | {fit:.1f} | {seconds:.1f} |"
            f" {usage.ru_maxrss / 1024:,.0f} |"
        )
