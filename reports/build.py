"""Regenerate this folder: the reanalysis of both papers, and the analyses of public data.

    uv run python reports/build.py [FOLDER]

The Markdown reports and their figures are kept. Data, per-row tables and draws are not. Give a
folder to keep the whole output there too, and to reuse its fits next time.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import bayes_seqcat as sc

HERE = Path(__file__).parent
HOW = """
## Regenerating these pages

```sh
uv run python reports/build.py
```
"""

with TemporaryDirectory() as scratch:
    out = sc.reanalyse(*sys.argv[1:2] or [scratch], real_data=True).parent
    for report in out.glob("*/report.md"):
        shutil.rmtree(HERE / report.parent.name, ignore_errors=True)
    for path in [*out.rglob("report.md"), *out.rglob("*.svg")]:
        (target := HERE / path.relative_to(out)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    (HERE / "README.md").write_text(
        (out / "index.md").read_text("utf-8").rstrip() + "\n" + HOW, "utf-8"
    )
