import csv
import threading
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import bayes_seqcat as sc
from bayes_seqcat.data.datasets import SOURCES, Source

CONTENT = b"x\n1\n2\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A data set named "toy", served from this machine."""
    (tmp_path / "toy.csv").write_bytes(CONTENT)
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/toy.csv"
    monkeypatch.setitem(
        SOURCES, "toy", Source(url, sha256(CONTENT).hexdigest(), "Nobody. CC0.", pd.read_csv)
    )
    monkeypatch.setenv("SEQCAT_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    stop(server)


def stop(server):
    server.shutdown()
    server.server_close()


def test_a_download_is_credited_and_then_cached(server):
    assert sc.datasets.load("toy").attrs["credit"] == "Nobody. CC0."
    stop(server)
    assert list(sc.datasets.load("toy")["x"]) == [1, 2]


def test_a_changed_file_is_refused_and_not_kept(server, tmp_path):
    (tmp_path / "toy.csv").write_bytes(b"x\n3\n")
    with pytest.raises(sc.InputError, match="checksum"):
        sc.datasets.load("toy")
    assert not list((tmp_path / "cache").iterdir())


def test_offline_the_error_says_which_file_to_put_where(server, tmp_path):
    stop(server)
    with pytest.raises(
        sc.InputError, match=f"Get it from http.*toy.csv\nand put it in {tmp_path / 'cache'}"
    ):
        sc.datasets.load("toy")
    (tmp_path / "cache" / "toy.csv").write_bytes(CONTENT)
    assert len(sc.datasets.load("toy")) == 2


def test_addresses_and_checksums_are_the_published_ones(real_data):
    listed = csv.DictReader((real_data / "sources.tsv").read_text().splitlines(), delimiter="\t")
    assert {(s.url, s.sha256) for s in SOURCES.values()} == {
        (row["url"], row["sha256"]) for row in listed
    }


@pytest.mark.usefixtures("data_cache")
@pytest.mark.parametrize("name", SOURCES)
def test_tidying_agrees_with_an_independent_conversion(real_data, name):
    file = real_data / "tidy" / f"{name}.csv{'.gz' * name.startswith('barth')}"
    ours, theirs = sc.datasets.load(name), pd.read_csv(file, dtype={"logstim": str})
    assert len(ours) == len(theirs)
    for column in ours:
        both = (
            pd.DataFrame({"ours": ours[column], "theirs": theirs[column]}).astype(object).fillna("")
        )
        if both["theirs"].map(type).eq(float).any():
            both = both.replace("", -1).astype(float).round(9)
        assert (both["ours"] == both["theirs"]).all(), column
