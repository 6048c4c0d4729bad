"""Accounts of the sequence effect, and the check against the network."""

import arviz as az
import numpy as np
import pytest
from helpers import finite_differences, first_screen
from rt_helpers import analysis, experiment, run, study

import bayes_seqcat as sc
from bayes_seqcat.congruency import model, network
from bayes_seqcat.congruency.effects import Effects
from bayes_seqcat.report import accounts, theory
from bayes_seqcat.theories import srn

STRONG = {"participants": 30, "blocks": 5, "trials": 100, "current_ms": [10, 90], "effect_sd_ms": 3}


@pytest.mark.parametrize(
    ("account", "shares"),
    [
        ("none", [0] * 5),
        ("control", [1] * 5),
        ("associative", [0.1, 0.3, 0.5, 0.7, 0.9]),
        ("threshold", None),
    ],
)
def test_each_account_ties_the_effect_to_learning_and_has_the_right_gradient(account, shares):
    prepared = study(
        experiment(trials=100), {"account": account, "time": 5, "family": "normal"}
    ).prepared["default"]
    population, density = prepared.population, model.density(prepared.population, prepared.persons)
    point = population.start() + 0.2 * np.random.default_rng(0).normal(size=population.size)
    own = dict(
        zip(population.account.parameters, point[len(population.account.kept) :], strict=False)
    )
    found = Effects(population, prepared.trials).of_population(*population.split(point[None])[:2])
    sequence = found["sequence_effect_by_trials_ms"].to_numpy()[0]
    learning = found["current_effect_by_trials_ms"].to_numpy()[0] + sequence / 2
    if shares is None:
        threshold = np.exp(own["threshold"]) * population.family.unit
        shares = 1 / (1 + np.exp(-8 * (learning / threshold - 1)))
    np.testing.assert_allclose(
        sequence, own.get("proportion", 0) * np.array(shares) * learning, atol=1e-8
    )
    function = density.weighted()
    np.testing.assert_allclose(
        function(point)[1],
        finite_differences(lambda x: function(x)[0], point),
        rtol=1e-4,
        atol=1e-3,
    )
    # The sampled model and the reported means are the same.
    free = population.split(point[None])
    direct = prepared.persons.evaluate(free[0][0], free[1][0], np.empty((0, 12)))[0].sum()
    assert density.weighted(0.0)(point)[0] == pytest.approx(direct)


def compared(**plan):
    models = [
        sc.CongruencyModel(name=name, account=name, time=5, family="normal")
        for name in ("none", "control", "associative")
    ]
    sampling = sc.Sampling(chains=2, draws=700, refits=0)
    return run(experiment(**plan), models=models, sampling=sampling)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("account", "proportion"), [("control", 0.8), ("associative", 0.9), ("control", -0.8)]
)
def test_a_strong_account_is_recovered_and_a_reversed_one_is_called_so(account, proportion):
    results = compared(**STRONG, noise_ms=20, tail_ms=0, account=account, proportion=proportion)
    row, text = (
        results[account].estimates.loc["proportion"],
        accounts.answer(list(results.values())),
    )
    assert abs(row["mean"] - proportion) < 3 * row["sd"]
    assert f"favour the account “{account}”" in text
    assert ("negative" in text) == (proportion < 0)


def test_without_an_effect_the_report_says_that_the_accounts_cannot_be_separated():
    assert "cannot separate" in accounts.answer(list(compared().values()))


DESIGN = {"training": "1234", "probability": [0.8] * 4, "trials": 100}
SMALL = {"learning_rate": [0.2, 0.4], "hidden": [10, 20], "settings": 8, "network": {"hidden": 15}}


def learners(**plan):
    plan = {
        "participants": 20,
        "design": DESIGN,
        "current_ms": 0,
        "previous_ms": 0,
        "effect_sd_ms": 0,
        **plan,
    }
    return sc.simulate(analysis(stimulus="place", simulation={**plan, "network": {"hidden": 15}}))


def test_scores_follow_each_persons_own_rows_however_the_file_is_sorted():
    frame, options = learners(), {"model": {"account": "srn"}, "stimulus": "place", "srn": SMALL}
    shuffled = frame.sample(frac=1, random_state=0)
    scores = [study(f, **options).table.numbers("SRN score") for f in (frame, shuffled)]
    np.testing.assert_array_equal(scores[0][shuffled.index], scores[1])
    assert (np.isnan(scores[0]) == (frame["trial"] == 1)).all()
    blocks = frame["place"].astype(int).to_numpy().reshape(20, 4, 100) - 1
    series = np.pad(blocks, [(0, 0), (0, 0), (1, 0)], constant_values=-1).reshape(20, -1)
    direct = np.mean([srn.run(sc.Network(hidden=15), series, [13, k]) for k in range(5)], axis=0)
    np.testing.assert_allclose(scores[0], direct.reshape(20, 4, 101)[..., 1:].ravel(), atol=5.1e-5)


def test_data_that_the_network_made_pass_its_check_and_give_back_its_slope(tmp_path):
    models = [
        sc.CongruencyModel(name="free", family="normal"),
        sc.CongruencyModel(name="srn", account="srn", family="normal"),
    ]
    results = run(learners(srn_ms=150), models=models, stimulus="place", srn=SMALL)
    assert not results.theory.table.loc["learning_effect_ms", "outside_theory"]
    assert "cover what the SRN predicts" in theory.answer(results.theory)
    fit, observed = results["srn"], results["free"].anova["current"]["ms"]
    assert fit.estimates.loc["current_effect_ms", "mean"] == pytest.approx(observed, abs=5)
    assert results.theory.table.loc["sequence_effect_ms", "observed"] == pytest.approx(
        fit.anova["interaction"]["ms"]
    )

    assert "SRN" in first_screen(results.save(tmp_path).read_text()) or not results.featured.trusted
    stored = az.from_netcdf(tmp_path / "prior_predictive.nc")
    assert stored["prior_predictive"]["cell_mean_ms"].shape == (1, 80, 20, 4)
    assert sc.load(tmp_path / "fits" / "srn.nc").checks.equals(fit.checks)


def test_data_against_the_network_and_priors_that_exclude_it_are_both_named():
    narrow = {"family": "normal", "priors": {"effect": 0.01, "person": 0.01}}
    fit = run(
        learners(current_ms=-30), narrow, stimulus="place", srn={**SMALL, "slope_ms": [1000, 0.1]}
    )["default"]
    text = theory.answer(network.srn_check(fit))
    assert "the learning effect (below)" in text
    assert "do not cover" in text


@pytest.mark.slow
def test_data_opposite_to_the_network_are_not_said_to_support_it():
    frame = learners(srn_ms=600).assign(rt=lambda f: 1200 - f["rt"])
    models = [
        sc.CongruencyModel(name=name, account=name, family="normal") for name in ("none", "srn")
    ]
    results = run(frame, models=models, stimulus="place", srn=SMALL, sampling=sc.Sampling(refits=0))
    assert "network's slope is negative" in accounts.answer(list(results.values()))
