import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survkern as sk
from survkern.cli import main
from tests.files.samples import COVARIATES, TABLE, assert_same, read

pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
PLATELETS = np.random.default_rng(0).choice(np.arange(150_000, 450_000), 200, replace=False)


@pytest.mark.parametrize("values", [PLATELETS, np.arange(200) ** 2 + 7, PLATELETS.argsort()])
def test_a_possible_measurement_is_asked_about(values):
    table = TABLE.assign(x=values)
    with pytest.raises(sk.DataError, match=r"'x' may be IDs or measurements.*--id.*--drop.*--keep"):
        read(table)
    for option in ({"keep": "x"}, {"use": ["age", "x"]}, {"kinds": {"x": "continuous"}}):
        assert read(table, **option)[0]["x"].tolist() == values.tolist()
    assert_same(*read(table, id="x"))


def test_an_unused_column_never_matters():
    messy = TABLE.assign(
        a=[f"{k % 20} kg" for k in range(200)],
        b=["<5", 3] * 100,
        c=TABLE["died"],
        d=PLATELETS,
        e=1,
        f=2,
    )
    messy = messy.rename(columns={"f": "e"})
    with pytest.raises(
        sk.DataError,
        match=r"(?s)5 problems.*'d' may.*Duplicate.*'a' should.*'b' should.*'c' \(no ev",
    ):
        read(messy)
    assert_same(*read(messy, use=COVARIATES))
    assert_same(*read(messy, drop="a,b,c,d,e"))
    assert list(read(messy.rename(columns={"age": "age, y"}), use=["sex", "Age, y"])[0]) == [
        "sex",
        "age, y",
    ]
    with pytest.raises(sk.DataError, match=r"no covariates: 'patient' \(an ID\)"):
        read(TABLE, use=["age", "patient"])


def test_a_kept_suspect_is_recorded():
    table = TABLE.assign(again=TABLE["died"], days=TABLE["days"].mask(TABLE.index == 3))
    X, _ = read(table, keep="Again", drop_invalid=True)
    reading = sk.reading_of(X[X["age"] > 50])
    assert X.attrs["survkern.keep"] == ("again",)
    assert [name for name, _ in reading.kept] == ["again"]
    assert "Kept, though a suspect: 'again' (no events where it is 0" in reading.account()
    assert reading.file == "cohort.csv"
    assert reading.flow == [
        ("Rows read", 200),
        ("Left out: no valid outcome", 1),
        ("Patients analysed", 199),
    ]
    assert copy.deepcopy(reading) is reading
    assert sk.reading_of(pickle.loads(pickle.dumps(X))) == reading
    assert sk.reading_of(TABLE) is None
    X.to_parquet("X.parquet")  # Its attrs must be JSON.


def test_complete_cases_are_in_the_flow():
    X, y = read(TABLE.assign(age=TABLE["age"].mask(TABLE.index < 5)), complete_cases=True)
    assert_same(X, y, TABLE[5:])
    assert sk.reading_of(X).left_out == (("a missing covariate", 5),)


TEXT = TABLE.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)
MARGINS = {
    "units": f"{HEADER}\n,years,,,ng/mL,days,0=no 1=yes\n{BODY}",
    "dashes": f"{HEADER}\n,-,,,-,-,\n{BODY}",
    "labels": f"{HEADER}\nWho,Age,Sex,Stage,Marker,Time,Death\n{BODY}",
    "a header in the middle": TEXT.replace("AB-0100", f"{HEADER}\nAB-0100"),
    "a total": f"{TEXT}\nTotal,,,,,,{TABLE['died'].sum()}\n",
    "a mean": f"{TEXT}Mean,60.1,,,5.9,640,1\n",
    "a total in any language": f"{TEXT}Gesamt,,,,,{TABLE['days'].sum()},{TABLE['died'].sum()}\n",
    "a note": f"{TEXT}Exported on 3 May by the registry\n",
    "a note in the first column": f"{TEXT}Source: the registry,,,,,,\n",
}


@pytest.mark.parametrize("form", MARGINS)
def test_rows_that_are_no_patients_are_left_out_aloud(form):
    Path("cohort.csv").write_text(MARGINS[form])
    with pytest.warns(sk.DataWarning, match="Left out 1 row.* no patients"):
        X, y = read("cohort.csv")
    assert_same(X, y)
    assert sk.reading_of(X).rows_read == 201


@pytest.mark.parametrize(
    "row", ["AB-9999,old,f,I,high,long,x", "AB-9999,,,,,,", "AB-9999,<40,,,<1,>5,1"]
)
def test_a_patient_at_an_edge_is_not_passed_over(row):
    for text in (f"{TEXT}{row}\n", f"{HEADER}\n{row}\n{BODY}"):
        Path("cohort.csv").write_text(text)
        with pytest.raises(sk.DataError, match=r"row(\(s\))? (2|202)\b"):
            read("cohort.csv")


def test_gaps_among_numbers_can_be_levels_elsewhere():
    extra = {
        "dip": ["++", "+", "-", "--"] * 50,
        "race": ["unknown", "a", "b", "--"] * 50,
        "n": [1, 2, "Unknown", "--"] * 50,
    }
    X, _ = read(TABLE.assign(**extra))
    assert X[list(extra)].isna().sum().tolist() == [0, 50, 100]
    model = sk.CoxPH().fit(X[["age", "dip"]], read(TABLE)[1])
    assert sk.read_patients(TABLE[:1].assign(dip="--"), model)["dip"].tolist() == ["--"]


def test_escape_codes_never_reach_the_terminal(capsys):
    code = "\x1b]0;x\x07\x9b2J"
    table = TABLE.assign(**{f"a{code}": [f"b{code}", "c"] * 100, f"id {code} id": TABLE["patient"]})
    read(table, show=True)
    table.assign(died=[code, "x", "y", "z"] * 50).to_csv("bad.csv", index=False)
    with pytest.raises(SystemExit):
        main(["fit", "bad.csv", "--time", "days", "--event", "died", "--out", "m.json"])
    said = capsys.readouterr().err
    assert said.count(r"\x1b]0;x\x07\x9b2J") == 4
    assert said.replace("\n", "").isprintable()


def test_pandas_index_can_be_the_id():
    X, y = sk.read_cohort(TABLE.set_index("patient"), "days", "died", id="patient")
    assert_same(X, y)
    assert X.index.tolist() == TABLE["patient"].tolist()
    with pytest.raises(sk.DataError, match="200 patients"):
        sk.read_cohort(pd.concat([TABLE, TABLE[:1]]).set_index("patient"), "days", "died")
