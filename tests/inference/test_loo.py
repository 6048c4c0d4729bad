import numpy as np
import pytest
import xarray as xr
from helpers import enumerate_paths, fit, learners
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import bayes_seqcat as sc
from bayes_seqcat.inference.loo import leave_one_out
from bayes_seqcat.inference.sampling import silent

TWO = {"low": {"like": "000"}, "high": {"like": "111"}}


def enumerated(result, rows, without=None):
    """One person's log-likelihood under each draw of a fit."""
    y, draws = rows[list("abc")].to_numpy()[:, None], result.draws
    counted = (np.arange(len(rows)) != without)[:, None]
    values = []
    for d in range(0, len(draws), 2):
        p = draws.probability[d][:, 1::2]
        log_emission = np.log(np.where(y, p, 1 - p)).sum(axis=-1) * counted
        joint = enumerate_paths(
            draws.initial[d], np.array([draws.transition[d]] * len(rows)), log_emission
        )[1]
        values.append(np.log(np.exp(joint).sum()))
    return np.array(values)


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["participant", "occasion"])
def test_loo_agrees_with_exact_refits(unit):
    frame = (
        learners(people=10, occasions=4)
        if unit == "participant"
        else learners(people=3, occasions=5)
    )
    options = {"sampling": sc.Sampling(starts=10, refits=0, retries=0), "loo": unit}
    full, exact = fit(frame, TWO, **options), []
    for _, left_out in frame.groupby("id" if unit == "participant" else ["id", "t"]):
        rest = frame.assign(**{c: frame[c].mask(frame.index.isin(left_out.index)) for c in "abc"})
        refit, person = fit(rest, TWO, **options), frame[frame["id"] == left_out["id"].iloc[0]]
        values = enumerated(refit, person)
        if unit == "occasion":
            values -= enumerated(refit, person, without=left_out["t"].iloc[0] - 1)
        exact.append(logsumexp(values) - np.log(len(values)))
    assert_allclose(full.tree["loo"]["elpd"], exact, atol=0.25)
    assert full.loo.elpd == pytest.approx(sum(exact), abs=0.4)
    assert full.loo.p > 2  # so the tolerance is far below what leaving out changes


def test_a_refit_repairs_an_influential_participant():
    frame = learners(people=12, occasions=2).assign(hits=lambda f: np.where(f["id"] == 12, 95, 10))
    responses = {"hits": {"family": "binomial", "trials": 100}}
    unrepaired = fit(frame, 1, responses, sampling=sc.Sampling(refits=0))
    repaired = fit(frame, 1, responses, sampling=sc.Sampling())
    assert (unrepaired.loo.unreliable, repaired.loo.unreliable, repaired.loo.refitted) == (1, 0, 1)
    exact = stats.betabinom.logpmf(95, 100, 221, 1981) + stats.betabinom.logpmf(95, 100, 316, 1986)
    errors = [abs(result.tree["loo"]["elpd"][-1] - exact) for result in (repaired, unrepaired)]
    assert errors[0] < errors[1]


def test_few_participants_leave_out_occasions():
    assert [fit(learners(people=n), 1).loo.unit for n in (9, 10)] == ["occasion", "participant"]


def test_a_constant_column_completes():
    values = np.random.default_rng(0).normal(-1, 0.1, (2, 500, 3))
    values[..., 1] = -0.7
    pointwise = xr.DataArray(values, {"participant": list("abc")}, ("chain", "draw", "participant"))
    by_unit = leave_one_out(pointwise, None, 0, silent)[1]
    assert_allclose(by_unit["elpd"], -np.log(np.exp(-values).mean(axis=(0, 1))), atol=1e-3)
