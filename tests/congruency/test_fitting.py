"""Whole fits of simulated experiments."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rt_helpers import PLAIN, experiment, fit, run, study
from scipy import stats
from scipy.special import logsumexp

import bayes_seqcat as sc
from bayes_seqcat.congruency.model import density
from bayes_seqcat.congruency.posterior import to_points
from bayes_seqcat.congruency.prediction import Predictions
from bayes_seqcat.report.checks import misfits

DEFAULT = sc.Sampling(refits=0)
SEQUENCE = "congruency_sequence_effect_ms"


def assert_recovered(result, truth):
    found = result.estimates.loc[list(truth)]
    assert (abs(found["mean"] - list(truth.values())) < 3.5 * found["sd"]).all(), found


@pytest.fixture(scope="module")
def growing():
    return experiment(40, 4, 100, sequence_ms=(-20, 80))


@pytest.mark.slow
@pytest.mark.parametrize("family", ["lognormal", "normal", "shifted-lognormal", "ex-gaussian"])
def test_every_family_recovers_effects_in_ms(growing, family):
    result = fit(growing, {"family": family}, sampling=DEFAULT)
    truth = {
        SEQUENCE: 30,
        "current_effect_ms": 25,
        "previous_effect_ms": 5,
        "effect_after_incongruent_ms": 10,
    }
    assert_recovered(result, {**truth, "sequence_effect_change_ms": 50, "cell_mean_ms[TT]": 443})
    assert result.diagnostics.converged
    assert result.record.integration_error < 1
    assert result.record.bayes_factors[1].bound


def test_an_ex_gaussian_model_sees_an_effect_in_the_tail():
    frame = experiment(20, 2, 200, effect_sd_ms=0)
    slow = (frame["type"] == "C") & (frame["type"].shift() == "T")
    tail = np.random.default_rng(0).exponential(np.where(slow, 140, 80))
    frame["rt"] = np.random.default_rng(1).normal(400, 30, len(frame)) + tail
    assert_recovered(fit(frame, {"family": "ex-gaussian", **PLAIN}), {SEQUENCE: 60})


@pytest.mark.parametrize("time", [5, [80, 160, 240, 320], "smooth"])
def test_the_time_course_and_its_onset_are_recovered(growing, time):
    result = fit(growing, {"time": time})
    periods = list(result.emergence.index[:-1])
    middles = np.array([np.mean([int(end) for end in period.split("-")]) for period in periods])
    assert_recovered(
        result,
        {
            f"sequence_effect_by_trials_ms[{p}]": -20 + m / 4
            for p, m in zip(periods, middles, strict=True)
        },
    )
    assert result.emergence.sum() == pytest.approx(1)
    # The effect passes 5 ms at trial 100.
    onset = np.argmax(-20 + middles / 4 > 5)
    assert result.emergence.iloc[:onset].sum() < 0.975
    assert result.emergence.iloc[: onset + 1].sum() > 0.025
    draws = result.posterior["sequence_effect_by_trials_ms"]
    stays = [(draws[..., k:] > 5).all("trials").mean() for k in range(len(periods))]
    assert_allclose(result.emergence.cumsum()[:-1], stays)


def test_the_headline_is_the_mean_of_simulated_people(growing):
    result = fit(growing, {"residual": "shared"})
    predictions, trials = Predictions(result.population, result.trials), result.trials
    rng, points = np.random.default_rng(0), to_points(result.tree["posterior"].to_dataset())
    means = np.mean(
        [
            pd.Series(predictions.replicate(predictions.new_people(p, rng), rng))
            .groupby(trials.cell[trials.used])
            .mean()
            for p in points
        ],
        axis=0,
    )
    assert_allclose(
        result.estimates.loc[[f"cell_mean_ms[{c}]" for c in ("TT", "TC", "CT", "CC")], "mean"],
        means,
        atol=2.5,
    )


def test_groups_and_trial_covariates_are_recovered():
    frame = pd.concat(
        [
            experiment(20, 2, 150, sequence_ms=ms, seed=ms).assign(group=g)
            for g, ms in [("old", 60), ("young", 0)]
        ]
    )
    frame = frame.assign(
        id=frame["group"] + frame["id"].astype(str),
        key=np.random.default_rng(0).integers(3, size=len(frame)),
    )
    frame["rt"] -= 30 * (frame["key"] == frame["key"].shift())
    model = {
        "family": "normal",
        "formula": "~ group * current * previous + (repetition | participant)",
    }
    truth = {
        "sequence_effect_by_level_ms[group = old]": 60,
        "sequence_effect_difference_ms[group: young minus old]": -60,
        "mean_rt_difference_ms[repetition: yes minus no]": -30,
        SEQUENCE: 30,
    }
    assert_recovered(fit(frame, model, stimulus="key"), truth)


def test_an_effect_of_repetitions_alone_goes_when_they_do():
    frame = experiment(20, 2, 150)
    frame["stimulus"] = frame["type"] + np.random.default_rng(0).integers(
        2, size=len(frame)
    ).astype(str)
    frame["rt"] -= 60 * (frame["stimulus"] == frame["stimulus"].shift())
    results = run(frame, {"family": "normal"}, stimulus="stimulus")
    assert_recovered(results["default"], {SEQUENCE: 60})
    assert_recovered(results["without repetitions"], {SEQUENCE: 0})
    assert list(results.comparison.table.index) == ["default"]


def test_error_rates_are_recovered_and_stay_out_of_the_comparison():
    results = run(experiment(30, 2, 150, error_rate=(0.04, 0.12)), correct="correct")
    truth = {
        "cell_mean_percent[TT]": 4,
        "current_effect_percent": 8,
        "congruency_sequence_effect_percent": 0,
    }
    assert_recovered(results["error rates"], truth)
    assert list(results.as_dict()["models"]) == ["default"]


def test_no_differences_between_people_cause_no_divergences():
    result = fit(experiment(30, 2, 200, effect_sd_ms=0), sampling=sc.Sampling(retries=0, refits=0))
    assert result.diagnostics.converged
    assert result.estimates.loc["person_sd[current:previous]", "lower"] < 0.005
    assert result.record.bayes_factors[2].value < 1 / 3


def test_bayes_factors_equal_ratios_of_marginal_likelihoods():
    prepared = study(experiment(sequence_ms=15), {**PLAIN, "persons": "uncorrelated"})
    result, ready = prepared.fit("default", DEFAULT), prepared.prepared["default"]
    function, rng = density(ready.population, ready.persons).weighted(), np.random.default_rng(0)
    index = ready.population.names.index("current:previous")
    points = to_points(result.tree["posterior"].to_dataset())
    points[:, 5:] *= rng.choice([-1, 1], points[:, 5:].shape)  # the sign of an SD is arbitrary

    def importance_sample(points, complete):
        proposal = stats.multivariate_t(points.mean(axis=0), np.cov(points.T), df=5)
        drawn = proposal.rvs(150_000, random_state=rng)
        return drawn, np.array([function(x)[0] for x in complete(drawn)]) - proposal.logpdf(drawn)

    drawn, free = importance_sample(points, lambda x: x)
    null = importance_sample(np.delete(points, index, 1), lambda x: np.insert(x, index, 0, 1))[1]
    fitted = stats.norm(0, 0.5)
    for factor in result.record.bayes_factors:
        prior = stats.norm(0, factor.prior_sd / result.record.family.unit)
        reweighted = free + prior.logpdf(drawn[:, index]) - fitted.logpdf(drawn[:, index])
        expected = np.exp(logsumexp(reweighted) - logsumexp(null - fitted.logpdf(0)))
        assert factor.value == pytest.approx(expected, rel=0.08)


def test_a_step_in_everyones_speed_is_no_change_in_the_effect():
    frame = experiment(30, 4, 150, congruent=0.85)
    frame["rt"] += (frame["block"] > 2) * np.random.default_rng(0).normal(150, 50, 30)[
        frame["id"] - 1
    ]
    assert_recovered(fit(frame, {"family": "normal"}), {"sequence_effect_change_ms": 0})


def test_each_persons_effect_is_recovered_and_shrunken():
    frame = experiment(20, 2, 300, effect_sd_ms=0)
    truth = np.linspace(-40, 80, 20)
    frame["rt"] += truth[frame["id"] - 1] * (
        (frame["type"] == "C") & (frame["type"].shift() == "T")
    )
    people = fit(frame, {"family": "normal"}).persons
    assert ((people["lower"] < truth) & (truth < people["upper"])).mean() >= 0.85
    assert np.corrcoef(people["mean"], truth)[0, 1] > 0.85


def test_seconds_give_the_same_effects():
    frame = experiment()
    pd.testing.assert_frame_equal(
        fit(frame).estimates, fit(frame.assign(rt=frame["rt"] / 1000)).estimates
    )


def test_one_anticipation_is_excluded_and_shifts_stay_below_the_fastest_rt():
    frame = experiment()
    frame.loc[9, "rt"] = 20.0
    result = fit(frame, {"family": "shifted-lognormal"})
    assert result.trials.removed["RT outside the limits"] == 1
    fastest = frame[(frame["trial"] > 1) & (frame["rt"] > 20)].groupby("id")["rt"].min()
    shifts = result.tree["persons"]["shift"]
    assert (shifts.max(["chain", "draw"]) < fastest.to_numpy()).all()
    assert shifts.median() > 50


def test_a_person_without_cc_trials_is_kept_by_the_model_only():
    frame = experiment()
    frame.loc[frame["id"] == 3, "type"] = np.resize(list("TTC"), 120)
    result = fit(frame)
    assert (result.anova["dropped"], result.anova["interaction"]["df"]) == (["3"], 10)
    assert len(result.persons) == result.ml.participants == 12


def test_checks_catch_a_wrong_shape_missing_practice_and_serial_correlation():
    wrong = fit(experiment(20, 2, 150, autocorrelation=0.6), {"family": "normal", **PLAIN})
    named = [text.split(" (")[0] for text in misfits(wrong.checks)]
    assert named == ["RT quantile", "practice", "serial correlation"]
    assert not misfits(fit(experiment(20, 2, 150, tail_ms=0), {"family": "normal"}).checks)


@pytest.mark.slow
@pytest.mark.parametrize("people", [10, 3])
def test_loo_agrees_with_exact_refits(people):
    from bayes_seqcat.congruency.study import _Validation

    prepared = study(experiment(people, 1, 40), {**PLAIN, "persons": "uncorrelated"})
    result, ready = prepared.fit("default", DEFAULT), prepared.prepared["default"]
    assert result.loo.unit == ("participant" if people == 10 else "trial")
    refit = _Validation(
        ready.population, ready.trials, ready.persons, ready.population.start(), None, DEFAULT
    ).refit
    units = np.flatnonzero(result.tree["loo"]["pareto_k"] < 0.7)[:8]
    exact = [np.log(np.mean(np.exp(refit(unit)))) for unit in units]
    assert_allclose(result.tree["loo"]["elpd"][units], exact, atol=0.25)


def test_a_stored_fit_reopens_whole_and_simulates(tmp_path):
    original = fit(
        experiment(), {"family": "shifted-lognormal", "formula": "~ log(id)"}, correct="correct"
    )
    original.save(tmp_path / "fit.nc")
    loaded = sc.load(tmp_path / "fit.nc")
    assert sc.Results([loaded]).as_dict() == sc.Results([original]).as_dict()
    pd.testing.assert_frame_equal(loaded.checks, original.checks)
    again = fit(loaded.simulate(), correct="correct")
    assert again.ml.n == pytest.approx(original.ml.n, abs=5)
    assert again.anova["cell_means_ms"]["TT"] == pytest.approx(
        original.anova["cell_means_ms"]["TT"], abs=70
    )


@pytest.mark.slow
def test_intervals_keep_their_coverage_when_there_is_no_effect_in_ms():
    excluded = 0
    for seed in range(200):
        frame = experiment(30, 6, 80, congruent=0.75, autocorrelation=0.4, seed=seed)
        settings = sc.Sampling(seed=seed, chains=2, refits=0, retries=0)
        effect = study(frame).sample("default", settings).run.posterior[SEQUENCE]
        excluded += not 0.025 < (effect > 0).mean().item() < 0.975
    print(f"{excluded} of 200 intervals exclude zero")
    assert 4 <= excluded <= 16
