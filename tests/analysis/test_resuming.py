"""Runs that are killed, fail in part, overlap, or meet damage."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import QUICK, analysis, first_screen, learners

import bayes_seqcat as sc
from bayes_seqcat.analysis import reuse
from bayes_seqcat.markov.study import MarkovStudy

SEQCAT = Path(sys.executable).with_name("seqcat")
ANALYSIS = """
data = { files = ["data.csv"], participant = "id", order = ["t"] }
markov.responses = { a = "bernoulli", b = "bernoulli" }
markov.models = [{ name = "m", states = [1, 2] }]
"""
ONE, TWO = sc.MarkovModel(name="one", states=1), sc.MarkovModel(name="two", states=2)


@pytest.fixture
def folder(tmp_path):
    learners().to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "a.toml").write_text(ANALYSIS)
    return tmp_path


def start(folder, out="out", **options):
    command = [SEQCAT, "run", "a.toml", "--out", out]
    return subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def finish(process):
    return process.communicate()[1], process.returncode


def visible(out):
    return {
        path: path.read_bytes()
        for path in out.rglob("*")
        if path.is_file() and ".seqcat" not in path.parts
    }


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_keeps_the_last_report_and_resumes_to_the_same_results(folder, stop):
    assert finish(start(folder))[1] == 0
    before = visible(folder / "out")
    (folder / "a.toml").write_text(ANALYSIS + "sampling = { seed = 2, draws = 10000 }")
    process = start(folder)
    next(line for line in process.stderr if "m-2: sampling" in line)
    process.send_signal(stop)
    said, code = finish(process)
    assert code != 0
    assert "Traceback" not in said
    assert visible(folder / "out") == before

    resumed, unbroken = (finish(run) for run in [start(folder), start(folder, "unbroken")])
    assert (resumed[0].count("(reused)"), resumed[1], unbroken[1]) == (1, 0, 0)
    assert len({(folder / out / "results.json").read_text() for out in ("out", "unbroken")}) == 1


@pytest.mark.slow
def test_two_runs_at_once_and_then_a_full_disk(folder):
    resource = pytest.importorskip("resource")
    assert [finish(run)[1] for run in [start(folder), start(folder)]] == [0, 0]
    before = visible(folder / "out")
    assert not [path for path in before if "edited" in path.name]
    said, code = finish(
        start(folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000,) * 2))
    )
    assert (code, "Traceback" in said, visible(folder / "out") == before) == (2, False, True)


@pytest.mark.slow
def test_damaged_compiled_code_is_compiled_again(tmp_path):
    command = [SEQCAT, "srn", "shanks2003", "--networks", "3", "--json"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first = subprocess.check_output(command, env=environment)
    files = list(tmp_path.rglob("*.nb[ic]"))
    assert files
    for path in files:
        path.write_bytes(path.read_bytes()[:40])
    assert subprocess.check_output(command, env=environment) == first


def test_only_fits_whose_data_options_and_code_are_unchanged_are_reused(tmp_path, monkeypatch):
    frame = learners().assign(x=lambda f: f["id"] % 3)
    monkeypatch.setattr("bayes_seqcat.report.files.write_report", lambda *_: None)

    def reused(frame=frame, models=(ONE, TWO), **options):
        return sc.run(
            analysis(models=models, **options), frame, out=tmp_path, progress=False
        ).reused

    assert reused() == []
    first = (tmp_path / "results.json").read_text()
    assert reused(frame.assign(x=0)) == ["one", "two"]
    assert (tmp_path / "results.json").read_text() == first
    assert json.loads((tmp_path / "timings.json").read_text())["models"]["one"]["reused"]
    assert reused(models=[ONE, TWO.model_copy(update={"initial": "~ x"})]) == ["one"]
    (tmp_path / "fits" / "one.nc").write_bytes(b"damaged")
    assert reused(models=[ONE]) == []
    assert reused(models=[ONE], priors={"level": 2}) == []
    assert reused(models=[ONE]) == []
    assert reused(models=[ONE], sampling=QUICK.model_copy(update={"seed": 2})) == []
    assert reused(models=[ONE]) == []
    changed = frame.assign(a=frame["a"].mask(frame.index == 5, 1 - frame["a"]))
    assert (reused(changed, [ONE]), reused(changed, [ONE])) == ([], ["one"])
    monkeypatch.setattr(reuse, "code_hash", lambda: "edited")
    assert reused(changed, [ONE]) == []


def test_one_failing_model_loses_no_other(tmp_path, monkeypatch):
    fit = MarkovStudy.fit

    def failing(study, name, *args):
        if name == "one":
            raise FloatingPointError(f"overflow in {tmp_path}/kernel.py")
        return fit(study, name, *args)

    monkeypatch.setattr(MarkovStudy, "fit", failing)
    results = sc.run(analysis(models=[ONE, TWO]), learners(), out=tmp_path, progress=False)
    assert (list(results), list(results.as_dict()["failures"])) == (["two"], ["one"])
    page = first_screen((tmp_path / "report.html").read_text())
    assert "“one” could not be fitted. FloatingPointError: overflow in kernel.py" in page
