import pytest

import survkern as sk
from survkern.datasets import authors_files


@pytest.fixture(scope="session")
def veteran():
    return sk.load_dataset("veteran")


@pytest.fixture(scope="session")
def lung():
    return sk.load_dataset("lung")


@pytest.fixture(scope="session")
def simulated():
    """Mixed columns, with no tied times."""
    return sk.make_cohort(120, seed=3)[:2]


@pytest.fixture
def authors():
    try:
        for name in authors_files.FILES:
            authors_files.locate(name)
    except authors_files.MissingFileError as missing:
        pytest.skip(str(missing))


@pytest.fixture
def no_authors(monkeypatch, tmp_path):
    monkeypatch.delenv("SURVKERN_DATA", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
