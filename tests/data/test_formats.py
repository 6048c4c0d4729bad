"""The same trials, saved in every way, give the same observations."""

import gzip

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from helpers import analysis, learners
from hypothesis import given
from hypothesis import strategies as st
from rt_helpers import analysis as rt_analysis
from rt_helpers import experiment

import bayes_seqcat as sc
from bayes_seqcat.analysis.running import prepare
from bayes_seqcat.data import formats
from bayes_seqcat.data.reading import read

RESPONSES = {"a": "bernoulli", "rt": "lognormal"}
FRAME = (
    learners(people=4, occasions=3, items="a")
    .drop(columns="state")
    .assign(
        id=np.repeat(["007", "7", "Zoë", "p-2"], 3), rt=[0.5, np.nan, *np.linspace(0.625, 1.75, 10)]
    )
)


def observed(frame=None, **options):
    data = sc.Data(**{"participant": "id", "order": "t", **options})
    seen = prepare(analysis(1, RESPONSES, data), frame).observations
    return seen.participants, list(seen.lengths), str(seen.responses)


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["pilot"]}).to_excel(book, sheet_name="About")
        FRAME.assign(a=FRAME["a"] == 1).to_excel(
            book, sheet_name="Trials", startrow=2, startcol=1, index=False
        )


WRITERS = {
    "a.xlsx": workbook,
    "a.sav": lambda p: pyreadstat.write_sav(
        FRAME, p, variable_value_labels={"a": {0: "no", 1: "yes"}}
    ),
    "a.parquet": lambda p: FRAME.set_index("id").to_parquet(p),
    "a.RData": lambda p: rdata.write_rda(p, {"trials": FRAME.astype({"id": "category"}), "n": 3.0}),
    "a.rds": lambda p: rdata.write_rds(p, FRAME.astype({"id": "category"})),
    "a.tsv.gz": lambda p: FRAME.to_csv(p, sep="\t", na_rep="NA"),
    "windows.csv": lambda p: FRAME.to_csv(
        p, sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n"
    ),
    "unicode.txt": lambda p: FRAME.rename(columns=str.upper).to_csv(p, sep="\t", encoding="utf-16"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert observed(files=str(tmp_path / name)) == observed(FRAME)


@pytest.mark.parametrize("template", ["sub-{id}_task", "sub-{id}_task.csv", "{id}/data"])
def test_the_participant_comes_from_the_files_name(template, tmp_path):
    for person, rows in FRAME.groupby("id"):
        path = (tmp_path / template.format(id=person)).with_suffix(".csv")
        path.parent.mkdir(exist_ok=True)
        rows.drop(columns="id").to_csv(path, index=False)
    files = str(tmp_path / "**" / "*.csv")
    assert observed(files=files, file_name=template) == observed(FRAME)
    with pytest.raises(sc.InputError, match="does not follow `file_name`"):
        observed(files=files, file_name="other{id}")
    with pytest.raises(sc.InputError, match="4 files and no `participant`"):
        observed(files=files, participant=None, order=())


def test_wide_tables(tmp_path):
    wide = FRAME.pivot(index="id", columns="t")
    wide = wide.set_axis([f"{name.upper()}_{t}" for name, t in wide.columns], axis=1).iloc[:, ::-1]
    wide.to_csv(tmp_path / "wide.csv")
    options = {"wide": {"a": "a_{t}", "rt": "rt_{t}"}}
    assert observed(files=str(tmp_path / "wide.csv"), **options) == observed(FRAME)
    assert observed(wide.reset_index(), **options) == observed(FRAME)
    with pytest.raises(sc.InputError, match='"mean"'):
        observed(wide.assign(rt_mean=0.5).reset_index(), **options)


def test_two_sheets_that_fit_are_ambiguous(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "two.xlsx") as book:
        FRAME[:3].to_excel(book, sheet_name="pilot")
        FRAME.to_excel(book, sheet_name="main")
    with pytest.raises(sc.InputError, match='"pilot", "main" all fit'):
        observed(files=str(path))
    assert observed(files=str(path), sheet="main") == observed(FRAME)


def test_accuracy_in_every_coding():
    frame = experiment()
    right = frame["correct"] == 1
    used = [
        prepare(rt_analysis(correct=spec), frame.assign(correct=values)).trials.used.tolist()
        for spec, values in [
            ("correct", frame["correct"]),
            ("correct", right.map({True: "TRUE", False: "FALSE"})),
            ({"column": "correct", "value": 0}, 1 - frame["correct"]),
        ]
    ]
    assert used[0] == used[1] == used[2]


def test_limits_refuse_at_once(tmp_path, monkeypatch):
    frame = pd.DataFrame({"id": np.linspace(0.3, 0.9, 50), "t": 1, "a": 1, "rt": 1})
    with pytest.raises(sc.InputError, match="is a measurement"):
        observed(frame)
    with pytest.raises(sc.InputError, match="30"):
        prepare(analysis(1, {"rt": "categorical"}), frame.assign(rt=frame["id"], id=range(50)))
    with pytest.raises(ValueError, match="at most 200,000"):
        sc.Sampling(chains=64, draws=100_000)
    (path := tmp_path / "big.csv.gz").write_bytes(gzip.compress(b"id,t,a,rt\n" + b"\n" * 6_000_000))
    with pytest.raises(sc.InputError, match="the limit is 5,000,000"):
        observed(files=str(path))
    monkeypatch.setattr(formats, "MOST_BYTES", 2_000_000)
    with pytest.raises(sc.InputError, match="limit of 2 MB"):
        observed(files=str(path))


@pytest.mark.parametrize("name", WRITERS)
@given(at=st.floats(0, 1), junk=st.binary(max_size=6), cut=st.booleans())
def test_a_damaged_file_gives_a_table_or_a_clear_error(name, tmp_path, at, junk, cut):
    WRITERS[name](path := tmp_path / name)
    content = path.read_bytes()
    k = int(at * len(content))
    path.write_bytes(content[:k] + junk + content[k + len(junk) :] * (not cut))
    try:
        message = read(sc.Data(files=str(path), participant="id"), ["rt"]).place(0)
    except sc.InputError as error:
        message = str(error)
    assert name in message or "no rows" in message


def test_a_labelled_spss_code_can_mark_a_missing_value(tmp_path):
    labels = {"a": {0: "no", 1: "yes", 9: "no answer"}}
    pyreadstat.write_sav(
        FRAME.assign(a=[9, *FRAME["a"][1:]]), tmp_path / "a.sav", variable_value_labels=labels
    )
    expected = observed(FRAME.assign(a=[np.nan, *FRAME["a"][1:]]))
    assert observed(files=str(tmp_path / "a.sav"), missing=[9]) == expected
