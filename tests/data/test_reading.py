import gzip

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayes_seqcat as sc
from bayes_seqcat.data.reading import read

CLEAN = "id,t,rt\n007,1,0.5\n7,2,\n7,3,1.25\n"


def read_bytes(folder, content, name="data.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(sc.Data(files=str(folder / name), participant="id", order="t", **options), ["rt"])


def values(table):
    return table.identifiers("id")[1], list(table.numbers("t")), str(table.numbers("rt"))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", ";").replace(".", ","), {}),
        (CLEAN.replace(",", "\t").replace(".", ","), {"decimal": ","}),
        ("Study 1, pilot\n\n" + CLEAN.replace("\n7,2", "\n,,\n\n7,2"), {}),
        (CLEAN.replace(",", " , ").replace("id", "ID"), {}),
        (CLEAN.replace("\n", ",\n"), {}),
        (CLEAN.replace("2,\n", "2,NA\nid,t,rt\n"), {}),
        (CLEAN.replace("2,\n", "2,-99\n"), {"missing": [-99]}),
        (CLEAN.encode("utf-16"), {}),
        (CLEAN.encode("utf-16-be"), {"encoding": "utf-16-be"}),
        (("Étude 1\n" + CLEAN).encode("cp1252"), {}),
        (CLEAN.replace("2,\n", "2,None\n"), {}),
        (CLEAN.replace("2,\n", "2,.\n"), {}),
        (CLEAN.replace("2,\n", "2,NA\n").replace(",", "   "), {}),
        (CLEAN.partition("\n")[2], {"header": ["id", "t", "rt"]}),
        (CLEAN.replace("0.5", "[0.5]").replace("2,\n", "2,[]\n"), {}),
        (CLEAN.replace("0.5", '"[0.5, 0.7]"') + "7,3,1.3\n", {"presses": "first"}),
        (CLEAN.replace("7,3", "7,3,1.1\n7,3"), {"presses": "last"}),
        (CLEAN.replace("2,\n", "2,999.00\n"), {"missing": [999]}),
        (CLEAN + "7,,9\n", {"present": "t"}),
        (CLEAN + "7,practice,9\n", {"drop": {"t": "Practice"}}),
        (gzip.compress(CLEAN.encode(), mtime=0), {"name": "data.csv.gz"}),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, content, options):
    assert values(read_bytes(tmp_path, content, **options)) == (
        ["007", "7"],
        [1, 2, 3],
        "[0.5   nan 1.25]",
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "data.csv is empty"),
        ("id,t,rt\n", "no rows"),
        ("id,t,rts\n1,1,1\n", 'data.csv has no column "rt". Did you mean "rts"'),
        ("id,t,rt,rt\n1,1,1,1\n", '2 columns named "rt"'),
        ("id,t,rt\n1,1,0,5\n", "line 2: the row has 4 cells, but the header has 3"),
        ('id,t,rt\n1,1,"5\n1,2,6\n', "cannot be read as a table"),
        ("Title\nid,t,rt\n\n1,1,fast\n", 'data.csv, line 4: column "rt" holds "fast"'),
        ("id\tt\trt\n1\t1\t1,234\n", 'Set `decimal = ","`'),
        ("id,t,rt\n,1,1\n", "line 2.*belongs to nobody"),
        ("id;t;rt\n1;1;987\n1;2;1.024\n", "may mark thousands or decimals"),
        ("id,t,rt,age\n" + "1,1,5,20\n" * 20 + "1,2,20\n", "line 22: the row has 3 cells"),
        (CLEAN.encode("utf-16-le"), 'set `encoding = "utf-16-le"`'),
        ('id,t,rt\n1,1,"[0.4, 0.6]"\n', 'line 2.*\n.*`presses = "first"`'),
    ],
)
def test_bad_files_name_place_and_cause(tmp_path, content, message):
    with pytest.raises(sc.InputError, match=message):
        values(read_bytes(tmp_path, content))


@given(st.text('idtr,;"\n\r\t 01.x\0', max_size=60), st.booleans())
def test_any_text_gives_a_table_or_a_clear_error(tmp_path_factory, text, header):
    try:
        table = read_bytes(tmp_path_factory.mktemp("any"), "id,t,rt\n" * header + text)
    except sc.InputError as error:
        message = str(error)
    else:
        message = table.place(len(table) - 1)
    assert "data" in message


def test_globs_join_files_and_keep_selects_rows(tmp_path):
    for person, group in enumerate(["A", "b", "none"]):
        (tmp_path / f"p{person}.csv").write_text(f"group,rt\n{group},{person}\n")
    table = read(
        sc.Data(files=str(tmp_path / "p*.csv"), file_name="{id}", keep={"group": ["B", "none"]}),
        ["rt"],
    )
    assert (table.rows_read, list(table.numbers("rt")), table.place(0)) == (
        3,
        [1, 2],
        "p1.csv, line 2",
    )
    with pytest.raises(sc.InputError, match='`keep` names "C"'):
        read(sc.Data(files=str(tmp_path / "p*.csv"), file_name="{id}", keep={"group": "C"}), ["rt"])


@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=5))
def test_numbers_in_a_frame_arrive_exactly(numbers):
    assert list(read(sc.Data(), ["x"], pd.DataFrame({"x": numbers})).numbers("x")) == numbers


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["512,5", "1.024"], {}, [512.5, 1024]),
        (["987", "1.024"], {"decimal": ","}, [987, 1024]),
        (["987", "1.024"], {"decimal": "."}, [987, 1.024]),
        (["0.512", "1.024"], {}, [0.512, 1.024]),
    ],
)
def test_points_between_semicolons(tmp_path, cells, options, expected):
    content = "id;t;rt\n" + "".join(f"1;1;{cell}\n" for cell in cells)
    assert list(read_bytes(tmp_path, content, **options).numbers("rt")) == expected
