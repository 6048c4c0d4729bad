"""From raw exports to an analysis file, and analysis files of any content."""

import tomllib

import pandas as pd
import pytest
from helpers import learners
from hypothesis import given
from hypothesis import strategies as st
from rt_helpers import experiment

import bayes_seqcat as sc
from bayes_seqcat import cli
from bayes_seqcat.analysis.proposal import UNSURE, toml
from bayes_seqcat.analysis.running import prepare
from bayes_seqcat.analysis.spec import ready
from bayes_seqcat.data.reading import read


def proposed(folder, *files):
    cli.init(*map(str, files), out=folder / "new" / "a.toml")
    path = folder / "new" / "a.toml"
    return path, path.read_text(encoding="utf-8")


def test_a_folder_of_one_file_per_person(tmp_path, capsys):
    frame = experiment(participants=3).rename(columns={"rt": "key.rt", "type": 'kind "x"'})
    for person, rows in frame.groupby("id"):
        rows = rows.assign(error=1 - rows["correct"], phase="main").drop(columns=["id", "correct"])
        pd.concat([rows[:5].assign(phase="practice"), rows]).to_csv(tmp_path / f"p{person}.csv")
    path, text = proposed(tmp_path, tmp_path / "p*.csv")
    assert text.count(UNSURE) == 1
    counts = prepare(sc.Analysis.read(path)).counts()
    kept = (
        (
            frame["correct"]
            & frame["correct"].shift(fill_value=0)
            & (frame["trial"] > 1)
            & (frame["key.rt"] >= 150)
        )
        .groupby(frame["id"])
        .sum()
    )
    assert (list(counts.index), list(counts["rows"] - counts["excluded"])) == (
        ["p1", "p2", "p3"],
        list(kept),
    )
    cli.run(str(path), check=True)
    assert "360 of 375 simulated rows selected, from 3" in capsys.readouterr().out
    with pytest.raises(sc.InputError, match="exists already"):
        proposed(tmp_path, tmp_path / "p1.csv")


def test_two_candidates_are_a_doubt_and_not_a_guess(tmp_path):
    frame = learners().rename(columns={"id": "subject", "a": "acc"})
    frame.assign(participant=frame["subject"] + 1).to_csv(tmp_path / "d.csv")
    text = proposed(tmp_path, tmp_path / "d.csv")[1]
    assert 'any of "subject", "participant"' in text
    assert "participant" not in tomllib.loads(text)["data"]


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("opensesame_stroop.csv", None),
        ("psychopy_builder_asrt.csv", 2210),
        ("psychopy_coder_srt.csv", 2016),
    ],
)
def test_real_exports_get_a_file_that_runs(real_data, tmp_path, name, rows):
    path = real_data / "exports" / name
    rows = rows or (pd.read_csv(path)["block"] != "practice").sum()
    assert len(prepare(sc.Analysis.read(proposed(tmp_path, path)[0])).table) == rows


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("jspsych_flanker_demo.csv", "cannot be estimated"),
        ("headerless_flanker_hedge.csv", "no header"),
    ],
)
def test_real_exports_that_cannot_run_say_why(real_data, tmp_path, name, says):
    assert says in proposed(tmp_path, real_data / "exports" / name)[1]


def test_real_exports_read_as_pandas_reads_them(real_data):
    names = ["block", "trial", "direction", "condition", "correct", "rt"]
    for name, column, ours, theirs in [
        ("eprime_edataaid_export.txt", "Crave.RT", {}, {"sep": "\t", "skiprows": 3}),
        ("jspsych_flanker_demo.csv", "rt", {}, {}),
        ("headerless_flanker_hedge.csv", "rt", {"header": names}, {"names": names}),
    ]:
        path = real_data / "exports" / name
        table = read(sc.Data(files=str(path), present=column, **ours), [column])
        assert table.numbers(column) == pytest.approx(
            pd.read_csv(path, **theirs)[column].dropna().to_numpy()
        )


VALUES = st.recursive(
    st.integers(-2, 5)
    | st.booleans()
    | st.sampled_from([0.5, "", "id", "{a}", "~ x", "T1", "../x"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["a", "column"]), inner, max_size=2)
    ),
    max_leaves=3,
).filter(lambda value: "[{" not in str(value).replace(" ", "") and ", {" not in str(value))


@pytest.mark.parametrize("name", ["raijmakers2014", "beesley2012", "dccs"])
@given(st.integers(0, 999), VALUES, st.text(max_size=3))
def test_any_change_to_a_file_gives_an_analysis_or_a_clear_error(tmp_path, name, line, value, junk):
    lines = ready()[name].read_text(encoding="utf-8").splitlines()
    key, equals, _ = lines[line % len(lines)].partition("=")
    lines[line % len(lines)] = f"{key}= {toml(value)}" if equals else key + junk
    (tmp_path / "a.toml").write_text("\n".join(lines), encoding="utf-8")
    try:
        assert sc.Analysis.read(tmp_path / "a.toml").family.expanded
    except sc.InputError as error:
        message = str(error)
    else:
        return
    assert message.startswith("a.toml")


def test_sessions_in_folders_a_neutral_control_and_decimal_commas(tmp_path):
    frame = experiment(participants=2, trials=150).drop(columns="block")
    frame["type"] = (
        frame["type"]
        .map({"T": "congruent", "C": "incongruent"})
        .mask(frame.index % 9 == 0, "control")
    )
    for (person, session), rows in frame.groupby(["id", frame.index // 150 % 2]):
        (tmp_path / f"day{session}").mkdir(exist_ok=True)
        rows.drop(columns="id").to_csv(
            tmp_path / f"day{session}" / f"p{person}.txt", sep="\t", decimal=","
        )
    given = tomllib.loads(text := proposed(tmp_path, tmp_path / "day*" / "*.txt")[1])
    assert (given["data"]["restart"], given["data"]["decimal"]) == (["folder"], ",")
    assert given["congruency"]["type"]["incongruent"] == ["incongruent"]
    assert "does not run" not in text
