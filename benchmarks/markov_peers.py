"""The models of ``markov.py``, written for NumPyro, a PyTensor scan and CmdStan.

``counts`` (occasion, person, 2 * item) has successes and then failures, and zeros past the end of a
series. ``b`` are a covariate's effects on the moves; ``sd`` and ``z`` make each person's readiness
to switch and tendency to answer "A".
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from harness import measure

STATES, TUNE, LONGEST_UNROLLED = 4, 300, 12
DRAWS = [1000, 1250, 1500, 2000, 2500, 3000, 4000, 6000, 8000]
CONCENTRATION, MOVING = 1 + 3 * np.eye(STATES), 1 - np.eye(STATES)
EACH_MOVE = np.eye(STATES**2)[MOVING.ravel() > 0]


def shared_file() -> Path:
    """Give the place where the product leaves the data and a start for the peers."""
    return Path(os.environ["NUMBA_CACHE_DIR"]).parents[1] / "given.npz"


def given() -> tuple[dict[str, Any], Any, Any, Any]:
    """Give the start, the counts, the lengths and the covariate."""
    start = dict(np.load(shared_file()))
    return start, start.pop("counts"), start.pop("lengths"), start.pop("x")


def side_by_side(*arrays: Any) -> np.ndarray:
    """Join variables of shape (chain, draw, ...) along one last axis."""
    return np.concatenate([np.reshape(a, (*a.shape[:2], -1)) for a in arrays], axis=-1)


def summary(samples: Any, start: dict[str, Any], began: float) -> dict[str, Any]:
    """Stop the clock, and summarise the population's parameters."""
    draws = side_by_side(*(np.asarray(samples[name], float) for name in start if name != "z"))
    return measure(draws, perf_counter() - began)


def tables(xp: Any, values: dict[str, Any], counts: Any, x: Any) -> tuple[Any, Any]:
    """Give the transitions and the log emissions, in JAX or PyTensor."""
    transition, p = values["transition"], values["p"]
    if "b" in values:
        transition *= xp.exp(x[:, None, None] * (values["b"] @ EACH_MOVE).reshape(MOVING.shape))
    if "z" in values:
        effects = (values["sd"][:, None] * values["z"])[..., None, None]
        transition *= xp.exp(effects[0] * MOVING)
        logits = xp.log(p) - xp.log1p(-p) + effects[1]
        log_q = -xp.logaddexp(0.0, logits)
        logs = xp.concatenate([logits + log_q, log_q], axis=-1)
        log_emission = (counts[:, :, None] * logs).sum(axis=-1)
    else:
        log_emission = xp.dot(counts, xp.concatenate([xp.log(p), xp.log1p(-p)], axis=1).T)
    return transition / transition.sum(axis=-1, keepdims=True), log_emission


def step(emission: Any, predicted: Any, transition: Any) -> tuple[Any, Any]:
    """Move the scaled forward pass on by one occasion, for all people at once."""
    joint = predicted * emission
    scale = joint.sum(axis=-1, keepdims=True)
    if transition.ndim == 2:
        return (joint / scale) @ transition, scale
    return ((joint / scale)[..., None] * transition).sum(axis=1), scale


def numpyro_forward(_case: str, effort: int) -> dict[str, Any]:
    """Single precision, one chain per core, and a pass that is unrolled unless it is long."""
    import numpyro

    numpyro.set_host_device_count(cores := os.cpu_count() or 2)
    import jax
    import jax.numpy as jnp
    import numpyro.distributions as dist
    from numpyro.infer import MCMC, NUTS, init_to_value

    start, counts, _, x = given()

    def model(counts: Any) -> None:
        priors = {
            "initial": lambda _: dist.Dirichlet(jnp.ones(STATES)),
            "transition": lambda _: dist.Dirichlet(CONCENTRATION),
            "p": dist.Beta(1.0, 1.0).expand,
            "b": dist.Normal(0, 2.5).expand,
            "sd": dist.HalfNormal(1.0).expand,
            "z": dist.Normal().expand,
        }
        values = {k: numpyro.sample(k, priors[k](v.shape).to_event()) for k, v in start.items()}
        transition, log_emission = tables(jnp, values, counts, x)
        peak = jax.lax.stop_gradient(log_emission.max(axis=-1, keepdims=True))
        emissions, total = jnp.exp(log_emission - peak), peak.sum()
        predicted = jnp.broadcast_to(values["initial"], emissions.shape[1:])
        if len(counts) > LONGEST_UNROLLED:
            scales = jax.lax.scan(lambda p, e: step(e, p, transition), predicted, emissions)[1]
            total += jnp.log(scales).sum()
        else:
            for emission in emissions:
                predicted, scale = step(emission, predicted, transition)
                total += jnp.log(scale).sum()
        numpyro.factor("responses", total)

    began, nuts = perf_counter(), NUTS(model, init_strategy=init_to_value(values=start))
    each = DRAWS[effort] // cores
    mcmc = MCMC(nuts, num_warmup=TUNE, num_samples=each, num_chains=cores, progress_bar=False)
    mcmc.run(jax.random.key(1), jnp.asarray(counts))
    return summary(mcmc.get_samples(group_by_chain=True), start, began)


def pytensor_scan(_case: str, effort: int) -> dict[str, Any]:
    """The same pass as a scan over occasions, sampled by nutpie."""
    import nutpie
    import pymc as pm
    import pytensor
    import pytensor.tensor as pt

    start, counts, _, x = given()
    began = perf_counter()
    with pm.Model() as model:
        priors = {
            "initial": (pm.Dirichlet, np.ones(STATES)),
            "transition": (pm.Dirichlet, CONCENTRATION),
            "p": (pm.Beta, 1, 1),
            "b": (pm.Normal, 0, 2.5),
            "sd": (pm.HalfNormal, 1),
            "z": (pm.Normal,),
        }
        values = {k: priors[k][0](k, *priors[k][1:], shape=v.shape) for k, v in start.items()}
        transition, log_emission = tables(pt, values, counts, x)
        first = pt.broadcast_to(values["initial"], (counts.shape[1], STATES))
        _, scales = pytensor.scan(
            step, [pt.exp(log_emission)], [first, None], [transition], return_updates=False
        )
        pm.Potential("responses", pt.log(scales).sum())
    compiled = nutpie.compile_pymc_model(model, initial_points=start, jitter_rvs=set())
    trace = nutpie.sample(
        compiled, chains=2, tune=TUNE, draws=DRAWS[effort] // 2, seed=1, progress_bar=False
    )
    return summary(trace["posterior"], start, began)


def cmdstan(_case: str, effort: int) -> dict[str, Any]:
    """Stan's ``hmm_marginal``, with one process per chain. Its cache is the compiled program."""
    import pandas as pd

    (start, counts, lengths, x), folder = given(), Path(os.environ["NUMBA_CACHE_DIR"]).parent
    data = {
        **dict(zip("TNC", counts.shape, strict=True)),
        **{"K": STATES, "B": len(start.get("b", ())), "P": len(start.get("sd", ()))},
        **{"counts": counts.transpose(1, 2, 0), "lengths": lengths, "x": x + 0 * lengths},
    }
    began = perf_counter()
    if not (program := folder / "hmm_marginal").exists():
        source = shutil.copy(Path(__file__).with_name("hmm_marginal.stan"), folder)
        subprocess.run(["cmdstan_model", source], check=True, capture_output=True)
    for name, content in [("data", data), ("start", start)]:
        (folder / f"{name}.json").write_text(json.dumps(content, default=np.ndarray.tolist))
    options = (
        f"sample num_warmup={TUNE} num_samples={DRAWS[effort] // 2} data file=data.json"
        " init=start.json random seed=1"
    )
    quiet: dict[str, Any] = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    chains = [
        subprocess.Popen(
            [program, *f"{options} id={k} output file={k}.csv".split()], cwd=folder, **quiet
        )
        for k in (1, 2)
    ]
    if any([chain.wait() for chain in chains]):  # noqa: C419 - every chain is waited for
        raise RuntimeError("CmdStan failed.")
    files, samples = [pd.read_csv(folder / f"{k}.csv", comment="#") for k in (1, 2)], {}
    for name, value in start.items():
        columns = [".".join([name, *(str(i + 1) for i in at)]) for at in np.ndindex(value.shape)]
        samples[name] = [file[columns] for file in files]
    return summary(samples, start, began)
