"""The ready analyses, run from an installation outside the checkout."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import first_screen
from playwright.sync_api import sync_playwright

from bayes_seqcat.analysis.spec import ready

CHECKOUT = Path(__file__).parents[2]
UV = os.environ.get("UV", "uv")
pytestmark = pytest.mark.slow


def install(folder, source):
    subprocess.run([UV, "venv", "-q", folder / "env"], check=True, cwd=CHECKOUT)
    subprocess.run(
        [UV, "pip", "install", "-q", "--compile-bytecode", "-p", folder / "env", source],
        check=True,
        cwd=folder,
    )
    return folder / "env" / "bin" / "seqcat"


def check(folder):
    """Every fit converged and has a sound LOO, or else the first screen says so."""
    results = json.loads((folder / "results.json").read_text())
    assert not results["failures"]
    screen = first_screen((folder / "report.html").read_text())
    for name, model in results["models"].items():
        assert model["diagnostics"]["converged"] != (f"“{name}” did not converge" in screen)
        assert bool(model["loo"]["unreliable"]) == (f"LOO for “{name}”" in screen)
    return results


def run(seqcat, folder, *arguments):
    result = subprocess.run([seqcat, *arguments], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Warning" not in result.stderr
    return folder / "out"


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([UV, "build", "-q", "--out-dir", folder], check=True, cwd=CHECKOUT)
    return install(folder, next(folder.glob("*.whl")))


@pytest.mark.usefixtures("data_cache")
@pytest.mark.parametrize("name", ["balance8", "dccs", "pratte2010-stroop"])
def test_a_wheel_runs_analyses_of_public_data(from_wheel, name, tmp_path):
    models = check(run(from_wheel, tmp_path, "run", name, "--out", "out"))["models"]
    assert all(model["diagnostics"]["converged"] for model in models.values())
    assert not any(model["loo"]["unreliable"] for model in models.values())


@pytest.mark.usefixtures("data_cache")
def test_a_wheel_holds_every_ready_analysis_fit_to_run(from_wheel, tmp_path):
    code = f"from bayes_seqcat import cli; [cli.run(name, check=True) for name in {list(ready())}]"
    said = subprocess.check_output([from_wheel.with_name("python"), "-c", code], cwd=tmp_path)
    assert said.count(b"Ready to fit") == len(ready())


def test_a_git_address_installs_and_runs_offline(tmp_path):
    seqcat = install(tmp_path, f"git+{CHECKOUT.as_uri()}")
    models = check(run(seqcat, tmp_path, "run", "five-four", "--out", "out"))["models"]
    assert all(model["diagnostics"]["converged"] for model in models.values())
    assert len(list(run(seqcat, tmp_path, "lessons", "out").rglob("*.ipynb"))) == 16


@pytest.fixture(scope="module")
def reanalysis(from_wheel, tmp_path_factory):
    return run(from_wheel, tmp_path_factory.mktemp("papers"), "reanalyse", "--out", "out")


@pytest.mark.parametrize("paper", ["beesley2012", "raijmakers2014"])
def test_the_reanalysis_keeps_its_kinds_of_evidence_apart(reanalysis, paper):
    assert check(reanalysis / paper / "stand-in")["data"]["simulated"]
    claims = json.loads((reanalysis / paper / "results.json").read_text())["claims"]
    assert {claim["evidence"] for claim in claims} == {"Printed statistics", "Simulation"}
    for claim in claims:
        assert ("simulated" in claim["found"].lower()) == (claim["evidence"] == "Simulation")
    text = (reanalysis / paper / "report.md").read_text()
    stand_in = text.split("\n## A simulated stand-in")[1].split("\n## ")[0]
    captions = re.findall(r"^\*([^*].*)\*$", stand_in, re.MULTILINE)
    assert len(captions) > 2
    assert all(caption.startswith("Simulation. ") for caption in captions)


@pytest.mark.parametrize("width", [1366, 375])
def test_a_browser_shows_every_page_whole_and_offline(reanalysis, width):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("SEQCAT_TEST_DATA") else pytest.skip)("Chromium is absent")
    pages = sorted(reanalysis.rglob("*.html"))
    assert len(pages) == 5
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": width, "height": 800}
        )
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        for path in pages:
            page.goto(path.as_uri())
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            for link in page.evaluate("[...document.links].map(link => link.href.split('#')[0])"):
                assert link in [other.as_uri() for other in pages]
            assert page.pdf().startswith(b"%PDF")
        assert [url for url in requests if not url.startswith("data:")] == [
            p.as_uri() for p in pages
        ]
