"""Targets, column kinds and the paper's cohorts."""

import functools
import hashlib
import http.server
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survkern as sk
from survkern.cohort import limits
from survkern.cohort.covariates import Covariates
from survkern.datasets import authors_files


@pytest.mark.parametrize(
    ("event", "value"),
    [([1, 0], None), ([True, False], None), ([1.0, 0.0], None), ([2, 1], 2), ([1, 2], "1"),
     (["Dead", "alive"], "dead"), ([3, 1], [3]), (pd.Categorical(["x", "y"]), "x")],
)  # fmt: skip
def test_event_codings(event, value):
    assert sk.make_target([1, 2], event, value).tolist() == [(True, 1.0), (False, 2.0)]


@pytest.mark.parametrize(
    ("time", "event", "value", "message"),
    [
        ([1, 2, 3], [1, 2, 2], None, r"2 \(2 rows\), 1 \(1 rows\).*event_value"),
        ([1, 2], ["yes", "no"], None, "event_value"),
        ([1, 2], [1, 2], 3, "never has the value 3"),
        ([1, 2], [1, None], None, "missing at positions 1"),
        ([1, -2], [1, 0], None, "positions 1"),
        ([np.nan, "x"], [1, 0], None, "positions 0, 1"),
        ([1], [1, 0], None, "same length"),
        (pd.to_timedelta([1, 2], "D"), [1, 0], None, "must be a number"),
        (pd.Series([1, 2]), pd.Series([1, 0], [1, 0]), None, "different indexes"),
    ],
)
def test_bad_targets(time, event, value, message):
    with pytest.raises(sk.DataError, match=message):
        sk.make_target(time, event, value)


def test_kinds_and_fills_come_from_the_dtypes():
    X = pd.DataFrame(
        {
            "number": [1, 2, 10, 20, None],
            "nullable": pd.array([1, 2, 9, None, None], "Int64"),
            "objects": pd.Series([1, 2.5, 3, None, None], dtype=object),
            "rank": pd.Categorical(["b", "b", "a", "a", None], list("cba"), ordered=True),
            "text": ["b", "B ", "a", "b", None],
            "flag": [True, False, True, None, True],
            "codes": pd.Categorical([10, 2, 2, 10, None], [10, 7, 2]),
        }
    )
    learned = [(v.kind, v.levels, v.fill) for v in Covariates.learn(X).schema]
    assert learned == [
        ("continuous", (), 6),
        ("continuous", (), 2),
        ("continuous", (), 2.5),
        ("ordinal", ("c", "b", "a"), 2),
        ("nominal", ("a", "b", "B "), 1),
        ("nominal", ("FALSE", "TRUE"), 1),
        ("nominal", ("10", "2"), 1),
    ]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.date_range("2020", periods=30), "datetime64"),
        ([f"P{k}" for k in range(30)], "like an ID"),
        (["<5", *map(str, range(29))], "numbers as text..'<5'"),
        ([1e-314, *[0] * 29], "varies by less"),
        ([np.inf, *range(29)], "infinite"),
        ([[k] for k in range(30)], "numbers or text"),
    ],
)
def test_columns_that_are_no_covariates(column, message):
    with pytest.raises(sk.DataError, match=f"'odd'.*{message}"):
        Covariates.learn(pd.DataFrame({"odd": column}))


@pytest.mark.parametrize("limit", ["rows", "columns", "levels", "regression terms"])
def test_limits(veteran, monkeypatch, limit):
    monkeypatch.setitem(limits.LIMITS, limit, 3)
    with pytest.raises(sk.DataError, match=f"{limit} are past the limit of 3"):
        sk.CoxPH().fit(*veteran)


@pytest.mark.parametrize(
    ("name", "shape", "events", "nominal"),
    [
        ("veteran", (137, 6), 128, ["trt", "celltype", "prior"]),
        ("lung", (228, 7), 165, ["sex"]),
        ("melanoma", (205, 5), 57, ["sex", "ulcer"]),
    ],
)
def test_rs_cohorts(name, shape, events, nominal):
    X, y = sk.load_dataset(name)
    assert (X.shape, y["event"].sum()) == (shape, events)
    assert list(X.select_dtypes("category")) == nominal
    assert X.isna().sum().sum() == (66 if name == "lung" else 0)


def test_the_two_breast_cancer_cohorts_are_coded_alike():
    (X, y), (new, y_new) = sk.load_dataset("rotterdam"), sk.load_dataset("gbsg")
    assert X.dtypes.equals(new.dtypes)
    assert [(part["event"] & (part["time"] <= 5)).sum() for part in (y, y_new)] == [1275, 285]
    assert new["size"].value_counts(sort=False).tolist() == [180, 453, 53]


def test_pancreatic(authors):
    X, y = sk.load_dataset("pancreatic")
    assert (X.shape, y["event"].sum(), X.select_dtypes("category").shape[1]) == ((124, 13), 73, 8)


@pytest.fixture
def server(tmp_path, monkeypatch, no_authors):
    """A stand-in for the authors' repository, on the loopback address."""
    served = tmp_path / "served/abc/Some folder/file(1).csv"
    served.parent.mkdir(parents=True)
    served.write_text("made up")
    entry = authors_files.AuthorsFile(
        "abc", "Some folder/file(1).csv", hashlib.sha256(b"made up").hexdigest()
    )
    monkeypatch.setitem(authors_files.FILES, "file.csv", entry)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SURVKERN_DOWNLOAD_URL", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served
        running.shutdown()


def test_downloads_only_on_request_and_then_uses_the_cache(server):
    with pytest.raises(sk.DataError, match="--download"):
        authors_files.locate("file.csv")
    assert authors_files.locate("file.csv", download=True).read_text() == "made up"
    server.unlink()
    assert authors_files.locate("file.csv").read_text() == "made up"


def test_a_wrong_file_is_refused(server, monkeypatch):
    server.write_text("changed")
    with pytest.raises(sk.DataError, match="Could not download"):
        authors_files.locate("file.csv", download=True)
    assert not Path("cache/file.csv").exists()
    monkeypatch.setenv("SURVKERN_DATA", ".")
    Path("file.csv").write_text("changed")
    with pytest.raises(sk.DataError, match="hash differs"):
        authors_files.locate("file.csv")
