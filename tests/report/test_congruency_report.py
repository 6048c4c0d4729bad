"""The first screen stays true whichever way the data go."""

from pathlib import Path

import numpy as np
import pytest
from helpers import first_screen
from rt_helpers import experiment, run

import bayes_seqcat as sc

SAMPLING = sc.Sampling(refits=0)


def report(folder, frame, *args, **options):
    return run(frame, *args, sampling=SAMPLING, **options).save(folder).read_text()


@pytest.mark.parametrize(
    ("sequence_ms", "phrases"),
    [
        (
            (0, 120),
            [
                "is smaller after an incongruent",
                "for an interaction, which is strong",
                "effect rises",
            ],
        ),
        (
            (0, -120),
            ["is larger after an incongruent", "the reverse", "effect falls", "at the end is 0.00"],
        ),
        (0, ["does not clearly depend", "against an interaction", "does not clearly change"]),
    ],
)
def test_the_answer_follows_the_effect(tmp_path, sequence_ms, phrases):
    screen = first_screen(
        report(tmp_path, experiment(20, 2, 150, sequence_ms=sequence_ms), {"family": "normal"})
    )
    assert [phrase for phrase in phrases if phrase not in screen] == []
    assert "in these simulated data" in screen
    assert "RT limits" not in screen


def test_harsh_limits_and_a_trade_off_are_on_the_first_screen(tmp_path):
    frame = experiment(20, 2, 150, sequence_ms=80).assign(rt=lambda f: f["rt"] / 1000)
    careless = (frame["type"] == "C") & (frame["type"].shift() == "C")
    frame["correct"] = np.random.default_rng(0).random(len(frame)) > np.where(careless, 0.2, 0.03)
    html = report(tmp_path, frame, {"time": "smooth"}, correct="correct", rt_limits=(200, 560))
    assert "The RT limits (200 to 560 ms) removed" in first_screen(html)
    assert "speed-accuracy trade-off" in first_screen(html)
    assert "RTs were read in seconds" in html
    assert "counted as neutral" not in html


def test_one_participant_gets_a_report_without_an_anova(tmp_path):
    html = report(tmp_path, experiment(1, 2, 150), {"time": "none", "interaction": False})
    assert "The ANOVA needs two or more participants" in html
    assert "LOO predicts each trial" in html


def test_a_fit_in_format_1_opens_and_reports(tmp_path):
    loaded = sc.load(Path(__file__).parents[1] / "analysis" / "simulated-congruency-format-1.nc")
    assert (loaded.ml.parameters, len(loaded.persons)) == (30, 10)
    assert "Simulated data" in sc.Results([loaded]).save(tmp_path).read_text()
