"""Maximum likelihood from 50 starts on ``balance8`` with four states, beside depmixS4.

    uv run python benchmarks/search.py

depmixS4 runs four starts, and their mean time is multiplied by 50 and divided by the number of
cores. The best log-likelihoods have to agree.
"""

import os
import subprocess
from tempfile import NamedTemporaryFile
from time import perf_counter
from typing import Any

from harness import Contender, estimate, main

STARTS, DEPMIX_STARTS, STATES, ERROR = 50, 4, 4, 0.01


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
    return estimate(perf_counter() - began, modes.found[0].likelihood.height, ERROR)


def depmix(case: str, _effort: int) -> dict[str, Any]:
    """EM at its default tolerance."""
    import bayes_seqcat as sc

    kinds, cores = ["w", "d", "cw", "cd", "cb"], os.cpu_count() or 1
    responses = ", ".join(f"cbind({k}c, {k}s - {k}c) ~ 1" for k in kinds)
    with NamedTemporaryFile(suffix=".csv") as file:
        sc.datasets.load(case).sort_values(["id", "time"]).to_csv(file.name)
        script = f"""suppressMessages(library(depmixS4)); d <- read.csv("{file.name}")
            m <- depmix(list({responses}), d, {STATES}, family = rep(list(binomial()), 5),
                        ntimes = rep(8, nrow(d) / 8))
            one <- function(seed) {{
                set.seed(seed); s <- system.time(f <- fit(m, verbose = FALSE))
                c(s[["elapsed"]], logLik(f))
            }}
            r <- simplify2array(parallel::mclapply(1:{DEPMIX_STARTS}, one, mc.cores = {cores}))
            cat("\\n", mean(r[1, ]), format(max(r[2, ]), digits = 12))"""
        seconds, height = map(
            float, subprocess.check_output(["Rscript", "-e", script]).split()[-2:]
        )
    return estimate(seconds * STARTS / cores, height, ERROR)


if __name__ == "__main__":
    main(
        {"bayes_seqcat": Contender(seqcat), "depmixS4": Contender(depmix, "Rscript", once=True)},
        ["balance8"],
    )
