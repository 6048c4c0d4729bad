"""The command line, run as users run it."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import learners

from bayes_seqcat.analysis.spec import ready

SEQCAT = Path(sys.executable).with_name("seqcat")
ANALYSIS = """
[data]
files = ["data.csv"]
participant = "id"
order = ["t"]

[markov]
responses = { a = "bernoulli", b = "bernoulli" }

[[markov.models]]
name = "free"
states = [1, 2]
"""


def seqcat(*arguments, **options):
    return subprocess.run([SEQCAT, *map(str, arguments)], capture_output=True, text=True, **options)


@pytest.fixture
def folder(tmp_path):
    learners().to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "study.toml").write_text(ANALYSIS)
    return tmp_path


def test_a_run_writes_everything_and_repeats_exactly_on_one_core(folder, monkeypatch):
    first = seqcat("run", "study.toml", cwd=folder)
    assert first.returncode == 0, first.stderr
    assert "LOO prefers “free-2”" in first.stdout
    assert "free-2: sampling" in first.stderr
    out = folder / "seqcat-output" / "study"
    for pattern in [
        "report.html",
        "tables/*.csv",
        "figures/*.svg",
        "figures/*.png",
        "fits/free-2.nc",
    ]:
        assert list(out.glob(pattern)), pattern
    text = (out / "results.json").read_text()
    results = json.loads(text, parse_constant=pytest.fail)
    assert (results["format"], results["data"]["participants"], results["data"]["rows_used"]) == (
        1,
        40,
        240,
    )
    model = results["models"]["free-2"]
    assert (model["ml"]["parameters"], model["ml"]["n"], model["loo"]["unit"]) == (
        7,
        240,
        "participant",
    )
    assert set(model["estimates"]["transition[S1, S2]"]) >= {"mean", "sd", "lower", "upper"}
    assert json.loads((out / "timings.json").read_text())["models"]["free-2"]["fit"] > 0

    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert seqcat("run", folder / "study.toml", "--out", out).returncode == 0
    assert (out / "results.json").read_text() == text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"id"', '"idd"', 'data.csv has no column "idd". Did you mean "id"?'),
        (
            "participant",
            "particpant",
            'at data: "particpant" is not a key here. Did you mean "participant"?',
        ),
        (
            "states = [1, 2]",
            "states.R = { lik = 1 }",
            'at markov.models["free"].states.R: "lik" is not a key',
        ),
        ("states = [1, 2]", "states = 0", "greater than or equal to 1; found '0'"),
        ("states = [1, 2]", "", "`states` is missing"),
        ('a = "bernoulli"', 'a = "bernouli"', "Input should be 'bernoulli', 'binomial'"),
        ('a = "bernoulli"', 'a = "lognormal"', 'data.csv, line 2: column "a" holds "0"'),
        ('"free"', '"../free"', "also a file name"),
        ("data.csv", "gone.csv", "No file matches"),
        ("[markov]", "[markov", "not an analysis file in TOML"),
    ],
)
def test_bad_input_gets_one_message_and_no_traceback(folder, old, new, message):
    (folder / "study.toml").write_text(ANALYSIS.replace(old, new))
    result = seqcat("run", "study.toml", cwd=folder)
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not (folder / "seqcat-output").exists()


def test_an_unknown_analysis_lists_the_ready_ones():
    assert 'Did you mean "balance8"?' in seqcat("run", "balance").stderr
    listing = seqcat("list").stdout
    assert all(name in listing for name in ready())


def test_simulate_follows_the_stated_parameters_and_overwrites_nothing(tmp_path):
    assert seqcat("simulate", "five-four", cwd=tmp_path).returncode == 0
    frame = pd.read_csv(tmp_path / "simulated.csv")
    assert (len(frame), frame["simulated"].all()) == (130 * 6 * 5, True)
    exemplar = frame[frame["true_state"] == "E"]
    errors = exemplar["response"] != exemplar["item"].map({"T1": "A", "T6": "A"}).fillna("B")
    assert errors.mean() == pytest.approx(0.07, abs=0.025)
    assert exemplar["block"].min() == 4
    assert "exists already" in seqcat("simulate", "five-four", cwd=tmp_path).stderr


def test_specifications_load_without_the_scientific_stack():
    code = "import sys, bayes_seqcat as sc; sc.Analysis.read('dccs'); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_every_public_name_resolves_in_a_new_process():
    code = (
        "import bayes_seqcat as sc; print(len(sc.datasets.credits())); [getattr(sc, n) for n in"
        " sc.__all__]"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code], text=True)) == 8
