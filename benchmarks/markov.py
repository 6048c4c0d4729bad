"""Four-state latent Markov models, beside NumPyro, CmdStan and a PyTensor scan.

    uv run --group peers python benchmarks/markov.py [CASE ...] [PEER ...]

All fit the same model with the same priors. The peers are given the posterior mean to start from,
so they pay nothing for a search and need no relabelling.
"""

from functools import partial
from time import perf_counter
from typing import Any

import markov_peers as peers
import numpy as np
from harness import Contender, main, measure

CASES = ["five-four", "balance8", "ragged", "covariate", "persons"]


def data(case: str) -> tuple[Any, Any]:
    """Give a case's analysis and its data."""
    from inputs import markov_data

    import bayes_seqcat as sc

    if case == "ragged":
        analysis, frame = markov_data(30, 400, 5, peers.STATES, stay=0.95)
        lengths = np.random.default_rng(0).integers(20, 401, 30)
        return analysis, frame[frame.groupby("id").cumcount() < lengths.repeat(400)]
    if case == "covariate":
        return markov_data(300, 10, 5, peers.STATES, transition="~ x")
    analysis = sc.Analysis.read("five-four" if case == "persons" else case)
    own = dict.fromkeys(["emission", "transition"] * (case == "persons"), "~ (1 | participant)")
    models = (sc.MarkovModel(states=peers.STATES, **own),)
    markov = analysis.markov.model_copy(update={"models": models})
    frame = sc.datasets.load(case) if analysis.data.dataset else sc.simulate(analysis)
    return analysis.model_copy(update={"markov": markov}), frame


def seqcat(case: str, effort: int, defaults: bool = False) -> dict[str, Any]:
    """Reading the DataFrame, building, compiling, searching, sampling and relabelling."""
    import bayes_seqcat as sc
    import bayes_seqcat.markov.study
    from bayes_seqcat.analysis.running import prepare
    from bayes_seqcat.inference.workers import single_threaded

    analysis, frame = data(case)
    lengths = {"chains": 2, "tune": peers.TUNE, "draws": peers.DRAWS[effort] // 2, "retries": 0}
    began = perf_counter()
    study = prepare(analysis, frame)
    sampled = single_threaded(study.sample)("default", sc.Sampling(**{} if defaults else lengths))
    seconds, posterior = perf_counter() - began, sampled.run.posterior

    seen, mean = study.likelihoods["default"].observations, sampled.draws.mean()[0]
    counts = np.zeros((len(seen.steps), len(seen.lengths), 2 * len(seen.columns)))
    counts[seen.step, seen.series] = np.nan_to_num(
        np.hstack([seen.responses, seen.trials - seen.responses])
    )
    start = {"initial": mean.initial, "transition": mean.transition, "p": mean.probability[:, 1::2]}
    reported, x = [posterior[name] for name in ("initial", "transition", "probability")], 0.0
    if case == "covariate":
        x = seen.design[seen.step == 1, 0]
        reported.append(posterior["coefficient"] * np.ptp(frame["x"]) / np.ptp(x))
        start["b"] = reported[-1].mean(["chain", "draw"])
    if case == "persons":
        reported.append(posterior["person_sd"])
        start |= {"sd": reported[-1].mean(["chain", "draw"]), "z": np.zeros((2, len(seen.lengths)))}
    np.savez(peers.shared_file(), counts=counts, lengths=seen.lengths, x=x, **start)
    return measure(peers.side_by_side(*(values.to_numpy() for values in reported)), seconds)


if __name__ == "__main__":
    contenders = {
        "bayes_seqcat": Contender(seqcat),
        "at its default length": Contender(partial(seqcat, defaults=True), warm=True),
        "NumPyro": Contender(peers.numpyro_forward, "numpyro"),
        "CmdStan": Contender(peers.cmdstan, "cmdstan_model", limit=60),
        "PyTensor scan": Contender(peers.pytensor_scan, "pytensor", limit=150),
    }
    main(contenders, CASES, peers.DRAWS)
