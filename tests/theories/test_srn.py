"""Sequences and the network, against a plain transcription and an independent implementation."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayes_seqcat as sc
from bayes_seqcat.theories import srn
from bayes_seqcat.theories.cells import pooled
from bayes_seqcat.theories.sequences import generate


def appendix(stimuli, w_hi, b_h, w_context, w_oh, b_o, rate):
    """Equations A.1 to A.10, with the context as further input units."""
    w_hi, locations = np.hstack([w_hi, w_context]), len(b_o)
    context, scores = np.zeros(len(b_h)), [np.nan]
    for cue, target in pairwise(stimuli):
        a_i = np.concatenate([np.eye(locations)[cue], context])
        a_h = 1 / (1 + np.exp(-(b_h + w_hi @ a_i)))
        a_o = 1 / (1 + np.exp(-(b_o + w_oh @ a_h)))
        scores.append(1 - a_o[target] / a_o.sum())
        t_o = np.where(np.arange(locations) == target, 0.9, 0.1)
        d_o = (t_o - a_o) * (1 - a_o) * a_o
        d_h = (d_o @ w_oh) * (1 - a_h) * a_h
        w_oh, w_hi = w_oh + rate * np.outer(d_o, a_h), w_hi + rate * np.outer(d_h, a_i)
        b_o, b_h, context = b_o + rate * d_o, b_h + rate * d_h, a_h
    return np.array(scores)


@given(
    st.sampled_from([1, 7, 31, 32, 33, 150]),
    st.integers(2, 7),
    st.floats(0, 0.6),
    st.integers(0, 99),
)
def test_the_kernel_follows_the_appendix(hidden, locations, rate, seed):
    """Training is chaotic, so paths are compared until rounding could have grown."""
    rng = np.random.default_rng(seed)
    stimuli, single = rng.integers(locations, size=50), srn.initial_weights(hidden, locations, rng)
    inputs, context, outputs = double = [w.astype(float) for w in single]
    expected = appendix(
        stimuli, inputs[:-1].T, inputs[-1], context.T, outputs[:, :-1], outputs[:, -1], rate
    )
    network = sc.Network(learning_rate=rate, hidden=hidden)
    np.testing.assert_allclose(srn.train(network, stimuli, double), expected, atol=1e-9)
    np.testing.assert_allclose(srn.train(network, stimuli, single)[:20], expected[:20], atol=1e-4)


def test_a_break_clears_the_context_and_has_no_score():
    weights = srn.initial_weights(20, 3, np.random.default_rng(0))
    scores = srn.train(
        sc.Network(learning_rate=0, hidden=20), np.array([0, 1, 2, -1, 0, 1, 2]), weights
    )
    np.testing.assert_array_equal(scores[:3], scores[4:])
    assert list(np.isnan(scores)) == [True, False, False, True, True, False, False]


def test_a_seed_gives_the_same_result_on_any_number_of_threads(monkeypatch):
    runs = []
    for threads, seed in [(1, 1), (5, 1), (5, 2)]:
        monkeypatch.setattr(srn, "cpu_count", lambda threads=threads: threads)
        runs.append(sc.srn_experiment("shanks2003", 9, sc.Network(hidden=30), seed).scores[:, 1:])
    assert (runs[0] == runs[1]).all()
    assert (runs[0] != runs[2]).all()


def test_a_thousand_networks_agree_with_an_independent_implementation():
    """Its values come from 1,500 and from 1,000 networks, and are rounded to three decimals."""
    found = sc.srn_experiment("jimenez2009", 1000).summary
    course = sc.srn_experiment("shanks2003", 1000).course
    for table, theirs, networks in [
        (found, [0.270, 0.186, 0.096, 0.020], 1500),
        (course, [-0.006, -0.014, -0.005, 0.024, 0.055], 1000),
    ]:
        error = table["se"] * np.sqrt(1 + 1000 / networks)
        assert ((table["mean"] - theirs).abs() < 3 * error + 0.0005).all()
    assert found.loc["congruency", "se"] * np.sqrt(10) == pytest.approx(0.014, abs=0.003)


def test_the_built_in_design_makes_its_own_transitions_at_its_own_rates():
    design = sc.SequenceDesign.model_validate("jimenez2009")
    stimuli, types = generate(design, 300, np.random.default_rng(0))
    text = "".join(str(location + 1) for location in stimuli[0])
    for t in range(2, len(text)):
        assert text[t - 2 : t + 1] in 2 * ["121432413423", "323412431421"][int(types[0, t])]
    regular = 1 - np.nanmean(types.reshape(300, 12, 120), axis=(0, 2))
    np.testing.assert_allclose(regular, [0.9] * 9 + [0.2, 0.2, 0.9], atol=0.01)


def test_without_a_control_sequence_any_other_location_follows():
    design = sc.SequenceDesign(training="a b c d e f", probability=[0.6], trials=4000)
    stimuli, types = generate(design, 5, np.random.default_rng(0))
    steps = np.diff(stimuli) % 6
    assert ((steps != 1) == types[:, 1:]).all()
    np.testing.assert_allclose(
        np.bincount(steps.ravel()) / steps.size, [0, 0.6, 0.1, 0.1, 0.1, 0.1], atol=0.015
    )


def test_the_pooled_error_is_the_paired_one_when_cells_are_balanced():
    scores, level = np.random.default_rng(0).normal(size=(30, 8)), np.tile([0, 1], (30, 4))
    own = scores[:, 1::2].mean(axis=1) - scores[:, ::2].mean(axis=1)
    assert pooled(scores, level, (-1, 1)) == pytest.approx((own.mean(), own.std(ddof=1) / 30**0.5))
