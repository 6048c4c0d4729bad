"""The printed statistics, recomputed, against values that were computed independently."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from bayes_seqcat.papers import beesley, raijmakers
from bayes_seqcat.papers.standardised import PrintedT, power


@pytest.mark.parametrize(("f", "factor"), [(12.60, 35.8), (16.74, 208), (7.83, 4.35)])
def test_default_bayes_factors(f, factor):
    assert PrintedT(f**0.5, 100).bayes_factor() == pytest.approx(factor, rel=0.003)


@given(st.floats(-6, 6), st.integers(20, 300), st.floats(0.1, 1.5))
def test_the_grid_equals_the_integral_over_g(t, n, scale):
    def given_g(g):
        likelihood = (1 + n * g) ** -0.5 * (1 + t * t / ((1 + n * g) * (n - 1))) ** (-n / 2)
        return likelihood * stats.invgamma.pdf(g, 0.5, scale=scale**2 / 2)

    marginal = integrate.quad(lambda u: given_g(np.exp(u)) * np.exp(u), -15, 25, epsabs=0)[0]
    expected = marginal / (1 + t * t / (n - 1)) ** (-n / 2)
    assert PrintedT(t, n).bayes_factor(scale) == pytest.approx(expected, rel=0.002)


def test_f_below_one_averages_over_the_values_it_could_be():
    ts = np.linspace(-0.995, 0.995, 200)
    each = [PrintedT(t, 100).bayes_factor() for t in ts]
    censored = PrintedT(None, 100).bayes_factor()
    assert censored == pytest.approx(np.average(each, weights=stats.t.pdf(ts, 99)), rel=1e-4)
    assert 0.11 < censored < 0.18


def test_power():
    table = beesley.powers()
    assert list(table["power"].round(2)) == [0.40, 1.0, 0.58]
    critical, shift = stats.t.isf(0.025, 38), 0.28 * 39**0.5
    exact = stats.nct.sf(critical, 38, shift) + stats.nct.cdf(-critical, 38, shift)
    assert power(0.28, 39) == pytest.approx(exact)
    assert table.loc["CC − CT", "lower"] < 0.1 < 0.7 < table.loc["CC − CT", "upper"]


def test_table_2_adds_up_and_depends_on_n():
    models, tests = raijmakers.table_2()
    np.testing.assert_allclose(models["bic"], models["printed_bic"], atol=0.02)
    np.testing.assert_allclose(
        tests[["statistic", "p"]], tests[["printed", "printed_p"]], atol=0.02
    )
    assert abs(models.loc["4b", "bic"] - models.loc["4b-cov-E", "bic"]) < 0.1
    assert list(models[:4][["bic", "bic_participants"]].idxmin()) == ["4 states", "5 states"]
