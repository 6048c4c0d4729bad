"""NUTS on a compiled density, rerun with stricter settings until it converges."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import nutpie
import xarray as xr
from arviz_stats.base import array_stats
from nutpie.compiled_pyfunc import from_pyfunc

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.density import Density
from bayes_seqcat.inference.records import MAX_RHAT, MIN_ESS, Diagnostics
from bayes_seqcat.inference.spec import MOST_DRAWS, Sampling
from bayes_seqcat.inference.summaries import flatten

type Progress = Callable[[str, float | None], None]

STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "n_steps": "n_steps",
    "depth": "tree_depth",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
}


def silent(_stage: str, _done: float | None) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Draws:
    """One run of NUTS: unconstrained ``points`` (chain, draw, parameter), and what they mean."""

    points: Floats
    posterior: xr.Dataset
    statistics: xr.Dataset
    diagnostics: Diagnostics


def sample(
    density: Density,
    start: Floats,
    interpret: Callable[[Floats], xr.Dataset],
    sampling: Sampling,
    progress: Progress = silent,
) -> Draws:
    """Sample from around ``start``, and judge convergence on ``interpret(points)``."""
    seeds = np.random.SeedSequence(sampling.seed).generate_state(sampling.retries + 1)
    settings = sampling
    for runs, seed in enumerate(seeds, 1):
        stage = "sampling" if runs == 1 else f"sampling again ({runs - 1} of {sampling.retries})"
        points, statistics = _nuts(density, start, settings, int(seed), stage, progress)
        posterior = interpret(points)
        diagnostics = _diagnose(posterior, statistics, settings, runs)
        if diagnostics.converged:
            break
        settings = _stricter(settings, diagnostics, sampling)
    return Draws(points, posterior, statistics, diagnostics)


def _stricter(last: Sampling, found: Diagnostics, first: Sampling) -> Sampling:
    """Take smaller steps after divergences, and more draws after poor mixing."""
    update: dict[str, Any] = {"tune": min(2 * last.tune, 4 * first.tune)}
    if found.divergences:
        update["target_accept"] = 1 - (1 - last.target_accept) / 4
    if (found.max_rhat or 0) > MAX_RHAT or (found.min_ess_bulk or MIN_ESS) < MIN_ESS:
        update["draws"] = min(2 * last.draws, MOST_DRAWS // last.chains)
    return last.model_copy(update=update)


def _nuts(
    density: Density, start: Floats, settings: Sampling, seed: int, stage: str, progress: Progress
) -> tuple[Floats, xr.Dataset]:
    if not density.size:
        shape = (settings.chains, settings.draws)
        return np.empty((*shape, 0)), xr.Dataset(
            {"diverging": (("chain", "draw"), np.zeros(shape, bool))}
        )

    def make_logp() -> Callable[[Floats], Any]:
        # Python would otherwise build and free a thread state for every call from nutpie's
        # threads, which costs as much as a small gradient. Holding one reference keeps it alive.
        ctypes.pythonapi.PyGILState_Ensure()
        return density.weighted()

    def report(chains: list[Any]) -> None:
        progress(stage, sum(c.finished_draws for c in chains) / sum(c.total_draws for c in chains))

    spread = density.spread(start)
    model = from_pyfunc(
        density.size,
        make_logp,
        lambda *_: lambda x: {"point": x},
        [np.dtype("float64")],
        [(density.size,)],
        ["point"],
        make_initial_point_fn=lambda s: np.random.default_rng(s).normal(start, spread),
    )
    sampler: Any = nutpie.sample(
        model,
        chains=settings.chains,
        tune=settings.tune,
        draws=settings.draws,
        target_accept=settings.target_accept,
        seed=seed,
        cores=min(settings.chains, density.useful_threads(start)),
        save_warmup=False,
        progress_bar=False,
        progress_callback=None if progress is silent else report,
        blocking=False,  # a blocking call would return half a trace on Ctrl-C
    )
    try:
        trace = sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    statistics = trace["sample_stats"].to_dataset()[list(STATISTICS)].rename(STATISTICS)
    return density.points(trace["posterior"]["point"].to_numpy()), statistics.drop_attrs()


def _diagnose(
    posterior: xr.Dataset, statistics: xr.Dataset, settings: Sampling, runs: int
) -> Diagnostics:
    names, values = flatten(
        posterior.assign(statistics.data_vars).drop_vars(set(statistics) - {"lp"})
    )
    varies = np.ptp(values, axis=(0, 1)) > 1e-12 * np.abs(values).max(axis=(0, 1))
    rhat = ess = worst = None
    if varies.any():
        rhats = np.nan_to_num(array_stats.rhat(values[..., varies], 0, 1), nan=99.0, posinf=99.0)
        rhat, worst = rhats.max(), str(np.array(names)[varies][rhats.argmax()])
        ess = np.nan_to_num(array_stats.ess(values[..., varies], 0, 1)).min()
    return Diagnostics(
        max_rhat=rhat,
        min_ess_bulk=ess,
        divergences=int(statistics["diverging"].sum()),
        worst=worst,
        runs=runs,
        **settings.model_dump(include={"chains", "tune", "draws", "target_accept"}),
    )
