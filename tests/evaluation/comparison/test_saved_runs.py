import json
import shutil
from pathlib import Path

import filelock
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import survkern as sk
from survkern.evaluation.comparison import comparison_methods

FIXTURES = Path(__file__).parents[2] / "fixtures"


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_folder_records_its_run_and_refuses_another(veteran, lung):
    first = sk.compare(*veteran, ["cox"], repeats=2, out="run")
    record = json.loads(Path("run/run.json").read_text())
    assert {"R", "survival", "Python", "numba"} <= set(record["software"])
    assert len(record["studies"][0]["seeds"]) == 2
    assert sk.load_results("run").scores.equals(first.scores)
    saved = snapshot("run")
    assert set(saved) == {
        Path("run", name) for name in ("run.json", "splits.jsonl", "scores.csv", ".lock")
    }
    older = veteran[0].assign(age=veteran[0]["age"] + 1)
    for cohort, settings in (
        (veteran, {"seed": 1}),
        (veteran, {"models": {"cox": sk.AFT()}}),
        ((older, veteran[1]), {}),
    ):
        with pytest.raises(sk.DataError, match="different run"):
            sk.compare(*cohort, **{"models": ["cox"], "repeats": 2, "out": "run"} | settings)
    with filelock.FileLock("run/.lock"), pytest.raises(sk.DataError, match="Another run"):
        sk.compare(*veteran, ["cox"], repeats=2, out="run")
    assert snapshot("run") == saved
    Path("scores.csv").write_text("mine")
    with pytest.raises(sk.DataError, match=r"already holds scores\.csv"):
        sk.compare(*lung, ["cox"], repeats=2, out=".")


def test_a_torn_line_is_run_again_but_not_with_other_software(veteran):
    whole = sk.compare(*veteran, ["cox"], repeats=3, out="run").scores
    journal, record = Path("run/splits.jsonl"), Path("run/run.json")
    journal.write_bytes(journal.read_bytes()[:-20])
    with pytest.warns(sk.DataWarning, match="2 of 3 splits"):
        sk.load_results("run")
    text = record.read_text()
    for old, new, message in (
        ('"R": "', '"R": "0', "begun with R 0"),
        ('"version": 2', '"version": 3', "newer survkern"),
        ("{", "", "damaged"),
    ):
        record.write_text(text.replace(old, new))
        with pytest.raises(sk.DataError, match=message):
            sk.compare(*veteran, ["cox"], repeats=3, out="run")
    record.write_text(text)
    assert sk.compare(*veteran, ["cox"], repeats=3, out="run").scores.equals(whole)
    assert sk.load_results("run").scores.equals(whole)


@pytest.mark.parametrize("name", ["run-v1", "run-v2"])
def test_a_run_of_each_version_opens_whole(name):
    folder = FIXTURES / name
    result, expected = sk.load_results(folder), pd.read_csv(folder / "scores.csv")
    numbers = [*result.metrics, "alpha", "n_train", "n_test"]
    pd.testing.assert_frame_equal(result.scores[numbers], expected[numbers], rtol=1e-12)
    selected = result.selected.to_csv(index=False, lineterminator="\n")
    assert selected == (folder / "selected.csv").read_text()


def test_a_version_1_run_keeps_its_test_and_says_so(veteran):
    result = sk.load_results(FIXTURES / "run-v1")
    with pytest.warns(sk.DataWarning, match="corrected resampled t-test"):
        (p_value,) = result.differences()["p_value"]
    gaps = np.diff(result.scores["test_c"].to_numpy().reshape(2, 2)).ravel()
    error = np.sqrt(gaps.var(ddof=1) * (1 / 2 + 133 / 267))
    assert p_value == pytest.approx(2 * stats.t.sf(abs(gaps.mean()) / error, 1))
    assert "corrected resampled t-test" in comparison_methods(result)
    shutil.copytree(FIXTURES / "run-v1", "run")
    with pytest.raises(sk.DataError, match="earlier survkern"):
        sk.compare(*veteran, ["cox"], repeats=2, out="run")


@pytest.mark.filterwarnings("error")
def test_a_version_2_run_keeps_its_halves():
    table = sk.load_results(FIXTURES / "run-v2").differences("cox")
    pd.testing.assert_frame_equal(table, pd.read_csv(FIXTURES / "run-v2/differences.csv"))
