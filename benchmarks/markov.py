"""A four-state latent Markov model, beside NumPyro, CmdStan and a PyTensor scan.

    uv run --group peers python benchmarks/markov.py [CASE ...] [PEER ...]

All fit the same model with the same priors. The peers are given the mode to start from, so they
pay nothing for a search and need no relabelling. Each gets the shortest run of ``LENGTHS``
that meets the criteria. The second row is the longer run that bayes_seqcat makes by default.
"""

import json
import os
import shutil
import subprocess
from functools import cache, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from harness import main, measure

STATES = 4
CONCENTRATION = 1 + 3 * np.eye(STATES)
# Tuning and total draws at each effort.
LENGTHS = [(300, 1000), (300, 1500), (300, 2000), (500, 4000), (1000, 8000)]


@cache
def shared_file(case: str) -> Path:
    """Where the product leaves the counts and the mode for the peers."""
    return Path(os.environ["NUMBA_CACHE_DIR"]).parents[1] / f"seqcat-benchmark-{case}.npz"


def side_by_side(*arrays: Any) -> np.ndarray:
    """Join variables of shape (chain, draw, ...) along one last axis."""
    return np.concatenate([np.reshape(a, (*a.shape[:2], -1)) for a in arrays], axis=-1)


def seqcat(case: str, effort: int, defaults: bool = False, **formulas: str) -> dict[str, Any]:
    """Reading the DataFrame, building, compiling, searching, sampling and relabelling."""
    import bayes_seqcat as sc
    import bayes_seqcat.markov.study
    from bayes_seqcat.analysis.running import prepare

    analysis = sc.Analysis.read(case)
    frame = sc.datasets.load(case) if analysis.data.dataset else sc.simulate(analysis)
    markov = analysis.markov.model_copy(
        update={"models": (sc.MarkovModel(states=STATES, **formulas),)}
    )
    analysis = analysis.model_copy(update={"markov": markov})
    began = perf_counter()
    study = prepare(analysis, frame)
    prepared = perf_counter() - began
    tune, total = LENGTHS[effort]
    lengths = {} if defaults else {"chains": 2, "tune": tune, "draws": total // 2, "retries": 0}
    fit = study.fit("default", sc.Sampling(refits=0, **lengths))

    seen, mean = fit.observations, fit.draws.mean()[0]
    hits = np.nan_to_num(seen.responses)
    misses = np.nan_to_num(seen.trials - seen.responses)
    counts = np.hstack([hits, misses]).reshape(len(seen.lengths), len(seen.steps), -1)
    start = {"initial": mean.initial, "transition": mean.transition, "p": mean.probability[:, 1::2]}
    np.savez(shared_file(case), counts=counts.transpose(1, 0, 2), **start)
    draws = side_by_side(
        *(
            fit.posterior[n].values
            for n in ["initial", "transition", "probability", "person_sd"]
            if n in fit.posterior
        )
    )
    return measure(draws, prepared + fit.seconds)


def numpyro_unrolled(case: str, effort: int, persons: bool = False) -> dict[str, Any]:
    """An unrolled scaled forward pass, in JAX's single precision, with one chain per core."""
    import numpyro

    cores = os.cpu_count() or 2
    numpyro.set_host_device_count(cores)
    import jax
    import jax.numpy as jnp
    import numpyro.distributions as dist
    from numpyro.infer import MCMC, NUTS, init_to_value

    start = dict(np.load(shared_file(case)))
    counts = start.pop("counts")

    def model(counts: Any) -> None:
        initial = numpyro.sample("initial", dist.Dirichlet(jnp.ones(STATES)))
        transition = numpyro.sample("transition", dist.Dirichlet(CONCENTRATION).to_event(1))
        p = numpyro.sample("p", dist.Beta(1.0, 1.0).expand(start["p"].shape).to_event(2))
        if persons:
            sd = numpyro.sample("sd", dist.HalfNormal(jnp.ones(2)).to_event(1))
            z = numpyro.sample("z", dist.Normal().expand([2, counts.shape[1]]).to_event(2))
            ready, tendency = (sd[:, None] * z)[..., None, None]
            transition = transition * jnp.exp(ready * (1 - jnp.eye(STATES)))
            transition /= transition.sum(axis=-1, keepdims=True)
            logits = jnp.log(p) - jnp.log1p(-p) + tendency
            log_q = -jax.nn.softplus(logits)
            log_emission = (
                counts[:, :, None] * jnp.concatenate([logits + log_q, log_q], axis=-1)
            ).sum(axis=-1)
        else:
            log_emission = counts @ jnp.hstack([jnp.log(p), jnp.log1p(-p)]).T
        peak = jax.lax.stop_gradient(log_emission.max(axis=-1, keepdims=True))
        emission, predicted, total = jnp.exp(log_emission - peak), initial, peak.sum()
        for step in emission:
            joint = predicted * step
            scale = joint.sum(axis=-1, keepdims=True)
            filtered, total = joint / scale, total + jnp.log(scale).sum()
            predicted = (
                (filtered[..., None] * transition).sum(axis=1) if persons else filtered @ transition
            )
        numpyro.factor("responses", total)

    tune, total = LENGTHS[effort]
    began = perf_counter()
    nuts = NUTS(model, init_strategy=init_to_value(values=start))
    mcmc = MCMC(
        nuts, num_warmup=tune, num_samples=total // cores, num_chains=cores, progress_bar=False
    )
    mcmc.run(jax.random.key(1), jnp.asarray(counts))
    samples = mcmc.get_samples(group_by_chain=True)
    draws = side_by_side(
        *(np.asarray(samples[name], float) for name in [*start, *["sd"] * persons])
    )
    return measure(draws, perf_counter() - began)


def pytensor_scan(case: str, effort: int) -> dict[str, Any]:
    """The same pass as a scan over occasions, all people at once, sampled by nutpie."""
    import nutpie
    import pymc as pm
    import pytensor
    import pytensor.tensor as pt

    start = dict(np.load(shared_file(case)))
    counts = start.pop("counts")

    def step(emission: Any, predicted: Any, transition: Any) -> tuple[Any, Any]:
        joint = predicted * emission
        scale = joint.sum(axis=-1, keepdims=True)
        return (joint / scale) @ transition, pt.log(scale).sum()

    tune, total = LENGTHS[effort]
    began = perf_counter()
    with pm.Model() as model:
        initial = pm.Dirichlet("initial", np.ones(STATES))
        transition = pm.Dirichlet("transition", CONCENTRATION)
        p = pm.Beta("p", 1, 1, shape=start["p"].shape)
        log_emission = pt.dot(counts, pt.concatenate([pt.log(p), pt.log1p(-p)], axis=1).T)
        first = pt.broadcast_to(initial, (counts.shape[1], STATES))
        _, terms = pytensor.scan(
            step, [pt.exp(log_emission)], [first, None], [transition], return_updates=False
        )
        pm.Potential("responses", terms.sum())
    compiled = nutpie.compile_pymc_model(model, initial_points=start, jitter_rvs=set())
    trace = nutpie.sample(
        compiled, chains=2, tune=tune, draws=total // 2, seed=1, progress_bar=False
    )
    draws = side_by_side(*(trace["posterior"][name].values for name in start))
    return measure(draws, perf_counter() - began)


def cmdstan(case: str, effort: int) -> dict[str, Any]:
    """Stan's ``hmm_marginal``, with one process per chain. Its cache is the compiled program."""
    import pandas as pd

    start, folder = dict(np.load(shared_file(case))), Path(os.environ["NUMBA_CACHE_DIR"]).parent
    counts, (tune, total) = start.pop("counts"), LENGTHS[effort]
    data = {**dict(zip("TNC", counts.shape, strict=True)), "K": STATES}
    began = perf_counter()
    if not (program := folder / "hmm_marginal").exists():
        source = shutil.copy(Path(__file__).with_name("hmm_marginal.stan"), folder)
        subprocess.run(["cmdstan_model", source], check=True, capture_output=True)
    (folder / "data.json").write_text(
        json.dumps({**data, "counts": counts.transpose(1, 2, 0).tolist()})
    )
    (folder / "start.json").write_text(json.dumps({k: v.tolist() for k, v in start.items()}))
    options = (
        f"sample num_warmup={tune} num_samples={total // 2} data file=data.json init=start.json"
    )
    chains = [
        subprocess.Popen(
            [program, *f"{options} id={k} random seed=1 output file={k}.csv".split()],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for k in (1, 2)
    ]
    if any([chain.wait() for chain in chains]):  # noqa: C419 - every chain is waited for
        raise RuntimeError("CmdStan failed.")
    tables = [pd.read_csv(folder / f"{k}.csv", comment="#") for k in (1, 2)]
    columns = [
        ".".join([n, *(str(i + 1) for i in at)])
        for n, v in start.items()
        for at in np.ndindex(v.shape)
    ]
    return measure(np.array([table[columns] for table in tables]), perf_counter() - began)


if __name__ == "__main__":
    contenders = {
        "bayes_seqcat": (seqcat, "bayes_seqcat"),
        "bayes_seqcat, defaults": (partial(seqcat, defaults=True), "bayes_seqcat"),
        "NumPyro": (numpyro_unrolled, "numpyro"),
        "CmdStan": (cmdstan, "cmdstan_model"),
        "scan": (pytensor_scan, "pytensor"),
    }
    main(contenders, ["five-four", "balance8"])
