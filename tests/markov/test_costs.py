"""Costs and benefits, on simulated training with and without planted effects."""

import numpy as np
import pandas as pd
import pytest
from helpers import analysis, first_screen, fit, learners
from scipy import stats

import bayes_seqcat as sc
from bayes_seqcat.inference.mixed import mixed
from bayes_seqcat.markov import costs
from bayes_seqcat.report.costs import cautions

STATES = {"rule": {"pattern": "00000"}, "exemplar": {"pattern": "11111"}}
FIVE = dict.fromkeys("abcde", "bernoulli")
COLUMNS = {"block": "block", "rt": "rt", "correct": "correct", "item": "item"}
TRAINING = sc.Training(**COLUMNS, exceptions={"rule": ["i0", "i1"]})


@pytest.fixture(scope="module")
def transfer():
    return learners(people=100, items="abcde", accuracy=(0.05, 0.95)).assign(t=lambda f: 4 * f["t"])


@pytest.fixture(scope="module")
def fitted(transfer):
    return fit(transfer, STATES, FIVE)


def training(transfer, planted):
    """Twelve trials in each of 24 blocks. Practice is a power law with each person's exponent."""
    rng = np.random.default_rng(1)
    frame = pd.MultiIndex.from_product(
        [range(1, 101), range(1, 25), range(12)], names=["id", "block", "trial"]
    ).to_frame(index=False)
    item = rng.choice(8, len(frame), p=np.array([2, 2, 1, 1, 1, 4, 4, 5]) / 20)
    frame["item"] = [f"i{i}" for i in item]
    exemplar = (
        transfer["state"].to_numpy().reshape(100, 6)[frame["id"] - 1, (frame["block"] - 1) // 4]
    )
    practice, seen = np.log(frame["block"]), frame.groupby(["id", "item"]).cumcount() + 1
    level, exponent = (
        rng.normal(mean, sd, 100)[frame["id"] - 1] for mean, sd in [(7, 0.2), (0.15, 0.04)]
    )
    log_rt, noise, right = level - exponent * practice, 0.25, 0.7 + 0.03 * practice
    if planted == "shift":
        log_rt, right = log_rt + np.log(1.2) * exemplar, right + 0.1 * exemplar
    elif planted == "practice":
        log_rt, right = (
            log_rt - 0.1 * exemplar * practice,
            right + 0.04 * exemplar * practice / np.log(2) - 0.1 * exemplar,
        )
        noise = 0.25 * np.exp(-0.2 * exemplar * practice)
    elif planted == "exponential":
        log_rt = level - 0.03 * frame["block"]
    elif planted == "items":
        exception = (item < 2) * (1 - exemplar)
        log_rt, right = (
            log_rt + np.log(1.25) * exception + np.log(0.9) * np.log2(seen) * exemplar,
            right - 0.2 * exception,
        )
    return frame.assign(
        rt=np.exp(log_rt + noise * rng.normal(size=len(frame))),
        correct=rng.random(len(frame)) < right,
    )


def results(fitted, transfer, planted, spec=TRAINING):
    return fitted.costs(spec, training(transfer, planted)).set_index(["analysis", "of"])


PLANTED = {
    "shift": {(costs.SHIFT_RT, "+0"): 20, (costs.SHIFT_ACCURACY, "+0"): 10},
    "practice": {
        (costs.EXPONENT, "exemplar minus rule"): 0.1,
        (costs.LOGAN, "exemplar"): 0.2,
        (costs.ACCURACY, "exemplar minus rule"): 4,
    },
    "items": {
        (costs.EXCEPTION_RT, "rule"): 25,
        (costs.EXCEPTION_ACCURACY, "rule"): -20,
        (costs.EXPOSURE, "exemplar"): -10,
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("planted", PLANTED)
def test_planted_effects_are_found(fitted, transfer, planted):
    rows = results(fitted, transfer, planted).loc[list(PLANTED[planted])]
    assert (rows["lower"] * rows["upper"] > 0).all(), rows
    assert (abs(rows["mean"] - list(PLANTED[planted].values())) < 3.5 * rows["sd"]).all(), rows


@pytest.mark.slow
def test_ordinary_practice_gives_no_effects_and_a_power_law(fitted, transfer):
    found = results(fitted, transfer, None)
    rows = found.loc[[key for truth in PLANTED.values() for key in truth]]
    assert (abs(rows["mean"]) < stats.norm.isf(0.025 / len(rows)) * rows["sd"]).all(), rows
    assert found.loc[(costs.EXPONENT, "rule"), "mean"] == pytest.approx(0.15, abs=0.02)
    assert found.loc[(costs.POWER_LAW, "rule"), "lower"] > 0
    assert results(fitted, transfer, "exponential").loc[(costs.POWER_LAW, "rule"), "upper"] < 0


@pytest.mark.slow
def test_the_previous_occasion_moves_the_shift_by_one_stretch(fitted, transfer):
    found = results(fitted, transfer, "shift", sc.Training(**COLUMNS, state_from="previous"))
    assert found.loc[(costs.SHIFT_RT, "+0"), "upper"] < 6
    assert found.loc[(costs.SHIFT_RT, "-2"), "mean"] == pytest.approx(100 * (1 / 1.2 - 1), abs=4)


def test_the_mixed_model_equals_a_multivariate_normal_at_its_maximum():
    from scipy.optimize import minimize

    rng, x = np.random.default_rng(0), np.column_stack([np.ones(6), np.arange(6)])
    y = rng.normal([5, 1], [1, 0.3], (30, 2)) @ x.T + rng.normal(size=(30, 6))

    def loss(p):
        loadings = x @ np.array([[p[2], 0], [p[3], p[4]]])
        return -stats.multivariate_normal.logpdf(
            y, x @ p[:2], loadings @ loadings.T + p[5] ** 2 * np.eye(6)
        ).sum()

    expected = minimize(loss, [5, 1, 1, 0, 0.3, 1])
    found = mixed(y.ravel(), np.tile(x, (30, 1)), np.tile(x[:, 1], 30), np.repeat(np.arange(30), 6))
    assert [*found.coefficients, found.log_likelihood.sum()] == pytest.approx(
        [*expected.x[:2], -expected.fun], abs=0.01
    )


def test_pattern_matching_counts_agreements(fitted, transfer):
    ones = transfer[list("abcde")].sum(axis=1)
    matches = fitted.pattern_matches
    assert list(matches["match_100"]) == list(
        ones.map({0: "rule", 5: "exemplar"}).fillna("no match")
    )
    assert list(matches["match_80"]) == list(
        ones.map({0: "rule", 1: "rule", 4: "exemplar", 5: "exemplar"}).fillna("no match")
    )


@pytest.mark.slow
def test_poor_learners_are_excluded_and_the_report_tells_all(transfer, tmp_path):
    trials = training(transfer, "shift")
    trials["correct"] &= ~((trials["id"] <= 7) & (trials["block"] > 20) & (trials["trial"] < 6))
    models = [sc.MarkovModel(name="m", states=STATES, transition="~ t + (1 | participant)")]
    spec = analysis(
        responses=FIVE,
        models=models,
        sampling=sc.Sampling(refits=0),
        training={**COLUMNS, "max_error": 0.45},
    )
    found = sc.run(spec, transfer, training=trials, out=tmp_path, progress=False)
    assert (found["m"].counts["poor_learners"], found["m"].ml.participants) == (7, 93)
    html = (tmp_path / "report.html").read_text()
    assert "shift from “rule” to “exemplar”, beyond practice, RT rises" in first_screen(html)
    assert all(
        title in html
        for title in ["Poor learners excluded", "Pattern matching", "Covariates and person effects"]
    )
    assert found.as_dict()["costs"][0]["analysis"] == costs.SHIFT_RT


def test_trials_without_a_state_are_counted_and_mistakes_refused(fitted, transfer):
    frame = training(transfer, None).query("id <= 20")
    late = fitted.costs(TRAINING, frame.assign(block=frame["block"] + 18))
    assert f"{20 * 18 * 12:,} in blocks outside" in cautions(late)[0]
    for spec, given, message in [
        (TRAINING, frame.assign(block=frame["block"] + 99), "lies between occasions"),
        (sc.Training(**COLUMNS, rt_limits=(0.2, 10)), frame, "which are in ms"),
        (sc.Training(**COLUMNS, shift=("rule", "exmplar")), frame, "no state or strategy"),
    ]:
        with pytest.raises(sc.InputError, match=message):
            fitted.costs(spec, given)
