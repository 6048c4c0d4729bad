import numpy as np
import pytest
from helpers import learners, study
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bayes_seqcat as sc
from bayes_seqcat.markov.labelling import Labeller

FIVE = dict.fromkeys("abcde", "bernoulli")
R1, R2, E = "00111", "11010", "01110"


def layout_of(states, responses=FIVE, occasions=6):
    frame = learners(people=12, occasions=occasions, items="abcde").assign(x=lambda f: f.index**2)
    return study(frame, states, responses).layouts["m"]


@pytest.mark.parametrize(
    ("states", "count"),
    [
        (2, 13),
        (3, 23),
        (4, 35),
        (5, 49),
        ({"R1": {"pattern": R1}, "R2": {"pattern": R2}, "E": {"pattern": E}, "o": {}}, 23),
        ({"R1": {"like": R1}, "R2": {"like": R2}, "E": {"pattern": E}, "o": {}}, 31),
    ],
)
def test_parameter_counts_of_raijmakers_table_2(states, count):
    assert layout_of(states).size == count


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ({}, {"absorbing": True}, 12),
        ({"fixed": 0.5}, {}, 8),
        ({"start": 1}, {}, 12),
        ({"moves": {"b": 0.2}}, {}, 12),
        ({"pattern": R1}, {"pattern": R2}, 5),
        ({"pattern": R1}, {"pattern": R2, "same_error_as": "a"}, 4),
        ({"pattern": R1, "error": 0.1}, {"pattern": R2, "same_error_as": "a"}, 3),
        ({"fixed": 0.5, "start": 1}, {"pattern": E, "absorbing": True}, 2),
    ],
)
def test_each_constraint_removes_its_parameters(first, second, count):
    assert layout_of({"a": first, "b": second}).size == count


def test_one_occasion_has_no_transition_parameters():
    assert layout_of(3, occasions=1).size == 2 + 15


CONSTRAINED = {
    "g": {"fixed": {"a": 0.5, "x": {"sigma": 2.0}}, "start": 0.25, "moves": {"e": 0, "r": 0.1}},
    "r": {"pattern": {"a": 1, "b": 0}},
    "e": {"pattern": {"a": 0, "b": 0}, "same_error_as": "r", "absorbing": True},
    "o": {},
}


@given(st.integers(0, 10**6))
def test_constraints_hold_at_every_point_and_points_invert(seed):
    layout = layout_of(CONSTRAINED, {"a": "bernoulli", "b": "bernoulli", "x": "normal"})
    points = np.random.default_rng(seed).normal(0, 2, (3, layout.size))
    p = layout.parameters(points)
    assert_allclose(layout.points(p), points, atol=1e-7)
    assert_allclose(np.hstack([p.initial.sum(1, keepdims=True), p.transition.sum(2)]), 1)
    assert (p.initial[:, 0] == 0.25).all()
    assert (p.transition[:, 0, 1:3] == [0.1, 0]).all()
    assert (p.transition[:, 2] == [0, 0, 1, 0]).all()
    assert_allclose([p.probability[:, 0, 1], p.sigma[:, 0, 0]], [[0.5] * 3, [2] * 3])
    errors = p.probability[:, [1, 1, 2, 2], [0, 3, 1, 3]]
    assert_allclose(errors, errors[:, [0] * 4])
    assert (errors < 0.5).all()


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ({"s": {"like": "0011"}}, "has 4 values for the 5 items"),
        ({"s": {"pattern": "AABBB"}}, 'gives "A" for "a".*"0", "1"'),
        ({"s": {"fixed": {"f": 0.5}}}, 'names "f", which is no response'),
        ({"s": {"like": R1, "fixed": 0.5}}, "more than one of"),
        ({"s": {"absorbing": True}, "t": {"start": 0}}, 'nobody can start in or move to "t"'),
        ({"s": {"fixed": 1.0}}, 'participant "1" a probability of zero'),
    ],
)
def test_impossible_specifications_name_their_cause(states, message):
    with pytest.raises(sc.InputError, match=message):
        layout_of(states)


def test_extends_must_name_a_special_case():
    tied = sc.MarkovModel(name="tied", states={"a": {"pattern": "111"}, "b": {"pattern": "000"}})
    one_way = sc.MarkovModel(
        name="one way", states={"a": {}, "b": {"absorbing": True}}, extends="tied"
    )
    with pytest.raises(sc.InputError, match="not a special case"):
        study(learners(), models=[tied, one_way])


def test_only_states_with_the_same_constraints_are_exchangeable():
    states = {
        "a": {"like": R1},
        "b": {"like": R2},
        "c": {"absorbing": True},
        "d": {"pattern": E},
        "e": {},
    }
    exchangeable = Labeller(layout_of(states)).exchangeable
    assert [list(np.flatnonzero(row)) for row in exchangeable] == [
        [0, 1, 4],
        [0, 1, 4],
        [2],
        [3],
        [0, 1, 4],
    ]


def test_shuffled_draws_of_unordered_categorical_states_are_aligned():
    frame = learners().assign(key=lambda f: np.resize(list("xyz"), len(f)))
    layout, rng = study(frame, 3, {"key": "categorical"}).layouts["m"], np.random.default_rng(0)
    draws = layout.prior(rng, 200)
    draws.probability[:] = [rng.dirichlet(row) for row in 5 + 60 * np.eye(3)] + rng.normal(
        0, 0.01, (200, 3, 3)
    )
    shuffled = draws.permuted(rng.permuted(np.tile(np.arange(3), (200, 1)), axis=1))
    restored = shuffled.permuted(Labeller(layout).consistent(shuffled, shuffled[[0]]))
    for found, original in zip(restored.arrays(), draws.arrays(), strict=True):
        assert_allclose(found, original)
