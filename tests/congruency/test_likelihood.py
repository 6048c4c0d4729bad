"""The fast likelihoods against plain per-trial PyMC models, quadrature and finite differences."""

import numpy as np
import pymc as pm
import pytest
from helpers import finite_differences
from numpy.testing import assert_allclose
from rt_helpers import PLAIN, experiment, study
from scipy import integrate, stats
from scipy.special import log_ndtr, logsumexp

from bayes_seqcat.congruency import model, trialwise
from bayes_seqcat.congruency.coordinates import settle
from bayes_seqcat.congruency.integration import Marginal

FAMILIES = ["lognormal", "normal", "shifted-lognormal", "ex-gaussian", "logistic"]


class Case:
    """A model on small data, at a point near its mode."""

    def __init__(self, family, trials=40, **options):
        frame = experiment(participants=3, trials=trials, error_rate=(0.1, 0.3))
        errors = family == "logistic"
        found = study(
            frame, {"family": "normal" if errors else family, **options}, correct="correct"
        )
        prepared = found.prepared["error rates" if errors else "default"]
        self.population, trials = prepared.population, prepared.trials
        self.persons, self.mode = settle(self.population, prepared.persons)
        self.rng = np.random.default_rng(0)
        self.point = self.mode + 0.05 * self.rng.normal(size=len(self.mode))
        [self.mean], [self.factor], _ = self.population.split(self.point[None])
        self.x, self.person = (
            self.population.design.observed(trials).T,
            trials.series.participant[trials.used],
        )
        self.y = (1 - trials.correct if errors else trials.rt)[trials.used]
        self.codes = np.column_stack(
            [trials.current, trials.previous, trials.current * trials.previous]
        )[trials.used]

    def plain(self, parameters):
        """Each person's log-likelihood in a per-trial PyMC model, from (parameter, person)."""
        family, own = self.population.family, parameters.T[self.person]
        extras = np.exp(own[:, : self.population.extras].T)
        location = family.centre + family.unit * (self.x * own[:, self.population.extras :]).sum(
            axis=1
        )
        y = self.y - extras[1] if family.name == "shifted-lognormal" else self.y
        if family.name == "logistic":
            trial = pm.Bernoulli.dist(logit_p=location)
        elif family.name == "ex-gaussian":
            tau = family.unit * extras[1] * np.prod(extras[2:].T ** self.codes, axis=1)
            trial = pm.ExGaussian.dist(location - tau, family.unit * extras[0], nu=tau)
        else:
            trial = (pm.Normal if family.name == "normal" else pm.LogNormal).dist(
                location, family.unit * extras[0]
            )
        return np.bincount(self.person, pm.logp(trial, y).eval(mode="FAST_COMPILE"))

    def given_extras(self, i, log_sigma, shift=0.0):
        """One person's trials as a multivariate normal, with the coefficients integrated out."""
        family, extras = self.population.family, self.population.extras
        x, y = self.x[self.person == i], self.y[self.person == i] - shift
        loadings = family.unit * x[:, : len(self.factor) - extras] @ self.factor[extras:, extras:]
        covariance = loadings @ loadings.T + (family.unit * np.exp(log_sigma)) ** 2 * np.eye(len(y))
        centre = family.centre + family.unit * x @ self.mean[extras:]
        if family.name == "normal":
            return stats.multivariate_normal.logpdf(y, centre, covariance)
        return stats.multivariate_normal.logpdf(np.log(y), centre, covariance) - np.log(y).sum()

    def over_sigma(self, i, shift=0.0):
        z = np.linspace(-7, 7, 57)
        terms = [self.given_extras(i, self.mean[0] + self.factor[0, 0] * u, shift) for u in z]
        return logsumexp(terms + stats.norm.logpdf(z)) + np.log(z[1] - z[0])


@pytest.fixture(scope="module", params=FAMILIES)
def case(request):
    return Case(request.param)


def test_without_person_differences_every_family_equals_a_per_trial_pymc_model(case):
    nearly_zero, latent = 1e-7 * np.eye(len(case.factor)), np.zeros((case.persons.latent, 3))
    persons, mean = case.persons, case.mean.copy()
    if case.population.family.name == "shifted-lognormal":  # put each person's guess on the shift
        guess, mean[1] = persons.own[3].copy(), np.log(100)
        guess[1] = -np.log(np.exp(guess[0]) / 100 - 1)
        persons = type(persons)(
            persons.op, 1, (*persons.own[:3], guess), persons.common, persons.constant
        )
    assert_allclose(
        persons.evaluate(mean, nearly_zero, latent)[0],
        case.plain(np.tile(mean[:, None], 3)),
        atol=1e-5,
    )


def test_gradient_equals_finite_differences(case):
    density = model.density(case.population, case.persons)
    point = np.concatenate([case.point, case.rng.normal(size=density.size - len(case.point))])
    function = density.weighted()
    assert_allclose(
        function(point)[1],
        finite_differences(lambda x: function(x)[0], point),
        atol=2e-5,
        rtol=1e-5,
    )


@pytest.mark.parametrize("family", ["lognormal", "normal"])
@pytest.mark.parametrize("trials", [6, 20, 50])
def test_integrated_effects_and_sd_equal_a_multivariate_normal(family, trials):
    case = Case(family, trials, **(PLAIN if trials < 10 else {}))
    found = case.persons.evaluate(case.mean, case.factor, np.empty((0, 3)))[0]
    assert_allclose(found, [case.over_sigma(i) for i in range(3)], atol=1e-3)


def test_the_integrated_shift_equals_numerical_integration():
    case = Case("shifted-lognormal", 12, **PLAIN)
    found, prior = (
        Marginal(case.population, case.persons, case.mode, 1)(case.point[None])[0],
        stats.lognorm(abs(case.factor[1, 1]), scale=np.exp(case.mean[1])),
    )
    for i in range(3):
        top = min(case.y[case.person == i].min(), prior.isf(1e-9))
        area = integrate.fixed_quad(
            lambda shifts, i=i: (
                prior.pdf(shifts) * np.exp([case.over_sigma(i, s) - found[i] for s in shifts])
            ),
            prior.ppf(1e-9),
            top,
            n=40,
        )[0]
        assert area == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("family", ["ex-gaussian", "logistic"])
def test_whitened_people_equal_the_per_trial_hierarchical_model(family):
    case = Case(family)
    varies = np.flatnonzero(case.population.sd_prior)
    latent = case.rng.normal(size=(case.persons.latent, 3))
    value, drawn = case.persons.evaluate(case.mean, case.factor, latent)
    parameters = np.vstack([drawn, np.tile(case.mean[len(drawn) :, None], 3)])
    covariance = (case.factor @ case.factor.T)[np.ix_(varies, varies)]
    prior = stats.multivariate_normal.logpdf(drawn[varies].T, case.mean[varies], covariance)
    # The people's parameters are linear in the latent values, so unit steps give the Jacobian.
    steps = [
        case.persons.evaluate(case.mean, case.factor, latent + np.eye(len(latent))[:, [k]])[1]
        - drawn
        for k in varies
    ]
    log_jacobian = np.linalg.slogdet(np.array(steps)[:, varies].T)[1]
    expected = case.plain(parameters) + prior + log_jacobian
    assert_allclose(value + stats.norm.logpdf(latent[varies]).sum(axis=0), expected, atol=1e-5)


def test_importance_sampling_equals_integration_over_the_prior():
    case = Case("logistic")
    draws = case.mean + case.rng.normal(size=(200_000, 4)) @ case.factor.T
    expected = []
    for i in range(3):
        x, y = case.x[case.person == i], case.y[case.person == i]
        expected.append(
            logsumexp(y @ x @ draws.T - np.logaddexp(0, x @ draws.T).sum(axis=0))
            - np.log(len(draws))
        )
    assert_allclose(
        Marginal(case.population, case.persons, case.mode, 1)(case.point[None])[0],
        expected,
        atol=0.02,
    )


@pytest.mark.parametrize("tau", [1e-6, 1e-3, 0.0499, 0.0501, 1.0, 50.0])
def test_the_ex_gaussian_is_finite_and_continuous_in_far_tails(tau):
    y, spans = np.linspace(-60, 60, 2401), np.array([np.arange(2401), *[np.arange(1, 2402)] * 4])
    parameters = np.zeros((6, 2401))
    parameters[1] = np.log(tau)
    value, gradient = trialwise.exact(
        parameters, spans, np.ones((1, 2401)), y[None].copy(), trialwise.tail_table()
    )
    log_tau, e = np.log(tau) + 0 * y, y + tau
    # For a tiny tau the textbook formula cancels, and the normal limit is the better reference.
    expected = (
        stats.norm.logpdf(y)
        if tau < 1e-4
        else -log_tau + 0.5 / tau**2 - e / tau + log_ndtr(e - 1 / tau)
    )
    assert_allclose(value, expected, atol=1e-7, rtol=1e-7)
    assert np.isfinite(gradient).all()


def test_correlations_have_an_lkj_prior():
    population = study(experiment()).prepared["default"].population
    factors = population.split(population.prior(np.random.default_rng(0), 5000))[1][:, 1:5, 1:5]
    covariance = factors @ factors.transpose(0, 2, 1)
    sd = np.sqrt(np.einsum("dii->di", covariance))
    for i, j in [(1, 0), (3, 0), (3, 2)]:  # under LKJ(2) in four dimensions, each is a Beta(3, 3)
        assert (
            stats.kstest(
                covariance[:, i, j] / sd[:, i] / sd[:, j], stats.beta(3, 3, -1, 2).cdf
            ).pvalue
            > 0.001
        )
