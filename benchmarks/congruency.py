"""Hierarchical RT models of 157,000 real trials, beside bambi, NumPyro and lme4.

    uv run --group peers python benchmarks/congruency.py [CASE ...] [PEER ...]

The trials are the two sequence groups of ``barth2019-exp3``. Every model has current by previous,
with uncorrelated person effects on all four terms, one residual SD, and the same priors. The
shifted lognormal and the ex-Gaussian also have a shift or a tau for each person. lme4 needs
``Rscript`` on the path, with the package installed.
"""

import json
import os
import subprocess
from tempfile import NamedTemporaryFile
from time import perf_counter
from typing import Any

import numpy as np
from harness import Contender, estimate, main, measure

TERMS = ["Intercept", "current", "previous", "current:previous"]
# Tuning and draws per chain of NumPyro. Its run is short, so compare it by ESS per second.
NUMPYRO_LENGTH = int(os.getenv("NUMPYRO_LENGTH", "200"))
NUMPYRO_LIMIT, BAMBI_LIMIT = (float(os.getenv("LIMIT", limit)) for limit in (400, 130))


def analysis(family: str) -> tuple[Any, Any]:
    """Give the analysis and its data."""
    import bayes_seqcat as sc

    base = sc.Analysis.read("barth2019-exp3")
    model = sc.CongruencyModel(
        family=family, time="none", practice=False, persons="uncorrelated", residual="shared"
    )
    spec = base.congruency.model_copy(
        update={"models": (model,), "stimulus": (), "accounts": False, "srn": None}
    )
    return sc.Analysis(data=base.data, congruency=spec), sc.datasets.load("barth2019-exp3")


def coded(family: str) -> tuple[Any, Any]:
    """Give the trials, coded and standardised for a peer, and the model's priors."""
    import pandas as pd

    from bayes_seqcat.analysis.running import prepare

    prepared = prepare(*analysis(family)).prepared["default"]
    trials, scale = prepared.trials, prepared.population.family
    columns = {
        "person": trials.series.participant,
        "current": trials.current,
        "previous": trials.previous,
        "rt": trials.rt,
    }
    frame = pd.DataFrame(columns)[trials.used]
    frame["y"] = (
        (np.log(frame["rt"]) if scale.logged else frame["rt"]) - scale.centre
    ) / scale.unit
    return frame, prepared.population


def seqcat(family: str, _effort: int) -> dict[str, Any]:
    """Coding the trials, building, compiling and sampling, with default settings."""
    import bayes_seqcat as sc
    import bayes_seqcat.congruency.study
    from bayes_seqcat.analysis.running import prepare

    specification, frame = analysis(family)
    began = perf_counter()
    study = prepare(specification, frame)
    reading = perf_counter() - began - study.prepared["default"].seconds
    fit = study.fit("default", sc.Sampling(refits=0))
    sds = fit.posterior["person_sd"][..., -4:] / fit.record.family.unit
    draws = np.concatenate([fit.tree["posterior"]["standard_mean"][..., -4:], sds], axis=-1)
    return measure(draws, reading + fit.seconds)


def bambi_nutpie(family: str, _effort: int) -> dict[str, Any] | None:
    """Four chains of 1,000 + 1,000, its default. It runs the lognormal only."""
    if family != "lognormal":
        return None
    import bambi as bmb
    import nutpie  # noqa: F401 - loaded before the clock starts

    frame, population = coded(family)
    began, priors = perf_counter(), {"sigma": bmb.Prior("LogNormal", mu=0, sigma=1)}
    for term, column in zip(TERMS, population.design.about.values(), strict=True):
        priors[term] = bmb.Prior("Normal", mu=0, sigma=column.prior)
        spread = bmb.Prior("HalfNormal", sigma=column.person)
        priors[f"{term.replace('Intercept', '1')}|person"] = bmb.Prior("Normal", mu=0, sigma=spread)
    formula = "y ~ current * previous + (current * previous | person)"
    model = bmb.Model(formula, frame, priors=priors, center_predictors=False)
    posterior = model.fit(
        inference_method="nutpie", chains=4, tune=1000, draws=1000, random_seed=1, progressbar=False
    )["posterior"]
    names = [*TERMS, *(f"{term.replace('Intercept', '1')}|person_sigma" for term in TERMS)]
    return measure(np.stack([posterior[name] for name in names], axis=-1), perf_counter() - began)


def numpyro_trials(family: str, _effort: int) -> dict[str, Any] | None:
    """Trial by trial, padded by person and cell so that nothing is gathered; one chain per core.

    Well-measured person parameters are centred and the rest are not. A shift is a share of the
    person's fastest RT, with the Jacobian that keeps its prior.
    """
    if family == "lognormal":
        return None
    import numpyro

    numpyro.set_host_device_count(cores := os.cpu_count() or 2)
    numpyro.enable_x64()
    import jax
    import jax.numpy as jnp
    import numpyro.distributions as dist
    from numpyro.infer import MCMC, NUTS, init_to_value

    frame, population = coded(family)
    scale, (centres, widths), spreads = (
        population.family,
        population.mean_prior,
        population.sd_prior,
    )
    fastest, blocks = frame.groupby("person")["rt"].min().to_numpy(), []
    for (previous, current), cell in frame.groupby(["previous", "current"]):
        wide = cell.assign(k=cell.groupby("person").cumcount()).pivot(
            index="person", columns="k", values="rt"
        )
        x = np.array([1, current, previous, current * previous])
        blocks.append((x, wide.fillna(2000).to_numpy(), wide.notna().to_numpy()))

    def model() -> None:
        mean = numpyro.sample("mean", dist.Normal(centres, widths).to_event(1))
        sd = numpyro.sample("sd", dist.HalfNormal(spreads[spreads > 0]).to_event(1))
        with numpyro.plate("person", len(fastest)):
            base = numpyro.sample("base", dist.Normal(mean[-4], sd[1]))
            z = numpyro.sample("z", dist.Normal().expand([3]).to_event(1))
            extra = numpyro.sample("extra", dist.ImproperUniform(dist.constraints.real, (), ()))
        own, sigma = jnp.column_stack([base, mean[-3:] + sd[2:] * z]), jnp.exp(mean[0])
        log_extra = (
            extra if family == "ex-gaussian" else np.log(fastest) + jax.nn.log_sigmoid(extra)
        )
        total = dist.Normal(mean[1], sd[0]).log_prob(log_extra).sum()
        total += 0.0 if family == "ex-gaussian" else jax.nn.log_sigmoid(-extra).sum()
        for x, rt, present in blocks:
            if family == "ex-gaussian":
                tau = jnp.exp(log_extra + mean[2:5] @ x[1:])[:, None]
                e, k = (
                    ((rt - scale.centre) / scale.unit - (own @ x)[:, None] + tau) / sigma,
                    sigma / tau,
                )
                # This is faster than log_ndtr, and exact as far out as a trial can lie.
                tail = jnp.log(jax.lax.erfc(jnp.minimum(k - e, 35.0) / np.sqrt(2)))
                terms = k * (k / 2 - e) - jnp.log(tau) + tail
            else:
                log_rt = jnp.log(rt - jnp.exp(log_extra)[:, None])
                terms = (
                    dist.Normal((own @ x)[:, None], sigma).log_prob(
                        (log_rt - scale.centre) / scale.unit
                    )
                    - log_rt
                )
            total += (terms * present).sum()
        numpyro.factor("trials", total)

    start = {
        "mean": centres,
        "sd": spreads[spreads > 0] / 3,
        "base": np.zeros(len(fastest)),
        "z": np.zeros((len(fastest), 3)),
        "extra": np.zeros(len(fastest)),
    }
    began = perf_counter()
    # Shallow trees spare it most of the cost of the first, badly scaled, iterations.
    nuts = NUTS(model, init_strategy=init_to_value(values=start), max_tree_depth=(6, 10))
    mcmc = MCMC(
        nuts,
        num_warmup=NUMPYRO_LENGTH,
        num_samples=NUMPYRO_LENGTH,
        num_chains=cores,
        progress_bar=False,
    )
    mcmc.run(jax.random.key(1))
    samples = mcmc.get_samples(group_by_chain=True)
    draws = np.concatenate(
        [np.asarray(samples[name])[..., -4:] for name in ("mean", "sd")], axis=-1
    )
    return measure(draws, perf_counter() - began)


def lme4(family: str, _effort: int) -> dict[str, Any] | None:
    """The maximum-likelihood point estimate of the lognormal model."""
    if family != "lognormal":
        return None
    with NamedTemporaryFile(suffix=".csv") as file:
        coded(family)[0].to_csv(file.name)
        script = f"""suppressMessages(library(lme4)); d <- read.csv("{file.name}")
            f <- y ~ current * previous + (current * previous || person)
            s <- system.time(m <- lmer(f, d, REML = FALSE))
            cat(s[["elapsed"]], fixef(m), as.data.frame(VarCorr(m))$sdcor[1:4], sep = ",")"""
        seconds, *estimates = json.loads(
            f"[{subprocess.check_output(['Rscript', '-e', script], text=True)}]"
        )
    return estimate(seconds, estimates)


if __name__ == "__main__":
    contenders = {
        "bayes_seqcat": Contender(seqcat),
        "lme4": Contender(lme4, "Rscript"),
        "NumPyro": Contender(numpyro_trials, "numpyro", limit=NUMPYRO_LIMIT, once=True),
        "bambi": Contender(bambi_nutpie, "bambi", limit=BAMBI_LIMIT, once=True),
    }
    main(contenders, ["lognormal", "shifted-lognormal", "ex-gaussian"])
