"""Seconds in each public function, on simulated data of many shapes, with default settings.

uv run python benchmarks/functions.py [WORD ...]

Arguments narrow it to the rows that hold one of the words.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from harness import table
from inputs import markov_data, rt_data

import bayes_seqcat as sc
from bayes_seqcat.analysis.running import prepare
from bayes_seqcat.inference.workers import single_threaded

OWN = "~ (1 | participant)"
SHAPES = {
    "Markov: 20 people × 4": partial(markov_data, 20, 4, 5, 3),
    "130 × 6": partial(markov_data, 130, 6, 5, 3),
    "1,300 × 6": partial(markov_data, 1300, 6, 5, 3),
    "2,000 × 4": partial(markov_data, 2000, 4, 5, 3),
    "3 × 2,000": partial(markov_data, 3, 2000, 5, 3),
    "130 × 8, 30 items, 8 states": partial(markov_data, 130, 8, 30, 8),
    "300 × 10, a covariate by row": partial(markov_data, 300, 10, 5, 3, transition="~ w"),
    "130 × 6, a person effect": partial(markov_data, 130, 6, 5, 3, emission=OWN),
    "RT: 12 people × 240": partial(rt_data, 12, 240),
    "40 × 1,200": partial(rt_data, 40, 1200),
    "400 × 1,200": partial(rt_data, 400, 1200),
    "2,000 × 120": partial(rt_data, 2000, 120),
    "3 × 6,000": partial(rt_data, 3, 6000),
    "40 × 1,200, shifted": partial(rt_data, 40, 1200, family="shifted-lognormal"),
    "40 × 1,200, ex-Gaussian": partial(rt_data, 40, 1200, family="ex-gaussian"),
}
STEPS = [
    "Simulate",
    "Read",
    "Search",
    "Sample",
    "LOO",
    "Decode",
    "Checks",
    "Report",
    "Save",
    "Load",
]


class Clock:
    """Adds up the time of each step, which lasts until the next begins."""

    def __init__(self) -> None:
        self.seconds, self._step, self._began = defaultdict(float), "", perf_counter()

    def begin(self, step: str) -> None:
        """Start a step."""
        self.seconds[self._step] += (now := perf_counter()) - self._began
        self._step, self._began = step, now

    def progress(self, stage: str, _done: float | None) -> None:
        """Follow a fit."""
        self.begin({"comp": "Search", "sear": "Search", "samp": "Sample"}.get(stage[:4], "LOO"))


@single_threaded
def measure(make: Callable[[], tuple[Any, Any]]) -> list[str]:
    """Take one data set through everything."""
    (clock := Clock()).begin("Simulate")
    analysis, frame = make()
    clock.begin("Read")
    fit = prepare(analysis, frame).fit("default", analysis.sampling, clock.progress)
    if analysis.markov:
        clock.begin("Decode")
        fit.decode()
    clock.begin("Checks")
    len(fit.checks)
    with TemporaryDirectory() as folder:
        clock.begin("Save")
        fit.save(f"{folder}/fit.nc")
        clock.begin("Load")
        sc.load(f"{folder}/fit.nc")
        clock.begin("Report")
        sc.Results([fit]).save(f"{folder}/out")
        clock.begin("")
    times = [f"{clock.seconds[step]:.2f}" if step in clock.seconds else "" for step in STEPS]
    return [*times, f"{fit.diagnostics.runs} + {fit.loo.refitted}"]


chosen = {k: make for k, make in SHAPES.items() if any(w in k for w in sys.argv[1:] or [""])}
for make in chosen.values():  # loads the libraries and the compiled code
    small, quick = (
        make.func(12, 60, *make.args[2:], **make.keywords),
        sc.Sampling(draws=50, retries=0, refits=0),
    )
    len(single_threaded(prepare(*small).fit)("default", quick).checks)
measure(SHAPES["130 × 6"])
rows = ([label, *measure(make)] for label, make in chosen.items())
table("functions", ["Data", *STEPS, "Runs + refits"], rows)
