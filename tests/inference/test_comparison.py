from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from helpers import analysis, fit, learners
from scipy.stats import chi2

import bayes_seqcat as sc
from bayes_seqcat.inference.comparison import compare
from bayes_seqcat.inference.records import Loo, MaximumLikelihood
from bayes_seqcat.report.verdict import verdict

NOISE = np.resize([1.0, -1.0], 100)


def stand_in(name, elpd, parameters, log_likelihood, converged=True):
    """All that a comparison reads from a fit."""
    elpd = np.broadcast_to(elpd, 100)
    return SimpleNamespace(
        name=name,
        ml=MaximumLikelihood(
            log_likelihood=log_likelihood, parameters=parameters, n=600, participants=100
        ),
        loo=Loo(
            unit="participant",
            elpd=elpd.sum(),
            se=1,
            p=1,
            units=100,
            max_pareto_k=0,
            refitted=0,
            unreliable=0,
        ),
        trusted=converged,
        record=SimpleNamespace(model=SimpleNamespace(extends=())),
        tree=xr.DataTree.from_dict(
            {"loo": xr.Dataset({"elpd": ("unit", elpd)}), "observed_data": None}
        ),
    )


@pytest.mark.parametrize(
    ("gain", "log_likelihood", "preferred", "words"),
    [
        (
            0.05,
            -499,
            "small",
            "within one standard error of it, 5.0 elpd (SE 10.0) behind. BIC (N = 600) agrees.",
        ),
        (0.5, -400, "large", "leads “small” by 50.0 elpd (SE 10.0). BIC (N = 600) agrees."),
        (
            0.15,
            -499,
            "large",
            "too little to be sure. BIC (N = 600) disagrees: it prefers “small”.",
        ),
        (-0.5, -400, "small", "leads “large” by 50.0 elpd (SE 10.0). BIC (N = 600) disagrees"),
        (0.5, -490.5, "large", "near tie between “small” and “large”, which includes"),
        (0.5, -492, "large", "the lowest BIC is that of “large”"),
    ],
)
def test_the_verdict_follows_the_numbers(gain, log_likelihood, preferred, words):
    comparison = compare(
        [stand_in("small", -5.0, 2, -500), stand_in("large", -5 + gain + NOISE, 5, log_likelihood)]
    )
    assert comparison.preferred == preferred
    assert words in " ".join(verdict(comparison))


def test_a_failed_fit_gets_no_verdict_and_no_weight():
    failed = stand_in("failed", -1.0, 1, -100, converged=False)
    comparison = compare([failed, stand_in("a", -5.0, 2, -500), stand_in("b", -6.0, 3, -600)])
    assert (comparison.preferred, comparison.by_bic) == ("a", ["a"])
    assert np.isnan(comparison.table.loc["failed", "weight"])
    assert verdict(compare([failed])) == ["No fit passed its checks, so no model is preferred."]


def test_stacking_survives_long_series():
    # Each model is far better for its own share of people, so the weights are those shares.
    mine = np.arange(100) < 70
    fits = [
        stand_in(name, -5000.0 + 50 * best, 1, -1) for name, best in [("a", mine), ("b", ~mine)]
    ]
    assert list(compare(fits).table["weight"]) == pytest.approx([0.7, 0.3], abs=1e-3)


def test_likelihood_ratio_tests_and_their_caveats():
    models = [
        sc.MarkovModel(name="one", states=1),
        sc.MarkovModel(name="tied", states={"a": {"pattern": "111"}, "b": {"pattern": "000"}}),
        sc.MarkovModel(name="one way", states={"a": {}, "b": {"absorbing": True}}),
        sc.MarkovModel(name="free", states=2, extends=["one", "tied", "one way"]),
    ]
    results = sc.run(analysis(models=models), learners(), progress=False)
    tests = results.comparison.tests.set_index("smaller")
    statistic = 2 * (results["free"].ml.log_likelihood - results["tied"].ml.log_likelihood)
    assert list(tests.loc["tied", ["df", "p", "caveat"]]) == [4, chi2.sf(statistic, 4), ""]
    assert "boundary" in tests.loc["one way", "caveat"]
    assert np.isnan(tests.loc["one", "p"])


def test_fits_of_different_data_are_not_compared():
    other = sc.run(analysis(models=[sc.MarkovModel(states=1)]), learners(seed=1), progress=False)[
        "default"
    ]
    with pytest.raises(sc.InputError, match="cannot be compared"):
        sc.Results([fit(learners(), 1), other])
