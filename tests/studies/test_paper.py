import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import survkern as sk
from survkern.resources import R_SCRIPTS
from survkern.studies.paper import authors as steps
from tests.references import RSCRIPT


def test_table_1_from_the_printed_weights():
    table = sk.worked_example().kernels()
    assert len(table) == 9
    # The weights are printed to four decimals, which moves one entry from 0.68855 to 0.6886.
    off = table[table["kernel"].round(4) != table["paper"]]
    assert off[["model", "patients"]].to_numpy().tolist() == [["aft_ensemble", "15 and 49"]]
    assert table["difference"].abs().max() < 0.00006


def test_the_ten_coefficients_and_the_claim_about_them(authors):
    table = sk.worked_example().coefficients()
    assert table["weight"].round(4).tolist() == table["paper"].tolist()
    wrong = table[table["significant"] != table["paper_significant"]]
    assert wrong[["model", "variable"]].to_numpy().tolist() == [
        ["cox_ensemble", "gender"],
        ["aft_ensemble", "N_Stage"],
    ]


def test_scenario_one_comes_back_as_published(authors, monkeypatch):
    """The twelve non-linear cells. The linear ones take minutes; the next test samples them."""
    models = steps.models()
    del models["linear"]
    monkeypatch.setattr(steps, "models", lambda: models)
    table = sk.reproduce(scenario="I", as_published=True, jobs=1).table2()
    assert (len(table), table["failed"].sum()) == (12, 0)
    assert table["test_c_difference"].abs().max() < 0.005


def test_the_authors_steps(authors):
    result = sk.reproduce(["lung", "melanoma"], ["I"], repeats=3, as_published=True, jobs=1)
    means = result.table2().set_index(["dataset", "model"])["test_c_mean"]
    assert means["lung", "linear"] < 0.58 < means["lung", "clinical"]
    assert result.record.studies[1]["patients"]["events"] == 148
    assert "inverted" in result.notes()["melanoma"]
    assert [steps.cohort("pancreatic", s, False)[0].shape[1] for s in ("I", "II")] == [17, 13]


def test_the_authors_search_is_seeded_and_counts_source_variables(authors):
    first, second = (
        sk.reproduce("veteran", "III", repeats=2, as_published=True, search="stepwise", jobs=1)
        for _ in "12"
    )
    assert first.scores.equals(second.scores)
    assert {"age", "karno"} <= set(first.selected["variable"]) <= set(sk.load_dataset("veteran")[0])
    assert not first.selected.duplicated().any()


def test_without_the_authors_files(no_authors):
    with pytest.warns(sk.DataWarning, match="Skipping pancreatic.*--download"):
        result = sk.reproduce(
            scenario="II", repeats=1, select="significance", baselines=True, jobs=1
        )
    assert result.scores["dataset"].unique().tolist() == ["veteran", "lung", "melanoma"]
    assert result.table2()["test_c_paper"].isna().tolist() == ([False] * 4 + [True] * 2) * 3
    for settings in ({"dataset": "pancreatic"}, {"as_published": True}):
        with pytest.raises(sk.DataError, match="--download"):
            sk.reproduce(**settings)


@pytest.mark.parametrize(
    "settings",
    [{"dataset": "liver"}, {"scenario": "IV"}, {"as_published": True, "repeats": 101},
     {"as_published": True, "select": "significance"}],
)  # fmt: skip
def test_bad_settings(settings):
    with pytest.raises(sk.DataError):
        sk.reproduce(**settings)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return sk.reproduce(["veteran", "lung"], repeats=2, jobs=1, out=out)


def crosscheck(folder):
    return subprocess.run(
        [RSCRIPT, R_SCRIPTS / "crosscheck.R", folder], capture_output=True, text=True
    )


def test_the_outputs(saved):
    tables = [f"table{n}.{kind}" for n in ("1-kernels", 2, 3, 4) for kind in ("csv", "md", "tex")]
    figures = ["figure-scores.png", "figure-selection-II.png", "figure-selection-III.png"]
    assert {*tables, *figures} <= {path.name for path in saved.folder.iterdir()}
    table2, scores = (pd.read_csv(saved.folder / name) for name in ("table2.csv", "scores.csv"))
    row = table2.query("dataset == 'lung' and scenario == 'III' and model == 'clinical'").squeeze()
    mean = scores.query(
        "dataset == 'lung' and scenario == 'III' and model == 'clinical'"
    ).test_c.mean()
    assert (row.test_c_paper, row.test_c_difference) == pytest.approx((0.6304, mean - 0.6304))
    assert r"cox\_ensemble" in (saved.folder / "table2.tex").read_text()
    table3 = pd.read_csv(saved.folder / "table3.csv").set_index(["dataset", "variable"])
    assert table3.loc["lung"].loc[["age", "sex"], "percent"].tolist() == [100, 100]


def test_r_agrees(saved):
    done = crosscheck(saved.folder)
    assert (done.returncode, done.stdout.count(" ok")) == (0, 4), done.stderr


@pytest.mark.parametrize(
    ("file", "column", "check"),
    [
        ("scores.csv", "test_c", "c_index"),
        ("crosscheck/coefficients.csv", "coef", "coefficients"),
        ("crosscheck/weights.csv", "weight", "weights"),
        ("crosscheck/cohort-1.csv", "v3", "gram"),
    ],
)
def test_r_catches_tampering(saved, file, column, check):
    shutil.copytree(saved.folder, "run")
    table = pd.read_csv(Path("run", file))
    table.loc[: 10 if check == "gram" else 0, column] += 0.01
    table.to_csv(Path("run", file), index=False)
    done = crosscheck("run")
    assert done.returncode == 1
    assert any(line.startswith(check) and "FAILED" in line for line in done.stdout.splitlines())


def test_r_agrees_on_an_awkward_cohort():
    X, y, _, _ = sk.make_cohort(90, censoring=0.5)
    X.loc[::6, ["stage", "site", "age"]] = None
    X["=rare"] = [
        "none died" if k % 9 == 0 and not died else "usual" for k, died in enumerate(y["event"])
    ]
    X["once"] = ["odd"] + ["same"] * 89
    X["twice"] = 2 * X["marker"]
    y["time"][:2] = 0
    models = ["cox", "aft", "linear", "clinical", "cox_range", "aft_ensemble", "recommended"]
    sk.compare(X, y, models, repeats=4, name="=odd, name", out="run", crosscheck=True)
    done = crosscheck("run")
    assert done.returncode == 0, done.stdout + done.stderr
    sk.compare(X, y, "cox", repeats=1, out="private")
    assert "--crosscheck" in crosscheck("private").stderr
