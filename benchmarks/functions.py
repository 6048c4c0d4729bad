"""Seconds in each public function, on simulated latent Markov data of unusual shapes.

uv run python benchmarks/functions.py
"""

from collections.abc import Callable
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
from harness import record

import bayes_seqcat as sc
from bayes_seqcat.analysis.running import prepare

# People, occasions, items, states, and a formula for the moves.
SHAPES = {
    "Usual: 130 × 6 × 5 items, 3 states": (130, 6, 5, 3, ""),
    "2,000 people × 4": (2000, 4, 5, 3, ""),
    "3 people × 2,000": (3, 2000, 5, 3, ""),
    "30 items, 8 states": (130, 8, 30, 8, ""),
    "A continuous covariate": (300, 10, 5, 3, "~ x"),
}


def timed(row: dict[str, float], name: str, function: Callable[[], Any]) -> Any:
    """Call a function, and note its time."""
    began = perf_counter()
    found = function()
    row[name] = perf_counter() - began
    return found


def measure(people: int, occasions: int, items: int, states: int, formula: str) -> dict[str, float]:
    """Take one data set through everything."""
    rng, names, row = np.random.default_rng(0), [f"i{k}" for k in range(items)], {}
    truth = {
        f"s{k}": {
            "start": 1 / states,
            "fixed": dict(zip(names, np.where(pattern, 0.85, 0.15).tolist(), strict=True)),
            "moves": {f"s{j}": 0.2 / (states - 1) for j in range(states) if j != k},
        }
        for k, pattern in enumerate(np.arange(items) % states == np.arange(states)[:, None])
    }
    markov = {
        "responses": dict.fromkeys(names, "bernoulli"),
        "models": [{"states": states, "transition": formula or {}}],
        "simulation": {"participants": people, "occasions": occasions, "states": truth},
    }
    analysis = sc.Analysis(data={"participant": "id", "order": "t"}, markov=markov)
    frame = timed(row, "Simulate", lambda: sc.simulate(analysis))
    frame["x"] = rng.normal(size=len(frame))
    study = timed(row, "Read", lambda: prepare(analysis, frame))
    fit = timed(row, "Fit", lambda: study.fit("default", analysis.sampling))
    row["Fit"], row["LOO"] = fit.seconds, row["Fit"] - fit.seconds
    timed(row, "Decode", fit.decode)
    timed(row, "Checks", lambda: fit.checks)
    with TemporaryDirectory() as folder:
        timed(row, "Report", lambda: sc.Results([fit]).save(folder))
        timed(row, "Load", lambda: sc.load(f"{folder}/fits/default.nc"))
    return row


measure(20, 4, 3, 2, "~ x")  # loads the libraries and the compiled code
rows = {label: measure(*shape) for label, shape in SHAPES.items()}
steps = list(next(iter(rows.values())))
lines = [f"| Data | {' | '.join(steps)} |", "|---|" + "--:|" * len(steps)]
lines += [
    f"| {label} | {' | '.join(f'{v:.2f}' for v in row.values())} |" for label, row in rows.items()
]
print(*lines, sep="\n")
record("functions", lines)
