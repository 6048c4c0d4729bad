"""The examples in the README and the manual run as they are printed."""

import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import learners
from rt_helpers import experiment

import bayes_seqcat as sc
from bayes_seqcat import cli
from bayes_seqcat.analysis.running import prepare

ROOT = Path(__file__).parents[2]


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readmes_file_and_python_give_the_same_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = learners().rename(columns={"id": "child", "t": "trial", "a": "correct"})
    frame.to_csv("sorting.csv", index=False)
    Path("sorting.toml").write_text(examples("README.md", "toml")[0])
    scope = {"frame": frame}
    exec(examples("README.md", "python")[0], scope)
    assert scope["results"].as_dict() == sc.run("sorting.toml", progress=False).as_dict()


def test_the_latent_markov_examples_are_valid():
    given = tomllib.loads("".join(examples("docs/markov.md", "toml")))["markov"]
    base = sc.Analysis.read("five-four")
    markov = sc.Markov(**base.markov.model_dump(include={"responses", "item", "items"}), **given)
    layouts = prepare(sc.Analysis(data=base.data, markov=markov)).layouts
    assert {name: layout.size for name, layout in layouts.items()} == {
        "free-2": 13,
        "free-3": 23,
        "4a": 12,
        "4b": 31,
    }


@pytest.mark.slow
def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    for example in examples("docs/python.md", "python"):
        exec(example, scope)
    assert Path("transitions.pdf").exists()


def test_the_congruency_examples_are_valid():
    frame = experiment(blocks=4, trials=200).assign(
        group=lambda f: f["id"] % 2, location=np.random.default_rng(0).integers(1, 5, 9600)
    )
    frame["condition"] = frame["type"].map({"T": "same", "C": "different"})
    data = sc.Data(participant="id", order=["block", "trial"])
    for text in (
        examples("README.md", "toml")[1],
        "".join(examples("docs/congruency.md", "toml")[:2]),
    ):
        analysis = sc.Analysis(data=data, **tomllib.loads(text))
        assert prepare(analysis, frame).names[-1] == "error rates"
    simulation = tomllib.loads(
        examples("README.md", "toml")[1] + examples("docs/congruency.md", "toml")[2]
    )
    assert len(sc.simulate(sc.Analysis(data=data, **simulation))) == 39 * 12 * 120


def test_the_examples_of_effects_and_costs_are_valid():
    given = tomllib.loads("".join(examples("docs/effects.md", "toml")))["markov"]
    base = sc.Analysis.read("five-four")
    markov = sc.Markov(**base.markov.model_dump(include={"responses", "item", "items"}), **given)
    trials = pd.MultiIndex.from_product(
        [range(1, 131), ["A4", "A5", "B1", "B2"]], names=["participant", "item"]
    )
    training = trials.to_frame(index=False).assign(block=1, rt=800, correct=1)
    layouts = prepare(
        sc.Analysis(data=base.data, markov=markov), sc.simulate(base), training
    ).layouts
    assert {name: layout.size for name, layout in layouts.items()} == {
        "gradual": 13,
        "hierarchical": 23,
    }


PAGES = sorted(
    [
        *ROOT.glob("docs/how-to/*.md"),
        *ROOT.glob("docs/tutorials/*.md"),
        ROOT / "docs/theories.md",
        ROOT / "docs/planning.md",
    ]
)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    """A TOML block is the file that its first line names. A block marked `text` is not run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    blocks, scope = re.findall(r"```(toml|python|sh)\n(.*?)```", page.read_text(), re.DOTALL), {}
    assert blocks
    for language, text in blocks:
        if language == "toml":
            Path(text.split()[1]).write_text(text)
        elif language == "python":
            exec(text, scope)
        for line in text.splitlines() if language == "sh" else ():
            cli.app(shlex.split(line, comments=True)[1:], result_action="return_value")
