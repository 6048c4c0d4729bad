"""Whole fits, against closed forms and the values that generated simulated data."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from helpers import chain, fit, learners
from numpy.testing import assert_allclose
from scipy import stats

import bayes_seqcat as sc

DEFAULT = sc.Sampling()


def notes(result):
    return " ".join(note.text for note in result.notes)


@pytest.fixture(scope="module")
def frame():
    return learners(people=300)


@pytest.fixture(scope="module")
def two(frame):
    return fit(frame, sampling=DEFAULT)


def test_one_state_equals_the_conjugate_posterior():
    frame = learners()
    result, hits = fit(frame, 1, {"a": "bernoulli"}, sampling=DEFAULT), frame["a"].sum()
    exact, found = stats.beta(1 + hits, 1 + 240 - hits), result.estimates.loc["probability[S1, a]"]
    assert_allclose(found[["mean", "sd"]], [exact.mean(), exact.std()], atol=0.003)
    assert_allclose(found[["lower", "upper"]], exact.interval(0.95), atol=0.008)
    assert_allclose(found["ml"], hits / 240, atol=1e-5)
    log_likelihood = stats.bernoulli.logpmf(frame["a"], hits / 240).sum()
    assert_allclose(
        [result.ml.log_likelihood, result.ml.aic, result.ml.bic, result.ml.bic_participants],
        [log_likelihood, *(-2 * log_likelihood + np.array([2, np.log(240), np.log(40)]))],
    )


def test_generating_values_are_recovered(two):
    truth = {"initial[S1]": 0.8, "transition[S1, S2]": 0.3, "transition[S2, S1]": 0.05}
    truth |= {
        f"probability[{s}, {item}]": p for s, p in [("S1", 0.15), ("S2", 0.9)] for item in "abc"
    }
    found = two.estimates.loc[list(truth)]
    assert (abs(found["mean"] - list(truth.values())) < 3.5 * found["sd"]).all()
    assert two.diagnostics.converged
    assert not two.notes


def test_states_and_pathways_are_recovered(two, frame):
    decoded = two.decode()
    assert (decoded["viterbi"] == np.where(frame["state"], "S2", "S1")).mean() > 0.93
    assert_allclose(decoded[["smoothed[S1]", "smoothed[S2]"]].sum(axis=1), 1)
    last = frame["t"] == 6
    assert_allclose(decoded.loc[last, "filtered[S1]"], decoded.loc[last, "smoothed[S1]"], atol=1e-9)

    states = frame["state"].to_numpy().reshape(300, 6)
    rose = (states[:, 0] == 0) & (states[:, -1] == 1)
    entered = 7 - np.argmin(states[rose, ::-1], axis=1)
    pathways = two.decoding.pathways
    assert pathways["mean"].sum() == pytest.approx(1)
    assert abs(pathways.loc["S1 → S2", "mean"] - rose.mean()) < 3.5 * pathways.loc["S1 → S2", "sd"]
    assert pathways.loc["S1 → S2", "shift_step"] == pytest.approx(entered.mean(), abs=0.15)
    occupancy = two.decoding.occupancy.query("state == 'S2'")
    assert (abs(occupancy["mean"] - states.mean(axis=0)) < 3.5 * occupancy["sd"]).all()


def test_new_people_are_decoded_in_their_own_row_order_without_a_refit(two, frame):
    new = frame[frame["id"] <= 3].sample(frac=1, random_state=0)
    decoded = two.decode(new.assign(id="new " + new["id"].astype(str)))
    assert list(decoded.index) == list(new.index)
    assert_allclose(decoded["smoothed[S2]"], two.decode().loc[new.index, "smoothed[S2]"])


def test_predictive_checks_pass_the_true_model_and_catch_a_wrong_one(two, frame):
    assert two.checks["outside"].mean() < 0.1
    wrong = fit(frame, 1).checks
    assert wrong.loc[wrong["check"] == "SD of participants' means", "tail"].max() == 0
    seen = wrong.set_index(["check", "of", "period"])["observed"]
    first = frame[frame["t"] == 1]
    assert seen["mean", "b", "1"] == pytest.approx(first["b"].mean())
    assert seen["pattern frequency", "100", "1"] == pytest.approx(
        len(first.query("a == 1 and b == 0 and c == 0")) / 300
    )


def test_simulating_from_a_fit_gives_labelled_data_like_the_original(two, frame):
    simulated = two.simulate(seed=3)
    pd.testing.assert_frame_equal(simulated, two.simulate(seed=3))
    assert_allclose(
        simulated.groupby("t")["a"].mean().astype(float), frame.groupby("t")["a"].mean(), atol=0.13
    )
    assert fit(simulated, 1).table.simulated


def test_arviz_and_pymc_work_on_a_fit(two):
    assert az.loo(two.tree).elpd == pytest.approx(two.loo.elpd, abs=0.05)
    assert az.rhat(two.tree)["transition"].dims == ("from_state", "to_state")
    assert {rv.name for rv in two.model.free_RVs} >= set(two.tree["posterior"]) - set(two.posterior)
    assert two.predictive(8)["prior_predictive"]["responses"].shape == (4, 2, 1800, 3)


def test_missing_data_of_every_kind_are_skipped_and_counted():
    frame = learners().assign(n=4).astype(dict.fromkeys("ab", float))
    responses = {"a": "bernoulli", "b": "bernoulli", "c": {"family": "binomial", "trials": "n"}}
    frame.loc[3, "a"] = np.nan
    gone = (frame["id"] == 2) | frame.index.isin([12, 20])
    frame.loc[gone, ["a", "b", "c", "n"]] = [np.nan, np.nan, 0, 0]
    result = fit(frame, 2, responses)
    assert result.ml.log_likelihood == pytest.approx(
        fit(frame[~gone], 2, responses).ml.log_likelihood, abs=1e-4
    )
    assert (result.loo.units, len(result.decode())) == (39, 240)
    expected = {
        "responses_missing": 25,
        "occasions_without_responses": 8,
        "participants_without_responses": 1,
    }
    assert expected.items() <= result.counts.items()


def test_named_states_are_matched_to_their_patterns():
    result = fit(learners(), {"high": {"like": "111"}, "low": {"like": "000"}})
    assert result.estimates.loc["probability[high, a]", ["mean", "ml"]].min() > 0.8
    assert not result.notes


def test_a_state_that_leaves_its_pattern_is_named():
    result = fit(learners(), {"low": {"like": "000"}, "mixed": {"like": "110"}})
    assert 'State "mixed" has left its pattern on "c"' in notes(result)


def test_surplus_states_give_finite_estimates_and_are_named():
    result = fit(learners(), 4, sampling=sc.Sampling(retries=0))
    assert np.isfinite(result.estimates).all(axis=None)
    assert "state too many; the least used of them is" in notes(result)


def test_a_state_that_collapses_on_a_repeated_value_is_named():
    frame = learners().assign(x=np.random.default_rng(0).normal(size=240))
    frame.loc[frame["state"] == 1, "x"] = 5.0
    result = fit(frame, 2, {"x": "normal"})
    assert np.isfinite(result.estimates.drop(columns="ml")).all(axis=None)
    assert 'State "S2" is degenerate' in notes(result)


def test_far_apart_states_and_a_wild_value_are_decoded_with_certainty():
    rng = np.random.default_rng(0)
    frame = chain(rng, 20, 10, [1, 0], [[0.8, 0.2], [0, 1]])
    frame["x"] = 100 * frame["state"] + rng.normal(size=200)
    result = fit(frame, {"low": {"start": 1}, "high": {"absorbing": True}}, {"x": "normal"})
    assert_allclose(result.estimates.loc[["sigma[low, x]", "sigma[high, x]"], "mean"], 1, atol=0.25)
    wild = pd.DataFrame({"id": 1, "t": range(5), "x": [0, 100, -100, 0, 200]})
    assert_allclose(result.decode(wild)["smoothed[high]"], [0, 0, 0, 0, 1], atol=1e-9)


def test_two_solutions_that_tie_are_both_reported():
    # Two independent factors of equal strength: two classes can follow either.
    factors = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]).repeat(30, axis=0)
    frame = pd.DataFrame(factors.repeat(3, axis=1), columns=list("abcdef")).assign(
        id=range(120), t=1
    )
    result = fit(frame, 2, dict.fromkeys("abcdef", "bernoulli"), sampling=sc.Sampling(retries=0))
    assert "Another solution, with different states" in notes(result)
    assert len(sc.plots.rival(result).axes) == 2


def test_a_model_without_free_parameters_has_its_exact_likelihood():
    result = fit(learners(), {"guess": {"fixed": 0.5}})
    assert result.ml.parameters == 0
    assert_allclose([result.ml.log_likelihood, result.loo.elpd], 720 * np.log(0.5))
    assert result.diagnostics.converged


def test_a_fit_that_misses_the_criteria_is_rerun_and_then_reported():
    short = sc.Sampling(chains=2, draws=50, retries=1)
    diagnostics = fit(learners(), sampling=short).diagnostics
    assert (diagnostics.runs, diagnostics.draws, diagnostics.converged) == (2, 100, False)
    assert "bulk ESS" in " ".join(diagnostics.misses)


def test_a_new_persons_gaps_count_as_they_do_in_the_fit():
    frame = learners().drop(index=[1, 2, 3])
    result = fit(frame)
    alone = result.decode(frame[:3])
    assert_allclose(alone["filtered[S2]"], result.decode()["filtered[S2]"][:3])


def test_empty_rows_after_dropping_out_add_no_shifts():
    frame = learners()
    gone = (frame["id"] > 10) & (frame["t"] > 2)
    emptied = frame.assign(**{c: frame[c].mask(gone) for c in "abc"})
    shares = [fit(rows).decoding.shifted["mean"] for rows in (frame[~gone], emptied)]
    assert shares[0] == pytest.approx(shares[1], abs=0.02)


def test_a_model_with_more_parameters_than_patterns_gets_no_verdict():
    frame = learners(people=100, occasions=1)
    two_items, three_items = (
        fit(frame, 2, dict.fromkeys(items, "bernoulli")) for items in ("ab", "abc")
    )
    assert "5 parameters, but the responses can determine only 3" in notes(two_items)
    assert not two_items.trusted
    assert "not identified" not in notes(three_items)
