"""Real data, against lme4, an independent ANOVA, and the values that Barth et al. print."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rt_helpers import PLAIN, analysis

import bayes_seqcat as sc
from bayes_seqcat.analysis.running import prepare
from bayes_seqcat.congruency.classical import anova

NAMES = ["pratte_simon", "pratte_stroop", "barth_cpl8"]


def prepared(real_data, file, keep=None, frame=None, **options):
    data = sc.Data(
        files=str(real_data / "tidy" / file),
        participant="participant",
        order=["block", "trial"],
        restart="block",
        keep=keep or {},
    )
    return prepare(
        analysis(
            data=data, **{"rt": "rt_ms", "correct": "correct", "rt_limits": (200, 2000), **options}
        ),
        frame,
    )


@pytest.fixture(scope="module", params=NAMES)
def case(request, real_data):
    reference = json.loads((real_data / "references.json").read_text())["congruency"][request.param]
    keep = {"excluded_by_authors": 0} if request.param == "barth_cpl8" else {}
    models = [
        sc.CongruencyModel(name=name, persons=name, residual="shared", **PLAIN)
        for name in ("correlated", "uncorrelated")
    ]
    return reference, prepared(real_data, reference["file"], keep, models=models)


def test_trial_counts_cell_means_and_f_values(case):
    reference, study = case
    left = len(study.table) - np.cumsum(list(study.trials.removed.values()))
    steps = ["has_previous", "both_typed", "current_correct", "previous_correct", "rt_in_range"]
    assert list(left[[0, 2, 3, 4, 6]]) == [reference["rows"][step] for step in steps]
    found, expected = anova(study.trials), reference["anova_ms"]
    assert found["cell_trials"] == expected["cell_trials"]
    assert found["cell_means_ms"] == pytest.approx(expected["cell_means"], abs=1e-6)
    assert {term: found[term]["F"] for term in expected["F"]} == pytest.approx(
        expected["F"], abs=1e-6
    )
    assert found["interaction"]["ms"] == pytest.approx(expected["sce_beesley_sign"], abs=1e-6)


@pytest.mark.parametrize("structure", ["correlated", "uncorrelated"])
def test_lme4_is_matched_or_bettered(case, structure):
    reference, study = case[0][structure], case[1]
    fit = study.fit(structure, sc.Sampling(refits=0))
    on_log_scale = fit.ml.log_likelihood + np.log(study.trials.rt[study.trials.used]).sum()
    assert reference["logLik"] - 0.001 < on_log_scale < reference["logLik"] + 0.5
    assert (fit.ml.parameters, fit.diagnostics.converged) == (reference["df"], True)
    means = fit.posterior["coefficient"].mean(["chain", "draw"])
    assert (
        abs(means - list(reference["fixed"].values()))
        < np.array(list(reference["se"].values())) / 2
    ).all()


@pytest.mark.parametrize(
    ("group", "df", "printed"), [("mixed_soc", 59, 18.83), ("random", 58, 0.44)]
)
def test_the_printed_learning_effects(real_data, group, df, printed):
    study = prepared(real_data, "barth2019-exp3.csv.gz", {"group": group}, rt_limits=(51, 999))
    learning = anova(study.trials)["learning"]
    assert learning["df"] == df
    assert_allclose(learning["F"], printed, atol=0.005)


def test_the_random_group_shows_no_effect(real_data):
    fit = prepared(real_data, "barth2019-exp3.csv.gz", {"group": "random"}).fit(
        "default", sc.Sampling(refits=0)
    )
    rows = fit.estimates.loc[
        ["congruency_sequence_effect_ms", "current_effect_ms", "sequence_effect_change_ms"]
    ]
    assert ((rows["lower"] < 0) & (rows["upper"] > 0)).all(), rows
    assert fit.record.bayes_factors[1].value < 1


def test_types_derived_from_each_persons_sequence_equal_the_published_ones(real_data):
    sequences = pd.read_csv(
        real_data / "tidy" / "barth2019-exp3-sequences.csv", dtype={"sequence": str}
    )
    frame = pd.read_csv(real_data / "tidy" / "barth2019-exp3.csv.gz").merge(sequences)
    given = prepared(real_data, "", frame=frame).trials
    derived = prepared(
        real_data, "", frame=frame, type={"sequence_column": "sequence"}, stimulus="location"
    ).trials
    assert_array_equal(derived.current, given.current)
