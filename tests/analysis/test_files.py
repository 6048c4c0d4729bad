"""Stored fits, and the output folder."""

from pathlib import Path

import h5netcdf
import pandas as pd
import pytest
from helpers import fit, learners

import bayes_seqcat as sc
from bayes_seqcat.analysis.folder import check_folder, staged


def test_a_stored_fit_reopens_whole(tmp_path):
    frame = learners().assign(
        rt=lambda f: 300.5 + f.index % 17, id=lambda f: "é/" + f["id"].astype(str)
    )
    frame = frame.rename(columns={"a": "a/b"})
    states = {"low": {"pattern": {"a/b": 0}, "start": 1}, "high": {"like": {"rt": 310}}}
    original = fit(frame, states, {"a/b": "bernoulli", "rt": "lognormal"})
    original.save(tmp_path / "fit.nc")
    loaded = sc.load(tmp_path / "fit.nc")
    assert loaded.record.model_dump() == original.record.model_dump()
    assert loaded.tree.equals(original.tree)
    assert list(loaded.table.cells) == ["id", "t", "a/b", "rt"]
    pd.testing.assert_frame_equal(loaded.decode(), original.decode())
    pd.testing.assert_frame_equal(sc.simulate(tmp_path / "fit.nc"), original.simulate())
    assert sc.Results([loaded]).as_dict() == sc.Results([original]).as_dict()


def test_a_fit_in_format_1_opens_decodes_and_reports(tmp_path):
    loaded = sc.load(Path(__file__).with_name("simulated-markov-format-1.nc"))
    assert (loaded.ml.parameters, loaded.layout.states) == (5, ["low", "high"])
    assert loaded.decode().shape[0] == 48
    assert "Simulated data" in sc.Results([loaded]).save(tmp_path).read_text()


def test_other_files_get_a_clear_message(tmp_path):
    path = tmp_path / "fit.nc"
    fit(learners(), 1).save(path)
    with h5netcdf.File(path, "a") as file:
        file.attrs["seqcat_format"] = 99
    with pytest.raises(sc.InputError, match=r"format 99.*Upgrade"):
        sc.load(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(sc.InputError, match="damaged"):
        sc.load(path)


def write(folder, *names):
    with staged(folder) as scratch:
        for name in names:
            (scratch / name).write_text("new")


def test_a_rerun_replaces_its_own_files_and_no_others(tmp_path):
    write(tmp_path, "report.html", "stale.csv")
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, "report.html")
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"report.html", "notes.txt"}
    with pytest.raises(sc.InputError, match="no earlier run wrote it"):
        write(tmp_path, "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_folder_in_use_is_refused_before_fitting(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(sc.InputError, match="no earlier run wrote it"):
        check_folder(tmp_path)
    with pytest.raises(sc.InputError, match="not a folder"):
        check_folder(tmp_path / "report.html" / "inside")


def test_a_failure_leaves_the_last_results_intact(tmp_path):
    write(tmp_path, "report.html")
    before = contents(tmp_path)
    with pytest.raises(FileNotFoundError):
        write(tmp_path, "other.html", "no/such/folder")
    assert contents(tmp_path) == before


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("damaged_list", [False, True])
def test_files_that_were_edited_are_never_lost(tmp_path, damaged_list):
    write(tmp_path, "report.md", "stale.csv")
    for name in ("report.md", "stale.csv"):
        (tmp_path / name).write_text("my edits")
    if damaged_list:
        (tmp_path / ".seqcat" / "files.json").write_bytes(b"\xff{")
    check_folder(tmp_path)
    write(tmp_path, "report.md")
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {
        "report.md": "new",
        "report.edited-1.md": "my edits",
        "stale.csv": "my edits",
    }


def test_one_changed_byte_among_the_draws_is_noticed(tmp_path):
    original = fit(learners())
    original.save(path := tmp_path / "fit.nc")
    stored = bytearray(path.read_bytes())
    stored[stored.index(original.posterior["initial"].to_numpy().flat[0].tobytes())] ^= 1
    path.write_bytes(stored)
    with pytest.raises(sc.InputError, match="damaged"):
        sc.load(path)


def test_only_an_analysis_may_replace_stored_fits(tmp_path):
    with staged(tmp_path) as scratch:
        (scratch / "fits").mkdir()
        (scratch / "fits" / "m.nc").write_text("a fit")
    check_folder(tmp_path, with_fits=True)
    with pytest.raises(sc.InputError, match="holds an analysis and its fits"):
        sc.plan("jimenez2009-power", out=tmp_path)
