"""Trial types, the previous trial and exclusions, on cases small enough to work out by eye."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from rt_helpers import DATA, analysis, experiment, fit, study

import bayes_seqcat as sc
from bayes_seqcat.congruency.trials import code_trials, needed_columns
from bayes_seqcat.data.reading import read
from bayes_seqcat.report.congruency_answer import cautions
from bayes_seqcat.theories.cells import CELLS

SOC = "121432413423"


def coded(frame, data=DATA, **options):
    spec = analysis(**options).congruency
    return code_trials(read(data, needed_columns(data, spec)[0], frame), data, spec)


def with_all_cells(**columns):
    """One person's trials, and a second person who fills every cell."""
    first = pd.DataFrame({"id": 1, "block": 1, "rt": 400.0, "correct": 1, **columns})
    first = first if "trial" in first else first.assign(trial=range(len(first)))
    second = pd.DataFrame(
        {"id": 2, "block": 1, "rt": 400.0, "correct": 1, "type": list("TTCCT"), "trial": range(5)}
    )
    return pd.concat([first, second], ignore_index=True)


def cells(trials):
    own = trials.series.participant == 0
    return " ".join(
        CELLS[c] if used else "-"
        for c, used in zip(trials.cell[own], trials.used[own], strict=True)
    )


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, "- TC CC CT TT TC"),
        ({"block": [1, 1, 1, 2, 2, 2]}, "- TC CC - TT TC"),
        ({"trial": [1, 2, 3, 5, 6, 7]}, "- TC CC - TT TC"),
        ({"type": list("TCNTTC")}, "- TC - - TT TC"),
        ({"correct": [1, 1, 0, 1, 1, 1]}, "- TC - - TT TC"),
        ({"rt": [400, 400, 20, 400, None, 150]}, "- TC - CT - TC"),
    ],
)
def test_the_previous_trial_is_coded_before_any_exclusion(columns, expected):
    frame = with_all_cells(**{"type": list("TCCTTC"), **columns})
    assert cells(coded(frame, correct="correct")) == expected


def test_each_rule_can_be_changed_and_is_counted():
    frame = with_all_cells(
        type=list("TCCTTC"), correct=[1, 1, 0, 1, 1, 1], rt=[400, 400, 400, 400, 400, 900]
    )
    trials = coded(frame, correct="correct", exclude_post_error=False, rt_limits=(200, 800))
    assert cells(trials) == "- TC - CT TT -"
    assert {rule: n for rule, n in trials.removed.items() if n} == {
        "no previous trial": 2,
        "error": 1,
        "RT outside the limits": 1,
    }
    assert (
        cells(coded(frame, correct={"column": "correct", "value": 1}, exclude_errors=False))
        == "- TC CC - TT TC"
    )


def test_keep_makes_no_neighbours_even_without_a_counter():
    frame = with_all_cells(type=list("TCCTTC")).assign(good=lambda f: f.index != 2)
    assert cells(coded(frame, sc.Data(participant="id", keep={"good": True}))) == "- TC - TT TC"


def test_practice_continues_across_restarts():
    trials = coded(experiment(participants=2, blocks=3, trials=10))
    assert_array_equal(trials.position, np.tile(np.arange(30), 2))
    assert trials.length == 30


def test_seconds_and_milliseconds_and_row_order_agree():
    frame = experiment()
    frame.loc[5, "rt"] = 150.0
    ms, seconds = (
        coded(frame),
        coded(frame.assign(rt=frame["rt"] / 1000).sample(frac=1, random_state=0)),
    )
    assert (ms.unit, seconds.unit) == ("ms", "s")
    assert_array_equal(ms.rt[ms.used], seconds.rt[seconds.used])


@given(st.integers(0, 10**6), st.sampled_from(["1243", SOC]))
def test_types_from_a_sequence_equal_a_search_of_its_text(seed, sequence):
    depth, rng = 1 + (sequence == SOC), np.random.default_rng(seed)
    locations = np.cumsum(rng.integers(1, 4, 400)) % 4 + 1
    frame = pd.DataFrame(
        {
            "id": 1,
            "block": np.arange(400) // 200,
            "trial": range(400),
            "rt": 400,
            "where": locations,
        }
    )
    trials, text = (
        coded(frame, type={"sequence": sequence}, stimulus="where"),
        "".join(map(str, locations)),
    )
    expected = [
        np.nan if t % 200 < depth else -0.5 if text[t - depth : t + 1] in 2 * sequence else 0.5
        for t in range(400)
    ]
    assert_array_equal(trials.current, expected)


def test_sequences_may_differ_by_person():
    rng = np.random.default_rng(0)
    frame = experiment(participants=2).assign(
        where=rng.integers(1, 5, 240), own=lambda f: f["id"].map({1: "1234", 2: "4-3-2-1"})
    )
    by_column = coded(frame, type={"sequence_column": "own"}, stimulus="where")
    by_table = coded(frame, type={"sequence": {"1": "1234", "2": [4, 3, 2, 1]}}, stimulus="where")
    assert_array_equal(by_column.current, by_table.current)
    step = (frame["where"].diff() % 4).to_numpy()
    assert_array_equal((by_table.current == -0.5)[121:180], step[121:180] == 3)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            {"type": lambda f: np.resize(list("TTTC"), len(f))},
            {},
            'has no "CC" trials.*needs all four cells',
        ),
        ({"rt": lambda f: np.log(f["rt"])}, {}, "exclusions left no.*\nRTs were read in s"),
        ({"trial": lambda f: 2 * f["trial"]}, {}, "never rises by 1"),
        ({"correct": 2}, {"correct": "correct"}, "neither right nor wrong"),
        ({"type": lambda f: f["type"].replace("C", "I")}, {}, '`incongruent` names "C"'),
        (
            {"where": lambda f: f.index % 4 + 1},
            {"type": {"sequence": SOC, "order": 1}, "stimulus": "where"},
            "do not determine",
        ),
        (
            {"age": lambda f: f["id"].mask(f.index == 7)},
            {"model": {"formula": "~ age"}},
            'row 7: column "age" is empty',
        ),
        (
            {"twice": lambda f: 2 * f["id"]},
            {"model": {"formula": "~ id + twice"}},
            'cannot tell "twice"',
        ),
        ({}, {"model": {"formula": "~ print(id)"}}, 'cannot hold "print'),
        (
            {"where": lambda f: f.index % 4, "repetition": 1},
            {"stimulus": "where", "model": {"formula": "~ repetition"}},
            "Rename the column",
        ),
        ({}, {"model": {"formula": "~ age"}}, 'no column "age"'),
        ({}, {"model": {"formula": "~ id +"}}, "cannot be read"),
    ],
)
def test_what_cannot_be_analysed_says_why(change, options, message):
    with pytest.raises(sc.InputError, match=message):
        study(experiment().assign(**change), **options)


def test_inverted_accuracy_and_a_jumping_counter_draw_cautions():
    frame = experiment(trials=200)
    frame = frame.assign(
        correct=np.random.default_rng(0).random(len(frame)) < 0.4,
        trial=frame["trial"] + 1000 * frame["block"],
    )
    data = sc.Data(participant="id", order="trial")
    found = " ".join(cautions(fit(frame, data=data, correct="correct"), {}))
    assert "`value = 0`" in found
    assert "spans 1,200 trials, but people have about 400 rows" in found
