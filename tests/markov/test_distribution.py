"""The public distribution, used as in anyone's own PyMC model."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from helpers import enumerate_paths, finite_differences
from numpy.testing import assert_allclose
from pymc.logprob.utils import ParameterValueError
from scipy import stats
from scipy.special import logsumexp, softmax

from bayes_seqcat import LatentMarkov

PYTHON = {"mode": "FAST_COMPILE"}
INITIAL, TRANSITION = np.array([0.7, 0.3]), np.array([[0.8, 0.2], [0.4, 0.6]])


def test_any_pymc_emissions_with_missing_values_equal_enumeration():
    y = np.array([[1, 0.3], [np.nan, 2.0], [4, np.nan], [0, 0.5], [7, 3.0]])
    with pm.Model() as model:
        emission = [pm.Poisson.dist([1.0, 5.0]), pm.Gamma.dist([1.0, 3.0], 1.0)]
        LatentMarkov("y", INITIAL, TRANSITION, emission, lengths=[3, 2], observed=y)
    densities = [stats.poisson.logpmf(y[:, :1], [1, 5]), stats.gamma.logpdf(y[:, 1:], [1, 3])]
    log_emission = np.nansum(densities, axis=0)
    expected = [
        logsumexp(enumerate_paths(INITIAL, np.array([TRANSITION] * 3), rows)[1])
        for rows in (log_emission[:3], log_emission[3:])
    ]
    assert model.free_RVs == []
    assert_allclose(model.compile_logp(sum=False, **PYTHON)({})[0], expected, rtol=1e-6)


def test_everything_may_vary_by_person_and_occasion():
    rng = np.random.default_rng(0)
    y, x, age = rng.normal(size=6), rng.normal(size=6), np.array([-1.0, 1.0])
    with pm.Model() as model:
        b = pm.Flat("b", shape=3)
        initial = pt.special.softmax(b[0] * age[:, None] * [0, 1], axis=-1)
        transition = pt.special.softmax(b[1] * x[:, None, None] * np.eye(2), axis=-1)
        emission = pm.Normal.dist(b[2] * x[:, None] + np.array([-1.0, 1.0]), 1.0)
        LatentMarkov("y", initial, transition, emission, lengths=[2, 4], observed=y)

    def enumerated(b):
        initial = softmax(b[0] * age[:, None] * [0, 1], axis=-1)
        transition = softmax(b[1] * x[:, None, None] * np.eye(2), axis=-1)
        log_emission = stats.norm.logpdf(y[:, None], b[2] * x[:, None] + [-1, 1])
        parts = [
            enumerate_paths(initial[i], transition[r], log_emission[r])
            for i, r in enumerate([slice(2), slice(2, 6)])
        ]
        return sum(logsumexp(log_joint) for _, log_joint in parts)

    point = np.array([0.5, -0.8, 0.3])
    assert_allclose(model.compile_logp(**PYTHON)({"b": point}), enumerated(point))
    assert_allclose(
        model.compile_dlogp(**PYTHON)({"b": point}),
        finite_differences(enumerated, point),
        rtol=1e-6,
    )


def test_random_draws_follow_the_chain():
    marker = pm.Normal.dist([0.0, 100.0], 1.0)
    y = pm.draw(
        LatentMarkov.dist(INITIAL, TRANSITION, marker, lengths=[2, 3] * 3000),
        random_seed=1,
        **PYTHON,
    )
    states = (y > 50).astype(int).reshape(-1, 5)
    assert states[:, [0, 2]].mean() == pytest.approx(0.3, abs=0.02)
    before, after = states[:, [0, 2, 3]].ravel(), states[:, [1, 3, 4]].ravel()
    assert_allclose([after[before == k].mean() for k in (0, 1)], TRANSITION[:, 1], atol=0.025)
    assert abs(np.corrcoef(states[:, 1], states[:, 2])[0, 1]) < 0.06  # a new series starts afresh


@pytest.mark.parametrize(
    ("initial", "transition"),
    [
        ([0.5, 0.6], TRANSITION),
        (INITIAL, np.eye(3)),
        ([INITIAL] * 3, TRANSITION),
        (INITIAL, [TRANSITION] * 2),
    ],
)
def test_wrong_parameters_are_refused_before_a_kernel_runs(initial, transition):
    chain = LatentMarkov.dist(
        np.array(initial), np.array(transition), pm.Normal.dist([0, 1]), lengths=[3]
    )
    with pytest.raises(ParameterValueError):
        pm.logp(chain, np.zeros(3)).eval(**PYTHON)


def test_lengths_must_match_the_rows():
    with pm.Model(), pytest.raises(ValueError, match="add up to 3, but there are 2 rows"):
        LatentMarkov("y", INITIAL, TRANSITION, pm.Normal.dist([0, 1]), lengths=[3], observed=[0, 1])


@pytest.mark.slow
def test_it_samples_predicts_and_cross_validates_in_plain_pymc():
    import arviz as az

    y = pm.draw(
        LatentMarkov.dist(INITIAL, TRANSITION, pm.Poisson.dist([1.0, 9.0]), [10] * 40),
        random_seed=2,
    )
    with pm.Model():
        rate = pm.LogNormal("rate", [0.0, 2.0], 0.5)
        LatentMarkov("y", INITIAL, TRANSITION, pm.Poisson.dist(rate), lengths=[10] * 40, observed=y)
        tree = pm.sample(chains=2, random_seed=1, progressbar=False)
        pm.compute_log_likelihood(tree, progressbar=False)
        predicted = pm.sample_posterior_predictive(tree, random_seed=1, progressbar=False)
    rate = tree["posterior"]["rate"]
    assert (abs(rate.mean(["chain", "draw"]) - [1, 9]) < 3.5 * rate.std(["chain", "draw"])).all()
    assert az.loo(tree).n_data_points == 40
    assert predicted["posterior_predictive"]["y"].shape == (2, 1000, 400)
