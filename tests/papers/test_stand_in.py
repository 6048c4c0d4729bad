"""The stand-in for Experiment 1 has the numbers that the paper gives."""

import pytest

import bayes_seqcat as sc
from bayes_seqcat.analysis.running import prepare
from bayes_seqcat.analysis.spec import ready
from bayes_seqcat.markov.training_simulation import simulate_training
from bayes_seqcat.papers.printed import TABLE_2


def test_people_exclusions_and_parameter_counts():
    study = prepare(sc.Analysis.read("raijmakers2014"))
    assert (len(study.observations.participants), study.table.poor_learners) == (130, 68)
    sizes = {name.replace("free-", ""): layout.size for name, layout in study.layouts.items()}
    assert [sizes[name.removesuffix(" states")] for name in TABLE_2.index] == list(
        TABLE_2["parameters"]
    )


def test_the_exemplar_state_starts_empty_and_its_errors_fall_in_a_line():
    base = sc.Analysis.read("raijmakers2014").model_dump(exclude_defaults=True)
    base["markov"]["simulation"]["participants"] = 10_000
    frame = sc.simulate(sc.Analysis(**base)).query("true_state == 'E'")
    wrong = frame["response"] != frame["item"].map({"T1": "A", "T6": "A"}).fillna("B")
    expected = {4: 0.126, 8: 0.102, 16: 0.078, 24: 0.054, 32: 0.03}
    assert wrong.groupby(frame["block"]).mean().to_dict() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("name", ["beesley2012", "raijmakers2014"])
def test_pointing_the_file_at_data_replaces_the_simulation(name, tmp_path):
    analysis = sc.Analysis.read(name)
    frame = sc.simulate(analysis)
    files = {"shanks2003": frame, "transfer": frame}
    if analysis.markov:
        files["training"] = simulate_training(analysis.data, analysis.markov, frame, 1)
    for file, rows in files.items():
        rows.query("participant <= 12").drop(columns="simulated").to_csv(tmp_path / f"{file}.csv")
    (tmp_path / "mine.toml").write_text(ready()[name].read_text().replace("# files", "files"))
    study = prepare(sc.Analysis.read(tmp_path / "mine.toml"))
    assert (len(study.counts()), study.table.simulated) == (12, False)
