"""Maximum likelihood from 50 starts on ``balance8`` with four states, beside depmixS4.

    uv run python benchmarks/search.py

depmixS4 runs one start, and its time is multiplied by 50 and divided by the number of cores.
"""

import os
import subprocess
from tempfile import NamedTemporaryFile
from time import perf_counter
from typing import Any

import numpy as np
from harness import main

STARTS, STATES = 50, 4


def result(seconds: float, log_likelihood: float) -> dict[str, Any]:
    """The gap between contenders is in log-likelihood units."""
    return {
        "seconds": seconds,
        "max_rhat": np.nan,
        "min_ess": np.nan,
        "mean": [log_likelihood],
        "sd": [1],
    }


def seqcat(case: str, _effort: int) -> dict[str, Any]:
    """Reading, compiling, and climbing from every start."""
    import bayes_seqcat as sc
    from bayes_seqcat.analysis.running import prepare
    from bayes_seqcat.markov import model
    from bayes_seqcat.markov.labelling import Labeller
    from bayes_seqcat.markov.modes import find_modes

    analysis, frame, name = sc.Analysis.read(case), sc.datasets.load(case), f"free-{STATES}"
    began = perf_counter()
    study = prepare(analysis, frame)
    layout, likelihood = study.layouts[name], study.likelihoods[name]
    density = model.density(layout, likelihood.observations)
    modes = find_modes(density, Labeller(layout), likelihood.patterns, sc.Sampling(starts=STARTS))
    return result(perf_counter() - began, modes.found[0].likelihood.height)


def depmix(case: str, _effort: int) -> dict[str, Any]:
    """EM at its default tolerance."""
    import bayes_seqcat as sc

    kinds = ["w", "d", "cw", "cd", "cb"]
    responses = ", ".join(f"cbind({k}c, {k}s - {k}c) ~ 1" for k in kinds)
    with NamedTemporaryFile(suffix=".csv") as file:
        sc.datasets.load(case).sort_values(["id", "time"]).to_csv(file.name)
        script = f"""suppressMessages(library(depmixS4)); d <- read.csv("{file.name}"); set.seed(1)
            m <- depmix(list({responses}), d, {STATES}, family = rep(list(binomial()), 5),
                        ntimes = rep(8, nrow(d) / 8))
            s <- system.time(f <- fit(m, verbose = FALSE)); cat("\\n", s[["elapsed"]], logLik(f))"""
        seconds, height = map(
            float, subprocess.check_output(["Rscript", "-e", script]).split()[-2:]
        )
    return result(seconds * STARTS / (os.cpu_count() or 1), height)


if __name__ == "__main__":
    main(
        {"bayes_seqcat": (seqcat, "bayes_seqcat"), "depmixS4": (depmix, "Rscript")},
        ["balance8"],
        ladder=False,
    )
