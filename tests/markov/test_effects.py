"""Covariates and person effects, against enumeration, finite differences and generating values."""

import numpy as np
import pandas as pd
import pytest
from helpers import analysis as make_analysis
from helpers import enumerate_paths, finite_differences, learners, study
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit, logsumexp, softmax

import bayes_seqcat as sc
from bayes_seqcat.markov.integration import Marginal
from bayes_seqcat.markov.model import density
from bayes_seqcat.markov.posterior import to_dataset
from bayes_seqcat.report.markov_effects import answer, cautions

DEFAULT = sc.Sampling(refits=0)
TWO = {"low": {"like": "000"}, "high": {"pattern": "111"}}


def model(**options):
    return [sc.MarkovModel(**{"name": "m", "states": TWO, **options})]


def fitted(frame, responses=None, sampling=DEFAULT, **options):
    return sc.run(
        make_analysis(responses=responses, sampling=sampling, models=model(**options)),
        frame,
        progress=False,
    )["m"]


def assert_recovered(result, truth):
    found = result.estimates.loc[list(truth)]
    assert (abs(found["mean"] - list(truth.values())) < 3.5 * found["sd"]).all(), found


@pytest.fixture(scope="module")
def small():
    rng, frame = np.random.default_rng(0), learners(people=3, occasions=4)
    return frame.assign(
        x=rng.normal(size=12),
        age=frame["id"] ** 2,
        rt=rng.lognormal(6, 0.3, 12),
        key=np.resize(list("uvw"), 12),
    )


@pytest.mark.parametrize("timing", ["entered", "left"])
def test_reported_coefficients_and_effects_give_the_likelihood_by_enumeration(small, timing):
    states = {"low": {}, "high": {"pattern": {"a": 1, "b": 1}, "error": "~ t + (1 | id)"}}
    options = {
        "initial": "~ age",
        "transition": "~ x + (1 | participant)",
        "emission": {"rt": "~ (1 + x | id)"},
    }
    responses = {"a": "bernoulli", "b": "bernoulli", "rt": "lognormal"}
    prepared = study(
        small, responses=responses, models=model(states=states, move_covariate=timing, **options)
    )
    layout, seen = prepared.layouts["m"], prepared.likelihoods["m"].observations
    compiled = density(layout, seen)
    point = np.random.default_rng(1).normal(0, 0.5, compiled.size)
    parameters = layout.parameters(point[None])
    p, b = parameters[0], to_dataset(layout, parameters)["coefficient"][0, 0].to_series()
    effects = layout.regression.effects(parameters.people, 3)[0] * list(
        layout.regression.persons.values()
    )
    driving = small[small["t"] > 1 if timing == "entered" else small["t"] < 4]["x"].mean()

    expected = 0.0
    for (_, rows), own in zip(small.groupby("id"), effects, strict=True):
        u, x = dict(zip(layout.regression.persons, own, strict=True)), rows["x"].to_numpy()
        start = softmax(
            np.log(p.initial)
            + np.arange(2) * b["initial[high] ~ age"] * (rows["age"].iloc[0] - 14 / 3)
        )
        slopes = np.array(
            [[0, b["transition[low, high] ~ x"]], [b["transition[high, low] ~ x"], 0]]
        )
        shifts = (np.roll(x, timing == "left") - driving)[:, None, None] * slopes + u[
            "readiness to switch: intercept"
        ] * (1 - np.eye(2))
        error = expit(
            logit(p.probability[1, 0])
            + b["error[high] ~ t"] * (rows["t"].to_numpy() - 2.5)
            + u["error[high]: intercept"]
        )
        log_emission, centred = np.empty((4, 2)), x - small["x"].mean()
        for k, (name, chances) in enumerate(
            [("low", p.probability[0, 1::2]), ("high", 1 - error[:, None])]
        ):
            mu = (
                p.mu[k, 0]
                + u["level of rt: intercept"]
                + (b[f"mu[{name}, rt] ~ x"] + u["level of rt: x"]) * centred
            )
            log_emission[:, k] = stats.bernoulli.logpmf(rows[["a", "b"]], chances).sum(axis=1)
            log_emission[:, k] += stats.lognorm.logpdf(rows["rt"], p.sigma[k, 0], scale=np.exp(mu))
        expected += logsumexp(
            enumerate_paths(start, softmax(np.log(p.transition) + shifts, axis=-1), log_emission)[1]
        )
    assert_allclose(compiled.weighted(prior=0.0)(point)[0], expected)
    assert_allclose(prepared.likelihoods["m"].by_series(p).sum(), expected)
    assert layout.size == 10 + 6 + 4 + 1


def test_gradient_with_fixed_values_categories_and_a_linear_error_rate(small):
    states = {
        "a": {
            "start": 0.2,
            "moves": {"c": 0.1},
            "like": {"a": 1, "b": 0},
            "error": "~ t",
            "error_scale": "linear",
        },
        "b": {"pattern": {"a": 0, "b": 0}, "error": "~ rank(t)", "error_scale": "linear"},
        "c": {"like": {"key": "u"}},
    }
    options = {
        "initial": "~ age",
        "transition": "~ C(t) + (1 | id)",
        "emission": {"c: key": "~ x + (0 + x | id)"},
    }
    prepared = study(
        small,
        responses={"a": "bernoulli", "b": "bernoulli", "key": "categorical"},
        models=model(states=states, **options),
    )
    layout, likelihood = prepared.layouts["m"], prepared.likelihoods["m"]
    compiled = density(layout, likelihood.observations)
    point, function = np.random.default_rng(2).normal(size=compiled.size), compiled.weighted()
    assert_allclose(
        function(point)[1], finite_differences(lambda x: function(x)[0], point), atol=1e-5
    )
    initial, transition, probability, _ = likelihood._by_entry(layout.parameters(point[None])[0])
    assert_allclose(
        [*initial[:, 0], *transition[:, 0, 2]], [0.2] * len(initial) + [0.1] * len(transition)
    )
    assert_allclose(
        np.concatenate(
            [transition.sum(axis=-1).ravel(), probability[..., :2].sum(axis=-1).ravel()]
        ),
        1,
    )
    assert probability.min() > 0


@pytest.mark.parametrize(
    ("options", "extra"),
    [
        ({"transition": "~ C(t)"}, 2 * 4),  # five moves, so four more matrices
        ({"transition": {"low -> high": "~ t"}}, 1),
        ({"emission": "~ t"}, 3 + 1),
        ({"emission": "~ t + (1 + t | participant)"}, 4 + 3),
        ({"emission": "~ t + (1 + t || participant)"}, 4 + 2),
        ({"emission": {"low: a": "~ (1 | participant)"}, "transition": "~ (1 | participant)"}, 2),
    ],
)
def test_parameter_counts(options, extra):
    assert study(learners(), models=model(**options)).layouts["m"].size == 7 + extra


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda f: f.assign(x=f["x"].mask(f.index == 8)),
            {"emission": "~ x"},
            'row 8: column "x" is empty',
        ),
        (
            lambda f: f.drop(index=8),
            {"transition": "~ x"},
            'Participant "2" has no row for occasion 3',
        ),
        (lambda f: f.assign(y=2 * f["x"]), {"emission": "~ x + y"}, "cannot tell"),
        (lambda f: f, {"initial": "~ t"}, "the same in every row"),
        (lambda f: f, {"transition": {"low -> top": "~ x"}}, '"top", which is no state'),
        (lambda f: f, {"states": 1, "transition": "~ x"}, "no free parameter"),
    ],
)
def test_bad_covariates_name_their_cause(change, options, message):
    with pytest.raises(sc.InputError, match=message):
        study(change(learners().assign(x=np.arange(240.0) % 7)), models=model(**options))


def test_an_absent_row_keeps_covariates_of_the_person_or_the_time():
    frame, models = learners(), model(transition="~ id + t")
    whole, gapped = (
        study(rows, models=models).likelihoods["m"].observations
        for rows in (frame, frame.drop(index=8))
    )
    assert_allclose(gapped.design, whole.design)


def hierarchical(people, occasions, seed, consistency=0.7, readiness=0.0):
    """Five items; the second state's error falls over time, and people differ in two ways."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        careful, ready, state = (
            consistency * rng.normal(),
            readiness * rng.normal(),
            int(rng.random() < 0.3),
        )
        for t in range(occasions):
            state = 1 - state if t and rng.random() < expit([-1.2, -2.5][state] + ready) else state
            error = expit([-1.8, -1.5 - 0.3 * (t - (occasions - 1) / 2)][state] - careful)
            rows.append([person, t, *((rng.random(5) < error) != state)])
    return pd.DataFrame(rows, columns=["id", "t", *"abcde"]).astype(int)


FIVE = dict.fromkeys("abcde", "bernoulli")
HIERARCHICAL = {
    "states": {"low": {"pattern": "00000"}, "high": {"pattern": "11111", "error": "~ t"}},
    "emission": "~ (1 | participant)",
    "transition": "~ (1 | participant)",
}


@pytest.fixture(scope="module")
def usual():
    return fitted(hierarchical(130, 6, seed=0), FIVE, **HIERARCHICAL)


@pytest.mark.slow
def test_slopes_and_sds_are_recovered_with_sound_loo(usual):
    assert_recovered(
        usual,
        {
            "coefficient[error[high] ~ t]": -0.3,
            "person_sd[consistency: intercept]": 0.7,
            "error[low]": expit(-1.8),
        },
    )
    assert usual.diagnostics.converged
    assert usual.loo.max_pareto_k < 0.7
    assert usual.record.integration_error < 0.2
    curve = usual.curves.set_index("value")
    assert (abs(curve["mean"] - expit(-1.5 - 0.3 * (np.arange(6) - 2.5))) < 3.5 * curve["sd"]).all()
    assert not usual.sensitivity.loc["person_sd[consistency: intercept]", "hardly_moved"]


@pytest.mark.slow
def test_the_integral_equals_a_fine_grid_over_the_prior(usual):
    marginal, draw = Marginal(usual.layout, usual.observations, usual.draws, 1), usual.draws[[7]]
    likelihood, grid = usual._likelihood, np.linspace(-5, 5, 41)
    terms = [
        likelihood.by_participant(likelihood.with_people(draw[0], np.tile([a, b], 130)))
        + stats.norm.logpdf([a, b]).sum()
        for a in grid
        for b in grid
    ]
    assert_allclose(marginal(draw)[0], logsumexp(terms, axis=0) + 2 * np.log(0.25), atol=0.02)
    assert usual.ml.log_likelihood > marginal(usual.draws[::40]).sum(axis=1).max()


@pytest.mark.slow
def test_integrated_loo_agrees_with_exact_refits():
    frame = hierarchical(40, 6, seed=1)
    full = fitted(frame, FIVE, sc.Sampling(refits=0, retries=0), **HIERARCHICAL)
    rng = np.random.default_rng(0)
    for person in range(4):
        refit = fitted(
            frame[frame["id"] != person],
            FIVE,
            sc.Sampling(refits=0, chains=2, starts=10, retries=0),
            **HIERARCHICAL,
        )
        own = type(full._likelihood)(
            full.observations.only(person).copies(100), full.layout.regression
        )
        # Plain Monte Carlo over the refit's draws and over new person effects.
        values = [
            own.by_participant(own.with_people(refit.draws[d], rng.normal(size=200)))
            for d in range(0, 2000, 2)
        ]
        assert full.tree["loo"]["elpd"][person] == pytest.approx(
            logsumexp(values) - np.log(100_000), abs=0.15
        )


@pytest.mark.slow
def test_an_sd_that_the_data_hardly_move_is_named():
    frame = hierarchical(30, 2, seed=0)
    result = fitted(
        frame,
        FIVE,
        states=HIERARCHICAL["states"],
        transition={"high -> low": "~ (1 | participant)"},
    )
    assert "hardly move person_sd[high -> low: intercept]" in cautions(result)[0]


@pytest.mark.slow
def test_many_person_effects_fall_back_on_importance_sampling():
    options = {
        **HIERARCHICAL,
        "emission": "~ (1 + t | participant)",
        "transition": "~ (1 + t || participant)",
    }
    options["states"] = {"low": {"pattern": "00000"}, "high": {"pattern": "11111"}}
    result = fitted(
        hierarchical(20, 6, seed=2),
        FIVE,
        sc.Sampling(refits=0, chains=2, draws=300, retries=0, starts=5),
        **options,
    )
    assert result.loo.method == "PSIS, importance sampling"
    assert result.record.integration_error < 1


@pytest.mark.slow
def test_a_hierarchical_fit_is_stored_and_decodes_new_people(usual, tmp_path):
    usual.save(tmp_path / "fit.nc")
    loaded, frame = sc.load(tmp_path / "fit.nc"), hierarchical(130, 6, seed=0)[:60]
    pd.testing.assert_frame_equal(loaded.persons, usual.persons)
    assert_allclose(
        loaded.decode(frame)["smoothed[high]"], usual.decode()["smoothed[high]"][:60], atol=0.06
    )


@pytest.mark.slow
def test_a_linear_error_rate_is_recovered():
    rng, frame = np.random.default_rng(0), learners(people=200)
    error = np.where(frame["state"], 0.3 - 0.05 * (frame["t"] - 1), 0.1)
    frame = frame.assign(
        t=2 ** frame["t"],
        **{c: ((rng.random(1200) < error) != frame["state"]).astype(int) for c in "abcde"},
    )
    states = {
        "low": {"pattern": "00000"},
        "high": {"pattern": "11111", "error": "~ rank(t)", "error_scale": "linear"},
    }
    result = fitted(frame, FIVE, states=states)
    assert_recovered(
        result, {"coefficient[error[high] ~ rank(t), first to last]": -0.25, "error[high]": 0.175}
    )
    assert_allclose(np.diff(result.curves["mean"], 2), 0, atol=1e-12)


@pytest.mark.slow
def test_states_with_equal_intercepts_and_opposite_slopes_are_aligned():
    rng, frame = np.random.default_rng(0), learners(people=60)
    frame["x"] = rng.normal(size=360)
    frame["y"] = (2 * frame["state"] - 1) * frame["x"] + rng.normal(0, 0.5, 360)
    result = fitted(frame, {"y": "normal"}, states=2, emission="~ x")
    slopes = result.estimates.filter(like="coefficient", axis=0)
    assert_allclose(sorted(slopes["mean"]), [-1, 1], atol=0.15)
    assert result.diagnostics.converged


@pytest.mark.slow
def test_sessions_share_a_person_effect():
    rng, frame = (
        np.random.default_rng(0),
        learners(people=20, occasions=8).assign(session=lambda f: f["t"] > 4),
    )
    truth = rng.normal(size=20)
    frame["y"] = truth[frame["id"] - 1] + rng.normal(0, 0.3, 160)
    data, models = (
        sc.Data(participant="id", order="t", restart="session"),
        model(states=1, emission="~ (1 | participant)"),
    )
    result = sc.run(
        make_analysis(responses={"y": "normal"}, data=data, sampling=DEFAULT, models=models),
        frame,
        progress=False,
    )["m"]
    assert (result.counts["series"], result.loo.units, result.diagnostics.converged) == (
        40,
        20,
        True,
    )
    own = result.persons.query("quantity == 'mu[S1, y]'")["mean"]
    assert_allclose(own, frame.groupby("id")["y"].mean(), atol=0.06)
    # One state with a person intercept is a one-way random-effects model, whose maximum is known.
    within, between = (
        frame.groupby("id")["y"].var().mean(),
        8 * frame.groupby("id")["y"].mean().var(ddof=0),
    )
    assert result.ml.log_likelihood == pytest.approx(
        -0.5 * (160 * np.log(2 * np.pi) + 140 * np.log(within) + 20 * np.log(between) + 160),
        abs=0.01,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "logits", "words"),
    [
        ("~ group", lambda f: 2.5 * (f["group"] == "b"), "Over group, from a to b"),
        ("~ two * t", lambda f: (f["two"] - 0.5) * (f["t"] - 5.5), " where "),
        ("~ t + log(t)", lambda f: 4 * np.log(f["t"]) - f["t"] - 1, "rises"),
    ],
)
def test_the_answer_finds_effects_that_the_ends_of_one_curve_hide(formula, logits, words):
    frame = learners(people=90, occasions=10)
    frame = frame.assign(group=np.array(list("abc"))[frame["id"] % 3], two=frame["id"] % 2)
    frame["a"] = (np.random.default_rng(0).random(len(frame)) < expit(logits(frame))).astype(int)
    result = fitted(frame, {"a": "bernoulli"}, states=1, emission=formula)
    assert words in answer(result)[0]
    if "log" in formula:
        truth = expit(logits(pd.DataFrame({"t": np.arange(1, 11)})))
        assert (abs(result.curves["mean"] - truth) < 3.5 * result.curves["sd"]).all()


def test_the_samplers_coordinates_leave_the_posterior_unchanged():
    from bayes_seqcat.markov.model import density, for_sampling

    own = model(emission="~ t + (1 + t | participant)")
    prepared = study(learners(people=5), models=own)
    layout = prepared.layouts["m"]
    plain = density(layout, prepared.likelihoods["m"].observations)
    mode, x = np.random.default_rng(0).uniform(0.2, 0.8, (2, plain.size))
    moved = for_sampling(layout, plain, mode)[0]
    jacobian = (
        np.array([moved.points(x + h) - moved.points(x - h) for h in 1e-6 * np.eye(plain.size)])
        / 2e-6
    )
    log_jacobian, (value, gradient) = np.linalg.slogdet(jacobian)[1], moved.weighted()(x)
    assert log_jacobian < 0  # so the coordinates do differ
    assert value == pytest.approx(plain.weighted()(moved.points(x))[0] + log_jacobian)
    expected = finite_differences(lambda z: moved.weighted()(z)[0], x)
    np.testing.assert_allclose(gradient, expected, atol=1e-5)
