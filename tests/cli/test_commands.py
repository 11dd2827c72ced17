import io
import re
from pathlib import Path

import pandas as pd
import pytest

import survkern as sk
from survkern.catalogue import MODELS
from survkern.evaluation.comparison.lineup import COX_MODELS
from tests.references import in_python

COHORT = "cohort.csv --time days --event died"
TABLE = pd.read_csv(sk.EXAMPLE_FILE)


def test_help_imports_nothing_heavy():
    done = in_python(
        "import sys, survkern.cli as c; c.main(['--help']); assert 'numpy' not in sys.modules"
    )
    assert all(
        name in done.stdout
        for name in ("reproduce", "compare", "fit", "predict", "export", "simulate")
    )


def test_fit_and_predict_equal_the_python_calls(run):
    said = run(f"fit {COHORT} --ordinal stage=I,II,III,IV --drop site --out model.json").err
    assert all(name in said for name in TABLE)
    printed = pd.read_csv(
        io.StringIO(run("predict model.json cohort.csv --at 365 --at 90.5 --explain").out)
    )
    X, y = sk.read_cohort(
        "cohort.csv",
        "days",
        "died",
        id="patient",
        drop=["site"],
        kinds={"stage": ["I", "II", "III", "IV"]},
    )
    model = sk.KernelCox().fit(X, y)
    assert printed["patient"].tolist() == X.index.tolist()
    assert printed["risk"].to_numpy() == pytest.approx(model.predict(X))
    assert printed.filter(like="survival_at").to_numpy() == pytest.approx(
        model.predict_survival(X, [365, 90.5]).to_numpy()
    )
    assert printed.filter(like="effect_of").sum(axis=1).to_numpy() == pytest.approx(printed["risk"])


def test_fit_options(run):
    kernel = "aft_range"
    run(f"fit {COHORT} --kernel {kernel} --alpha 0.01 --select significance --keep Creatinine "
        "--complete-cases --nominal sex --out model.json --report report.html --at 200")  # fmt: skip
    model = sk.load_model("model.json")
    assert (model.alpha_, repr(model.kernel)) == (0.01, repr(MODELS[kernel]().kernel))
    assert {"age", "creatinine"} <= set(model.kernel_.weights_.index)
    assert all(words in Path("report.html").read_text() for words in ("387 rows", "200 days"))


def test_compare_writes_one_self_contained_report(run):
    said = run(f"compare {COHORT} --repeats 2 --kernel clinical --metric ibs").out
    (folder,) = Path("results").iterdir()
    assert "The comparator is cox" in said
    assert pd.read_csv(folder / "scores.csv")["model"].tolist() == [*COX_MODELS, "clinical"] * 2
    page = (folder / "report.html").read_text()
    assert set(re.findall(r'(?:src|href)="(?!#)(.{10})', page)) == {"data:image"}
    assert page.count("<img") == 6
    assert all(words in page for words in ("Nadeau", "The comparator is cox"))
    files = [path for path in folder.rglob("*.*") if path.name != "report.html"]
    assert not any(b"S001" in path.read_bytes() for path in files)


def test_users_text_stays_text(run):
    odd = {"age": "=1+1", "marker": "<script>alert(1)</script>", "sex": 'sexe, "déclaré" `x`'}
    table = TABLE.rename(columns=odd).replace(
        {"lung": "<img src=x>", "skin": "@SUM(1)", "S001": "=cmd()"}
    )
    table.to_csv("cohort.csv", index=False)
    run(f"compare {COHORT} --repeats 2 --select significance --keep =1+1 --crosscheck --out run")
    run(f"fit {COHORT} --out model.json")
    Path("run/predicted.csv").write_text(run("predict model.json cohort.csv --explain").out)
    page = Path("run/report.html").read_text()
    assert "<script" not in page
    assert "<img src=x" not in page
    assert "&lt;script&gt;" in page
    for path in Path("run").rglob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str).stack()
        assert not cells.str.match("[=@+]", na=False).any(), path
    assert "'=1+1" in Path("run/selected.csv").read_text()


def test_reproduce(run, no_authors):
    said = run("reproduce --scenario I --scenario II --repeats 2 --jobs 1 --out run")
    assert re.search(r"Table 2, melanoma.*0\.8802.*Melanoma differs.*Table 3", said.out, re.DOTALL)
    assert [line for line in said.err.splitlines() if "pancreatic" in line and "--download" in line]
    assert len(pd.read_csv("run/scores.csv")) == 3 * 2 * 4 * 2
    assert "--search stepwise" in run("reproduce --as-published", status=1).err


def test_simulate(run):
    said = run("simulate --factor truth --model cox --repeats 2 --jobs 1 --out run").out
    assert re.search(r"truth +aft +0\.\d+ +\d+ \(", said)
    assert Path("run/figure-simulation.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit nothing.csv --time a --event b --out m", 2, "does not exist"),
        ("fit cohort.csv --time days --out m", 2, "--event"),
        ("fit cohort.csv --time dais --event died --out m", 1, "nearest names are 'days'"),
        ("fit cohort.csv --time days --event site --out m", 1, "--event-value"),
        (f"fit {COHORT} --out cohort.csv", 2, "different files"),
        (f"fit {sk.EXAMPLE_FILE} --time days --event died --out cohort.csv", 1, "something else"),
        (f"fit {COHORT} --out nowhere/m", 1, "no folder"),
        (f"fit {COHORT} --nominal age --continuous age --out m", 2, "two kinds"),
        ("predict cohort.csv cohort.csv", 1, "not a survkern model"),
        ("reproduce --repeats 0", 1, "repeats must be"),
        ("simulate --factor size", 1, "'rows'"),
        ("simulate --repeats 1 --out cohort.csv/run", 1, "Not a directory"),
    ],
)
def test_errors_are_one_line(run, line, status, message):
    said = run(line, status)
    assert (said.out, said.err.count("\n")) == ("", 1)
    assert message in said.err
    assert pd.read_csv("cohort.csv").equals(TABLE)
