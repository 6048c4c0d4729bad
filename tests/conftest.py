import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data and reference fits, which is not part of the repository."""
    named = os.environ.get("SEQCAT_TEST_DATA")
    folder = Path(named or Path(__file__).parents[2] / "shared" / "data")
    if not (folder / "references.json").is_file():
        stop = pytest.fail if named else pytest.skip
        stop(
            "the real data are absent: set SEQCAT_TEST_DATA to the folder that holds"
            " references.json"
        )
    return folder


@pytest.fixture(scope="session")
def published_files(real_data, tmp_path_factory):
    return shutil.copytree(
        real_data / "sources", tmp_path_factory.mktemp("cache"), dirs_exist_ok=True
    )


@pytest.fixture
def data_cache(published_files, monkeypatch):
    """Fill the download cache, so that public data sets load offline."""
    monkeypatch.setenv("SEQCAT_DATA", str(published_files))
