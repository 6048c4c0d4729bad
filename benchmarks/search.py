"""Maximum likelihood from 50 starts on ``balance8`` with four states, beside depmixS4.

    uv run python benchmarks/search.py

depmixS4 runs four starts, and their mean time is multiplied by 50 and divided by the number of
cores. One more run, not timed, starts at our solution and has to give our log-likelihood.
"""

import os
import subprocess
from tempfile import NamedTemporaryFile
from time import perf_counter
from typing import Any

import numpy as np
from harness import Contender, estimate, main
from markov_peers import shared_file
from scipy.special import logit

STARTS, DEPMIX_STARTS, STATES, ERROR = 50, 4, 4, 0.01


def seqcat(case: str, _effort: int) -> dict[str, Any]:
    """Reading, compiling, and climbing from every start."""
    import bayes_seqcat as sc
    import bayes_seqcat.markov.study
    from bayes_seqcat.analysis.running import prepare
    from bayes_seqcat.inference.workers import single_threaded
    from bayes_seqcat.markov import model
    from bayes_seqcat.markov.labelling import Labeller
    from bayes_seqcat.markov.modes import find_modes

    analysis, frame, name = sc.Analysis.read(case), sc.datasets.load(case), f"free-{STATES}"
    began = perf_counter()
    study = prepare(analysis, frame)
    layout, likelihood = study.layouts[name], study.likelihoods[name]
    density = model.density(layout, likelihood.observations)
    given = density, Labeller(layout), likelihood.patterns, sc.Sampling(starts=STARTS)
    best, seconds = single_threaded(find_modes)(*given).found[0].likelihood, perf_counter() - began
    found = layout.parameters(best.point[None])[0]
    np.savez(shared_file(), found.initial, found.transition, logit(found.probability[:, 1::2]))
    return estimate(seconds, best.height, ERROR)


def depmix(case: str, _effort: int) -> dict[str, Any]:
    """EM at its default tolerance."""
    import bayes_seqcat as sc

    kinds, cores = ["w", "d", "cw", "cd", "cb"], os.cpu_count() or 1
    responses = ", ".join(f"cbind({k}c, {k}s - {k}c) ~ 1" for k in kinds)
    initial, moves, logits = (
        f"c({', '.join(map(str, values.ravel()))})" for values in np.load(shared_file()).values()
    )
    with NamedTemporaryFile(suffix=".csv") as file:
        sc.datasets.load(case).sort_values(["id", "time"]).to_csv(file.name)
        script = f"""suppressMessages(library(depmixS4)); d <- read.csv("{file.name}")
            m <- depmix(list({responses}), d, {STATES},
                family = rep(list(binomial()), 5), ntimes = rep(8, nrow(d) / 8))
            one <- function(seed) {{ set.seed(seed); system.time(fit(m, verbose = FALSE))[[3]] }}
            seconds <- unlist(parallel::mclapply(1:{DEPMIX_STARTS}, one, mc.cores = {cores}))
            ours <- fit(setpars(m, c({initial}, {moves}, {logits})),
                verbose = FALSE, emcontrol = em.control(random.start = FALSE))
            cat("\\n", mean(seconds), format(as.numeric(logLik(ours)), digits = 12))"""
        seconds, height = map(
            float, subprocess.check_output(["Rscript", "-e", script]).split()[-2:]
        )
    return estimate(seconds * STARTS / cores, height, ERROR)


if __name__ == "__main__":
    main(
        {"bayes_seqcat": Contender(seqcat), "depmixS4": Contender(depmix, "Rscript", once=True)},
        ["balance8"],
    )
