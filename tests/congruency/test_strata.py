"""The few rows that stand for the covariates when effects are averaged."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayes_seqcat.congruency.effects import _typical_rows


@pytest.mark.parametrize("seed", range(5))
def test_strata_keep_the_shares_of_levels_and_the_means_within_them(seed):
    rng = np.random.default_rng(seed)
    age, cue = np.repeat(rng.normal(40, 9, 24), 50), 1.0 * (rng.random(1200) < 0.35)
    kinds = {"age": SimpleNamespace(levels=()), "cue": SimpleNamespace(levels=("a", "b"))}
    rows, shares = _typical_rows({"age": age, "cue": cue}, np.ones(1200), kinds)
    assert_allclose(shares @ rows["cue"], cue.mean())
    assert_allclose(shares @ (rows["cue"] * rows["age"]), (cue * age).mean())
