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
    likelihood = prepare(analysis(real_data, "speed", "speed.csv", 2)).likelihood
    stated = [
        [0, 1.0],
        [[0.899, 0.101], [0.084, 0.916]],
        [[0.472, 0.528], [0.098, 0.902]],
        [[5.52], [6.39]],
        [[0.202], [0.24]],
    ]
    found = likelihood.by_series(Parameters(*map(np.array, stated))).sum()
    assert found == pytest.approx(-296.115107102, abs=1e-6)
