"""The kernels against full enumeration and finite differences."""

from dataclasses import dataclass

import numpy as np
import pytest
from helpers import enumerate_paths, finite_differences, marginals
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import chisquare, norm

from bayes_seqcat.markov import kernel, logspace, paths
from bayes_seqcat.markov.packing import Packing


@dataclass
class Case:
    """Tables with one entry, or one per series and row."""

    initial: np.ndarray
    transition: np.ndarray
    log_emission: np.ndarray  # (state, row)
    lengths: np.ndarray

    def __post_init__(self):
        self.lengths = np.asarray(self.lengths)
        rows = np.arange(self.lengths.sum())
        self.initial_at = np.arange(len(self.lengths)) % len(self.initial)
        self.transition_at = rows % len(self.transition)
        packing = Packing.of(self.lengths)
        self.indices = packing.indices(self.initial_at, self.transition_at, rows)
        self.unpack = np.argsort(packing.rows)
        self.tables = [
            np.ascontiguousarray(x, float)
            for x in (self.initial, self.transition, self.log_emission)
        ]
        self.rows = np.split(rows, np.cumsum(self.lengths)[:-1])

    def forward(self):
        return kernel.forward(*self.tables, *self.indices)

    def by_row(self, columns):
        return columns[self.unpack, : len(self.log_emission)].T

    def backward(self, weights=None):
        weights = np.ones(len(self.lengths)) if weights is None else weights
        return kernel.backward(*self.tables, *self.indices, *self.forward()[1:], weights)

    def enumerated(self, series, upto=None, without=None):
        rows = self.rows[series][:upto]
        log_emission = self.log_emission.T[rows] * (np.arange(len(rows)) != without)[:, None]
        return enumerate_paths(
            self.initial[self.initial_at[series]],
            self.transition[self.transition_at[rows]],
            log_emission,
        )


def random_case(seed, states, lengths, varying, scale=1.0, zeros=False):
    rng, rows = np.random.default_rng(seed), sum(lengths)
    initial = rng.dirichlet(np.full(states, 3), len(lengths) if varying else 1)
    transition = rng.dirichlet(np.full(states, 3), (rows if varying else 1, states))
    if zeros:
        transition = np.triu(transition) / np.triu(transition).sum(axis=-1, keepdims=True)
    return Case(initial, transition, scale * rng.normal(size=(states, rows)), lengths)


shapes = (
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 3, 4, 5, 9]),
    st.lists(st.integers(1, 4), min_size=1, max_size=4),
    st.booleans(),
)
any_case = st.builds(random_case, *shapes, st.sampled_from([1.0, 30.0, 3000.0]), st.booleans())


@given(any_case)
def test_likelihood_filtering_and_smoothing_equal_enumeration(case):
    log_likelihood, filtered, _, in_logs = case.forward()
    filtered = case.by_row(np.exp(filtered) if in_logs[0] else filtered)
    smoothed, states = case.by_row(case.backward()[3]), len(filtered)
    for series, rows in enumerate(case.rows):
        every, log_joint = case.enumerated(series)
        assert_allclose(log_likelihood[series], logsumexp(log_joint), rtol=1e-10)
        assert_allclose(smoothed[:, rows], marginals(every, log_joint, states), atol=1e-9)
        for t, row in enumerate(rows):
            expected = marginals(*case.enumerated(series, upto=t + 1), states)[:, -1]
            assert_allclose(filtered[:, row], expected, atol=1e-9)


@given(any_case)
def test_viterbi_and_held_out_occasions_equal_enumeration(case):
    best = logspace.viterbi(*case.tables, *case.indices[:4])[case.unpack]
    predicted = logspace.log_forward(*case.tables, *case.indices)[2]
    held_out = logspace.held_out(*case.tables[1:], *case.indices[1:4], predicted)[case.unpack]
    for series, rows in enumerate(case.rows):
        every, log_joint = case.enumerated(series)
        assert list(best[rows]) == list(every[log_joint.argmax()])
        others = [logsumexp(case.enumerated(series, without=t)[1]) for t in range(len(rows))]
        assert_allclose(held_out[rows], logsumexp(log_joint) - others, atol=1e-8)


@given(st.builds(random_case, *shapes, st.sampled_from([1.0, 1000.0]), st.booleans()))
def test_gradient_equals_finite_differences(case):
    weights = np.linspace(-1, 2, len(case.lengths))
    for i, gradient in enumerate(case.backward(weights)[:3]):
        table = case.tables[i]

        def total(change, i=i, table=table):
            # Probabilities change in proportion, so that a zero stays a zero.
            changed = table + change if i == 2 else table * np.exp(change)
            return (
                weights
                @ kernel.forward(*case.tables[:i], changed, *case.tables[i + 1 :], *case.indices)[0]
            )

        expected = finite_differences(total, np.zeros(table.shape), 1e-5)
        assert_allclose(gradient if i == 2 else gradient * table, expected, atol=1e-6)


@pytest.mark.parametrize("in_logs", [False, True])
def test_sampled_paths_follow_their_enumerated_posterior(in_logs):
    case, rng = random_case(1, 2, [4], varying=True), np.random.default_rng(0)
    passed = case.forward()[1:]
    if in_logs:
        passed = (*logspace.log_forward(*case.tables, *case.indices)[1:], np.ones(1))
    transition_at, steps = case.indices[1], case.indices[3]
    drawn = [
        paths.sample_path(case.tables[1], transition_at, steps, *passed, u)
        for u in rng.random((20000, 4))
    ]
    log_joint = case.enumerated(0)[1]
    expected = 20000 * np.exp(log_joint - logsumexp(log_joint))
    assert (
        chisquare(np.bincount(np.dot(drawn, [8, 4, 2, 1]), minlength=16), expected).pvalue > 0.001
    )


STICKY = np.array([[[0.9, 0.1], [0.2, 0.8]]])
ABSORBING = np.array([[[0.9, 0.1], [0.0, 1.0]]])
EVEN = np.array([[0.5, 0.5]])


def test_ten_thousand_occasions_equal_a_closed_form():
    # When both rows of the transition matrix are equal, occasions are an independent mixture.
    log_emission = 5 * np.random.default_rng(0).normal(size=(2, 10_000))
    case = Case(EVEN, np.full((1, 2, 2), 0.5), log_emission, [10_000])
    assert_allclose(case.forward()[0], (logsumexp(log_emission, axis=0) - np.log(2)).sum())
    assert_allclose(case.backward()[2], np.exp(log_emission - logsumexp(log_emission, axis=0)))


def test_six_narrow_normal_responses_stay_finite():
    y = np.random.default_rng(0).normal(0, 0.05, (100, 6))
    log_emission = np.array([norm.logpdf(y, mean, 0.05).sum(axis=1) for mean in (0, 1)])
    case = Case(EVEN, STICKY, log_emission, [100])
    assert_allclose(case.forward()[0], log_emission[0].sum() + np.log(0.5) + 99 * np.log(0.9))
    assert all(np.isfinite(gradient).all() for gradient in case.backward())


@pytest.mark.parametrize("transition", [STICKY, ABSORBING])
@pytest.mark.parametrize(
    "y", [[0, 0, 100, 100], [0, -100, 100, 200], [100, 100, 0, 100], [100, 0, 0, 0]]
)
def test_states_and_values_a_hundred_sds_apart(transition, y):
    case = Case(EVEN, transition, norm.logpdf(np.array(y), [[0], [100]]), [4])
    every, log_joint = case.enumerated(0)
    assert_allclose(case.forward()[0], logsumexp(log_joint))
    assert all(np.isfinite(gradient).all() for gradient in case.backward())
    assert_allclose(
        case.by_row(case.backward()[3]), marginals(every, log_joint, 2), rtol=1e-9, atol=0
    )
    assert set(case.backward()[3].round(9).ravel()) == {0, 1}


def test_a_state_that_slowly_underflows_can_still_win():
    # 400 occasions favour the absorbing state, and the next 2,000 favour the other.
    log_emission = np.log(np.repeat([[0.05, 0.95], [0.95, 0.05]], [400, 2000], axis=1))
    case = Case(np.array([[1.0, 0.0]]), ABSORBING, log_emission, [2400])
    before, after = np.cumsum(log_emission[0]), log_emission[1].sum() - np.cumsum(log_emission[1])
    moves = np.arange(2400) * np.log(0.9) + np.log(0.1) * (np.arange(2400) < 2399)
    assert_allclose(case.forward()[0], logsumexp(before + after + moves))


def test_ragged_series_equal_their_separate_values_and_gradients():
    together = random_case(2, 3, [1, 200, 5], varying=False)
    apart = [
        Case(together.initial, together.transition, together.log_emission[:, rows], [len(rows)])
        for rows in together.rows
    ]
    assert_allclose(together.forward()[0], [case.forward()[0][0] for case in apart])
    for i in (0, 1):
        assert_allclose(together.backward()[i], sum(case.backward()[i] for case in apart))
    assert_allclose(together.backward()[2], np.hstack([case.backward()[2] for case in apart]))
