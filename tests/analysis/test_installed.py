"""The ready analyses, run from an installation outside the checkout."""

import json
import os
import subprocess
from pathlib import Path

import pytest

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


def run(seqcat, name, folder):
    result = subprocess.run(
        [seqcat, "run", name, "--out", "out"], cwd=folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "Warning" not in result.stderr
    models = json.loads((folder / "out" / "results.json").read_text())["models"]
    assert all(model["diagnostics"]["converged"] for model in models.values())
    assert not any(model["loo"]["unreliable"] for model in models.values())


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([UV, "build", "-q", "--out-dir", folder], check=True, cwd=CHECKOUT)
    return install(folder, next(folder.glob("*.whl")))


@pytest.mark.usefixtures("data_cache")
@pytest.mark.parametrize("name", ready())
def test_a_wheel_runs_every_ready_analysis(from_wheel, name, tmp_path):
    run(from_wheel, name, tmp_path)


def test_a_git_address_installs_and_runs_offline(tmp_path):
    run(install(tmp_path, f"git+{CHECKOUT.as_uri()}"), "five-four", tmp_path)
