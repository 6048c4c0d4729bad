"""Run ready analyses, and keep here what can be read in a repository browser.

    uv run python reports/build.py [NAME ...]

The Markdown report and its figures are kept. Data, per-row tables and draws are not.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import bayes_seqcat as sc
from bayes_seqcat.analysis.spec import ready

for name in sys.argv[1:] or ready():
    target = Path(__file__).parent / name
    with TemporaryDirectory() as scratch:
        sc.run(name, out=scratch)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(
            Path(scratch, "figures"), target / "figures", ignore=shutil.ignore_patterns("*.png")
        )
        shutil.copy(Path(scratch, "report.md"), target / "README.md")
