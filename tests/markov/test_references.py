"""Real data, against depmixS4's fits and the values that the sources print."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayes_seqcat as sc
from bayes_seqcat.analysis.running import prepare
from bayes_seqcat.markov.parameters import Parameters


def counts(*pairs):
    return {hits: {"family": "binomial", "trials": trials} for hits, trials in pairs}


REHDER = {"participant": "s", "order": ["block", "trial"]}
SETUPS = {
    "balance8": (
        {"participant": "id", "order": "time"},
        counts(*((f"{i}c", f"{i}s") for i in ["w", "d", "cw", "cd", "cb"])),
    ),
    "dccs": ({"participant": "pp", "order": "trial"}, {"acc": "bernoulli"}),
    "devraj": ({"participant": "id", "order": "segment"}, counts(("reg", "nreg"), ("exc", "nexc"))),
    "discrimination": ({"participant": "id", "order": "trial"}, {"correct": "bernoulli"}),
    "rehder": (REHDER, {"correct": "bernoulli", "rt_ms": "lognormal"}),
    "speed": (
        {"order": "trial", "restart": "series"},
        {"log_rt": "normal", "correct": "bernoulli"},
    ),
}
NAMED = {
    "dccs_2absorbing": {"before": {}, "after": {"absorbing": True}},
    "discrimination_all_or_none": {
        "guess": {"fixed": 0.5, "start": 1},
        "learned": {"absorbing": True},
    },
}
QUICK = ["dccs_1state", "dccs_2free", "discrimination_2free", "devraj_3", "speed_2", *NAMED]
SLOW = [
    "balance8_3",
    "balance8_4",
    "rehder_all",
    "rehder_type2",
    *(f"devraj_{k}" for k in (1, 2, 4, 5, 6)),
]
WITH_COVARIATES = ["dccs_2absorbing_age", "speed_2_Pacc", "speed_2_Pacc_arrival_row"]


@pytest.fixture(scope="module")
def references(real_data):
    return json.loads((real_data / "references.json").read_text())["markov"]


def analysis(real_data, name, file, states):
    data, responses = SETUPS[name.split("_")[0]]
    data = sc.Data(
        files=str(real_data / "tidy" / file),
        keep={"type": 2} if name == "rehder_type2" else {},
        **data,
    )
    return sc.Analysis(
        data=data, markov=sc.Markov(responses=responses, models=[sc.MarkovModel(states=states)])
    )


def test_every_reference_is_listed(references):
    assert set(references) == {*QUICK, *SLOW, *WITH_COVARIATES}


@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)]
)
def test_default_settings_match_depmixs4(real_data, references, name):
    reference = references[name]
    states = NAMED.get(name, reference["n_states"])
    fit = sc.run(analysis(real_data, name, reference["file"], states), progress=False)["default"]
    # The references model log RT, so they lack the Jacobian.
    jacobian = np.nansum(np.log(fit.observations.responses[:, 1])) if "rehder" in name else 0
    assert fit.ml.log_likelihood + jacobian == pytest.approx(reference["logLik"], abs=0.01)
    assert (fit.ml.parameters, fit.ml.n) == (reference["df"], reference["n_rows"])
    assert fit.ml.bic - 2 * jacobian == pytest.approx(reference["BIC"], abs=0.02)
    assert fit.diagnostics.converged or reference["n_states"] > 5
    stays = [fit.estimates["ml"].get(f"transition[{s}, {s}]", 1) for s in fit.layout.states]
    assert_allclose(sorted(stays), sorted(np.diag(reference["transition"])), atol=0.003)


@pytest.mark.parametrize(("classes", "printed"), [(2, -317.2568), (3, -293.705), (4, -289.2858)])
def test_latent_classes_match_the_printed_carcinoma_fits(real_data, classes, printed):
    data = sc.Data(files=str(real_data / "tidy" / "carcinoma.csv"), participant="id")
    markov = sc.Markov(
        responses=dict.fromkeys("ABCDEFG", "bernoulli"), models=[sc.MarkovModel(states=classes)]
    )
    fit = sc.run(sc.Analysis(data=data, markov=markov), progress=False)["default"]
    assert fit.ml.log_likelihood == pytest.approx(printed, abs=0.001)
    assert (fit.ml.parameters, fit.diagnostics.converged) == (8 * classes - 1, True)


def test_the_printed_likelihood_of_speed_at_stated_parameters(real_data):
    likelihood = prepare(analysis(real_data, "speed", "speed.csv", 2)).likelihoods["default"]
    stated = [
        [0, 1.0],
        [[0.899, 0.101], [0.084, 0.916]],
        [[0.472, 0.528], [0.098, 0.902]],
        [[5.52], [6.39]],
        [[0.202], [0.24]],
    ]
    found = likelihood.by_series(Parameters(*map(np.array, stated))).sum()
    assert found == pytest.approx(-296.115107102, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "options", "slopes"),
    [
        (
            "dccs_2absorbing_age",
            {"states": NAMED["dccs_2absorbing"], "initial": "~ ageM"},
            [0.1634335],
        ),
        (
            "speed_2_Pacc",
            {"states": 2, "transition": "~ Pacc", "move_covariate": "left"},
            [9.12054, -15.80875],
        ),
        ("speed_2_Pacc_arrival_row", {"states": 2, "transition": "~ Pacc"}, [9.26019, -14.77017]),
    ],
)
def test_covariates_match_depmixs4(real_data, references, name, options, slopes):
    reference = references[name]
    plain = analysis(real_data, name, reference["file"], 2)
    markov = plain.markov.model_copy(update={"models": (sc.MarkovModel(**options),)})
    fit = sc.run(sc.Analysis(data=plain.data, markov=markov), progress=False)["default"]
    assert fit.ml.log_likelihood == pytest.approx(reference["logLik"], abs=0.01)
    assert (fit.ml.parameters, fit.diagnostics.converged) == (reference["df"], True)
    assert_allclose(fit.estimates.filter(like="coefficient", axis=0)["ml"], slopes, rtol=0.005)


def test_class_membership_by_age_matches_the_printed_balance_fit(real_data):
    data = sc.Data(files=str(real_data / "tidy" / "balance.csv"), participant="id")
    markov = sc.Markov(
        responses={f"d{i}": "bernoulli" for i in (1, 2, 3, 4)},
        models=[sc.MarkovModel(states=3, initial="~ age")],
    )
    fit = sc.run(sc.Analysis(data=data, markov=markov), progress=False)["default"]
    assert [fit.ml.log_likelihood, fit.ml.parameters, fit.ml.bic] == pytest.approx(
        [-917.5, 16, 1941.6], abs=0.05
    )


@pytest.mark.slow
def test_shifts_and_gradual_learning_compare_in_one_table(real_data, references):
    plain = analysis(real_data, "devraj", "devraj2024-counts.csv", 3)
    own_slope = "~ log(segment) + (1 + log(segment) | participant)"
    models = [
        sc.MarkovModel(name="shifts", states=[3, 5]),
        sc.MarkovModel(name="gradual", states=1, emission={"reg": own_slope, "exc": own_slope}),
        sc.MarkovModel(
            name="shifts and tendency", states=3, emission="~ (1 | participant)", extends="shifts-3"
        ),
    ]
    markov = sc.Markov(responses=plain.markov.responses, models=models)
    results = sc.run(
        sc.Analysis(data=plain.data, markov=markov, sampling=sc.Sampling(retries=1)), progress=False
    )
    print(results)
    table = results.comparison.table
    assert list(table["parameters"]) == [14, 34, 10, 15]
    assert table["trusted"][:3].all()
    # With a person effect, three states have several solutions of nearly the same height.
    mixed = results["shifts and tendency"]
    heights = mixed.tree["modes"]["log_posterior"]
    assert (heights > heights.max() - 4).sum() > 1
    assert mixed.trusted or "“shifts and tendency” failed the checks" in str(results)
    assert table.loc["gradual", "log_likelihood"] > references["devraj_1"]["logLik"]
    assert results.comparison.tests["statistic"].item() > 0
