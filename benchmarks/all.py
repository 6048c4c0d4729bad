"""Run every benchmark, and write the tables of ``docs/speed.md``. It takes about an hour.

uv run --group peers python benchmarks/all.py
"""

import os
import subprocess
import sys
from pathlib import Path

for name in ["markov", "search", "congruency", "srn", "commands", "functions"]:
    script = Path(__file__).with_name(f"{name}.py")
    subprocess.run([sys.executable, script], check=True, env=os.environ | {"RECORD": "1"})
