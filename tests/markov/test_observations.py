"""Tables that mean the same give the same arrays, and those that mean nothing are refused."""

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, learners, study
from numpy.testing import assert_array_equal

import bayes_seqcat as sc


def seen(frame, **options):
    return study(frame, **options).observations


def assert_same(a, b):
    assert_array_equal(a.responses, b.responses)
    assert_array_equal(a.lengths, b.lengths)


@pytest.mark.parametrize(
    "codes",
    [
        (1, 2),
        (False, True),
        ("FALSE", "TRUE"),
        ("A", "B"),
        ("0.0", "1.0"),
        ("incorrect", "correct"),
    ],
)
def test_response_codings_agree_and_the_modelled_level_is_recorded(codes):
    frame = learners()
    recoded = seen(frame.assign(a=frame["a"].map(dict(enumerate(codes)))))
    assert_same(recoded, seen(frame))
    assert recoded.columns[0].levels[1] == str(codes[1]).removesuffix(".0")


@pytest.mark.parametrize("label", ["{}", "block {}", "2024-01-{:02}"])
def test_row_order_and_text_labels_of_time_do_not_matter(label):
    frame = learners(occasions=12)
    shuffled = frame.assign(t=frame["t"].map(label.format)).sort_values(["t", "id"])
    assert_same(seen(shuffled), seen(frame))


def test_words_for_time_need_their_order():
    frame = learners(occasions=2)
    worded = frame.assign(t=frame["t"].map({1: "pre", 2: "post"}))
    with pytest.raises(sc.InputError, match=r"order in time is not clear.\n.*levels\.t"):
        seen(worded)
    data = sc.Data(participant="id", order="t", levels={"t": ["pre", "post"]})
    assert_same(seen(worded, data=data), seen(frame))


@pytest.mark.parametrize("row", [0, 2])
def test_an_absent_row_on_a_shared_grid_is_a_missing_occasion(row):
    frame = learners().assign(t=lambda f: 2 ** f["t"])
    blanked = frame.assign(**{c: frame[c].mask(frame.index == row) for c in "abc"})
    dropped = seen(frame.drop(index=row))
    assert_same(dropped, seen(blanked))
    assert (dropped.added, dropped.steps) == (1, ["2", "4", "8", "16", "32", "64"])
    assert seen(frame.drop(index=row), gaps="consecutive").lengths[0] == 5


def test_time_stamps_are_not_a_grid():
    frame = learners()
    assert_same(seen(frame.assign(t=frame["t"] + frame["id"] / 1000)), seen(frame))


@pytest.mark.parametrize("counter_restarts", [True, False])
def test_sessions_restart_the_chain(counter_restarts):
    frame = learners().assign(session=lambda f: np.where(f["t"] > 4, "evening", "morning"))
    if counter_restarts:
        frame["t"] = (frame["t"] - 1) % 4
    sessions = seen(frame, data=sc.Data(participant="id", order="t", restart="session"))
    assert list(sessions.lengths[:4]) == [4, 2, 4, 2]
    assert list(sessions.owner[:4]) == [0, 0, 1, 1]
    assert_array_equal(sessions.responses, frame[list("abc")])


def test_one_row_per_trial_equals_one_row_per_occasion():
    frame = learners(items="abcd")
    long = frame.melt(["id", "t"], list("abcd"), "item", "y").sample(frac=1, random_state=0)
    options = {"responses": {"y": "bernoulli"}, "item": "item", "items": list("abc")}
    assert_same(seen(long, **options), seen(frame))
    assert seen(long, **options).rows_used == 3 * len(frame)


def test_two_rows_for_one_time_are_both_named():
    frame = learners()
    with pytest.raises(sc.InputError, match='row 7 and row 240 are both for id = "2", t = "2"'):
        seen(pd.concat([frame, frame[7:8]]))


def test_identifiers_keep_their_leading_zeros():
    frame = learners(people=2).assign(id=lambda f: f["id"].map({1: "007", 2: "7"}))
    assert seen(frame, data=DATA).participants == ["007", "7"]


@pytest.mark.parametrize(
    ("response", "value", "message"),
    [
        ("bernoulli", 2, 'holds "2", but a bernoulli response has two values'),
        ({"family": "bernoulli", "levels": [0, 1]}, "x", 'holds "x", which is none of "0", "1"'),
        ({"family": "binomial", "trials": 1}, 3, "more than its trials"),
        ({"family": "binomial", "trials": 5}, 0.5, "a count is a whole number"),
        ({"family": "binomial", "trials": 5}, -1, "a count is a whole number"),
        ("normal", "n/a.", 'holds "n/a.", which is not a number.\nAdd it to `missing`'),
        ("normal", "inf", "which is not a number"),
        ("lognormal", 0, "above zero"),
    ],
)
def test_values_outside_a_family_name_their_row(response, value, message):
    frame = learners().astype({"a": object})
    frame["a"] += response == "lognormal"
    frame.loc[11, "a"] = value
    with pytest.raises(sc.InputError, match=f'^row 11: column "a" .*{message}'):
        seen(frame, responses={"a": response})


def test_a_measurement_is_refused_as_a_category():
    with pytest.raises(sc.InputError, match="240 different values"):
        seen(learners().assign(x=np.arange(240)), responses={"x": "categorical"})


def test_sessions_whose_clocks_restart_are_not_interleaved():
    frame = learners(occasions=12).assign(session=lambda f: 1 + (f["t"] > 6))
    frame["t"] = (frame["t"] - 1) % 6 + np.random.default_rng(0).random(len(frame))
    data = sc.Data(participant="id", order="t", restart="session")
    for rows in (frame, frame.sample(frac=1, random_state=0)):
        assert_array_equal(seen(rows, data=data).responses, frame[list("abc")])


def test_other_peoples_schedules_and_slips_add_no_occasions():
    frame = learners()
    two_days = frame.assign(t=7 * frame["t"] + frame["id"] % 2)
    one_slip = frame.assign(t=frame["t"] + 0.5 * (frame.index == 2))
    for table in (two_days, one_slip):
        assert_same(seen(table), seen(frame))


def test_marks_for_missing_spare_declared_levels_and_other_columns():
    frame = learners().assign(
        a=lambda f: f["a"].map({0: "none", 1: "some"}), rt=lambda f: f.index % 5
    )
    responses = {
        "a": {"family": "bernoulli", "levels": ["none", "some"]},
        "b": "bernoulli",
        "rt": "normal",
    }
    for missing in ({"rt": [0]}, [4]):
        data = sc.Data(participant="id", order="t", missing=missing)
        assert list(
            np.isnan(seen(frame, responses=responses, data=data).responses).sum(axis=0)
        ) == [0, 0, 48]
    with pytest.raises(ValueError, match="say which column"):
        sc.Data(missing=[0])
