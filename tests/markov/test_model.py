"""The compiled model against SciPy's densities, enumeration and finite differences."""

import numpy as np
import pytest
from helpers import enumerate_paths, finite_differences, learners, study
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import bayes_seqcat as sc
from bayes_seqcat.inference.density import compile_density
from bayes_seqcat.markov.emissions import TINY, _logs
from bayes_seqcat.markov.model import build

FAMILIES = {
    "a": "bernoulli",
    "hits": {"family": "binomial", "trials": "n"},
    "key": "categorical",
    "size": "normal",
    "rt": "lognormal",
}
CONSTRAINED = {
    "guess": {"fixed": {"a": 0.5, "size": {"mu": 0.0}}, "start": 0.4, "moves": {"done": 0}},
    "rule": {"pattern": {"a": 1, "key": "y"}},
    "done": {"like": {"a": 1, "rt": 300}, "absorbing": True},
}


@pytest.fixture(scope="module")
def mixed():
    rng, frame = np.random.default_rng(0), learners(people=3, occasions=4)[:-1]
    n = rng.integers(0, 5, len(frame))
    frame = frame.assign(
        n=n,
        hits=rng.binomial(n, 0.5),
        key=list("xyzxyzxyzxy"),
        size=rng.normal(size=len(frame)),
        rt=rng.lognormal(6, 0.3, len(frame)),
    )
    for column, row in [("a", 0), ("key", 5), ("size", 2), ("rt", 9)]:
        frame[column] = frame[column].mask(frame.index == row)
    return frame


def compiled(frame, states, responses):
    prepared = study(frame, states, responses)
    layout = prepared.layouts["m"]
    model = build(layout, prepared.observations)
    return layout, model, compile_density(model, layout.sizes)


@pytest.mark.parametrize("states", [1, 2, CONSTRAINED])
def test_every_family_together_equals_enumeration(mixed, states):
    layout, _, density = compiled(mixed, states, FAMILIES)
    point = np.random.default_rng(1).normal(0, 0.5, layout.size)
    p, expected = layout.parameters(point[None])[0], 0.0
    for _, rows in mixed.groupby("id"):
        y = {name: rows[name].to_numpy()[:, None] for name in rows}
        key = [
            np.log(p.probability[:, 4 + "xyz".index(k)]) if isinstance(k, str) else 0 * p.initial
            for k in rows["key"]
        ]
        terms = [
            stats.bernoulli.logpmf(y["a"], p.probability[:, 1]),
            stats.binom.logpmf(y["hits"], y["n"], p.probability[:, 3]),
            key,
            stats.norm.logpdf(y["size"], p.mu[:, 0], p.sigma[:, 0]),
            stats.lognorm.logpdf(y["rt"], p.sigma[:, 1], scale=np.exp(p.mu[:, 1])),
        ]
        expected += logsumexp(
            enumerate_paths(p.initial, np.array([p.transition] * 4), np.nansum(terms, axis=0))[1]
        )
    assert_allclose(density.weighted(prior=0.0)(point)[0], expected)

    posterior = density.weighted()
    assert_allclose(
        posterior(point)[1], finite_differences(lambda x: posterior(x)[0], point), atol=1e-5
    )


def test_the_compiled_density_is_the_pymc_models_own(mixed):
    layout, model, density = compiled(mixed, CONSTRAINED, FAMILIES)
    point = np.random.default_rng(2).normal(size=layout.size)
    values = dict(
        zip(["share_logodds__", "deviate"], np.split(point, layout.sizes[:1]), strict=True)
    )
    assert_allclose(density.weighted()(point)[0], model.compile_logp(mode="FAST_COMPILE")(values))


def test_one_compiled_function_serves_every_model(mixed):
    cases = [
        (mixed, CONSTRAINED, FAMILIES),
        (learners(), 1, None),
        (learners(), 5, None),
        (mixed, 2, {"rt": "normal"}),
    ]
    assert len({compiled(*case)[2].function for case in cases}) == 1


def test_the_prior_is_the_dirichlet_that_the_report_states():
    layout = study(learners(), 3, priors=sc.Priors(stay=5, move=2)).layouts["m"]
    rows = layout.prior(np.random.default_rng(0), 20_000).transition[:, 1]
    for column, concentration in zip(rows.T, [2, 5, 2], strict=True):
        assert stats.kstest(column, stats.beta(concentration, 9 - concentration).cdf).pvalue > 0.001


def test_pymc_can_simulate_from_the_model(mixed):
    import pymc as pm

    fixed = {"only": {"fixed": {"a": 0.25, "rt": {"mu": 6.0, "sigma": 0.1}}}}
    model = compiled(mixed, fixed, {"a": "bernoulli", "rt": "lognormal"})[1]
    y = pm.draw(model["responses"], 300, random_seed=1, mode="FAST_COMPILE")
    assert_allclose([y[..., 0].mean(), np.log(y[..., 1]).mean()], [0.25, 6.0], atol=0.03)


def test_the_vectorised_log_equals_numpys():
    p = np.concatenate(
        [[0, 1, 0.5, np.sqrt(0.5), 1 - 1e-16], 10 ** np.random.default_rng(0).uniform(-12, 0, 5000)]
    )
    assert_allclose(_logs(p[None, None])[0, 0], np.log(p + TINY), rtol=2e-15, atol=1e-18)
