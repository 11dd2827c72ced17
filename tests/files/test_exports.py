"""Simulated files in the shapes of real exports. Each holds clean.csv's patients, or a fault."""

import re
import time
from pathlib import Path

import pandas as pd
import pytest

import survkern as sk
from survkern.cli import main
from tests.references import in_python

INPUTS = Path(__file__).parent / "inputs"
CLEAN = pd.read_csv(INPUTS / "clean.csv")
GDC = {"time": "diagnoses.days_to_last_follow_up", "event": "demographic.vital_status"}
TWO_TIMES = {"time": "days_to_death", "event": "vital_status"}
BIOTAB = {"time": "death_days_to", "event": "vital_status", "encoding": "cp1252"}
pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")


def read(name, time="days", event="died", **options):
    return sk.read_cohort(INPUTS / name, time, event, show=False, **options)


def fit(name, time="days", event="died", **options):
    flags = [f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in options.items()]  # fmt: skip
    main(["fit", str(INPUTS / name), "--time", time, "--event", event, "--out", "m.json", *flags])


STOPS = [
    ("noise_twice.csv", {}, "600 rows seem to be 300 patients: column 'study_id' repeats 'P0'.*--repeated first"),
    ("noise_twice.csv", {"drop": "study_id"}, "300 patients"),
    ("repeats_record_id.csv", {}, "30 patients: column 'record_id'.*--repeated cluster"),
    ("repeats_numeric_id.csv", {}, "24 patients: column 'RANDID'"),
    ("repeats_numeric_id.csv", {"use": "age"}, "24 patients: column 'RANDID'"),
    ("repeats_hidden_by_id.tsv", {"id": "sample"}, "30 patients: column '_PATIENT'"),
    ("gdc_clinical.tsv", GDC, r"2 problems.*30 patients: column 'cases.submitter_id'.*'demographic.days_to_death' \(it equals the time"),
    ("leak_event_copy.csv", {}, r"'vital_status' \(no events where it is 'Alive'.*--drop.*--use.*--keep"),
    ("leak_months.csv", {}, r"away: 'os_months' \(it equals the time, in another unit, in \d+% of its rows\)\. "),
    ("leak_cause_of_death.csv", {}, r"'cause' \(no events where it is 'none'"),
    ("leak_second_endpoint.csv", {}, r"'relapse_days' \(it equals the time in 63%"),
    ("two_time_columns.tsv", TWO_TIMES, "16 of the 16 without.*--censor-time"),
    ("two_time_columns.tsv", TWO_TIMES | {"drop_invalid": True}, "would bias.*--censor-time"),
    ("dates_yyyymmdd.csv", {"time": "last_date"}, "'last_date' seems to hold dates.*--start"),
    ("dates_day_numbers.csv", {"time": "exit"}, "'exit' seems to hold dates.*nowhere near zero.*--start"),
    ("dates_only.csv", {"time": "last_seen"}, "'last_seen' holds dates.*--start"),
    ("event_not_reported.csv", {"event_value": "Dead"}, r"'died' is missing in row\(s\) 5, \d+, \d+\. .*--drop-invalid"),
    ("no_header.data", {}, "seems to have no header"),
    ("transposed.csv", {}, "seems to be transposed"),
    ("codes_and_units.csv", {}, "2 problems.*'cluster' should hold numbers.*'4a-'.*'age_band' should hold numbers.*'60 years'"),
    ("chinese_gbk.csv", {}, "--encoding.*cp1252.*utf-16.*gbk.*cp949.*shift_jis"),
    ("stray_AZ.xlsx", {}, "cell AZ1048576"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "options", "message"), STOPS, ids=[row[0] for row in STOPS])
def test_it_stops_and_says_why(name, options, message, capsys):
    with pytest.raises(sk.DataError, match=re.compile(message, re.DOTALL)):
        read(name, **options)
    with pytest.raises(SystemExit, match="1"):
        fit(name, **options)
    assert re.search(message, capsys.readouterr().err)


AS_CLEAN = [
    ("clean.csv", {}),
    ("leak_event_copy.csv", {"drop": "vital_status"}),
    ("leak_second_endpoint.csv", {"use": "age,sex,stage"}),
    ("codes_and_units.csv", {"use": "age,sex,stage"}),
    ("two_time_columns.tsv", TWO_TIMES | {"censor_time": "days_to_last_follow_up"}),
    ("dates_yyyymmdd.csv", {"time": "last_date", "start": "diagnosis_date"}),
    ("dates_day_numbers.csv", {"time": "exit", "start": "diag"}),
    ("dates_only.csv", {"time": "last_seen", "start": "diagnosed"}),
    ("biotab.txt", BIOTAB | {"censor_time": "last_contact_days_to", "use": "age,gender,stage"}),
    *((f"cohort.{kind}", {}) for kind in ("sav", "dta", "xpt", "parquet", "csv.gz", "RData")),
    ("spaces.dat", {}),
]


@pytest.mark.parametrize(("name", "options"), AS_CLEAN, ids=[row[0] for row in AS_CLEAN])
def test_it_gives_the_clean_cohort(name, options):
    X, y = read(name, **options)
    assert y.tolist() == list(zip(CLEAN["died"] == 1, CLEAN["days"], strict=True))
    assert X.to_numpy().tolist() == CLEAN[["age", "sex", "stage"]].to_numpy().tolist()
    assert y.dtype.metadata["survkern"]["time_unit"] == "days"


def test_the_commands_take_the_same_options(capsys):
    fit("biotab.txt", **BIOTAB, censor_time="last_contact_days_to", use="age,gender,stage")
    said = capsys.readouterr().err
    assert "Dead = event (44); Alive = censored (16)" in said
    assert (
        "Rows read (62); Left out: a header, a total or a note (2); Patients analysed (60)" in said
    )
    main(["predict", "m.json", str(INPUTS / "biotab.txt"), "--encoding", "cp1252"])
    assert [line[:6] for line in capsys.readouterr().out.splitlines()[1:]] == CLEAN[
        "patient"
    ].tolist()


def test_repeated_noise_has_one_row_or_one_label_each():
    X, _ = read("noise_twice.csv", repeated="first")
    assert X.shape == (300, 6)
    X, _ = read("noise_twice.csv", repeated="cluster")
    assert (X.shape, X.index.name, X.index.nunique()) == ((600, 6), "study_id", 300)


def test_noise_stays_noise():
    for repeated in ("first", "cluster"):
        model = sk.SurvivalSVM().fit(*(cohort := read("noise_twice.csv", repeated=repeated)))
        assert sk.concordance(cohort[1], model.out_of_fold_risk()) == pytest.approx(0.5, abs=0.07)


def test_a_strong_binary_predictor_raises_no_alarm():
    assert read("binary.csv")[0].shape == (600, 1)


def test_gdc():
    X, y = read("gdc_clinical.tsv", **GDC, repeated="first", drop="demographic.days_to_death")
    assert (len(y), sk.reading_of(X).left_out) == (30, (("a patient's further rows", 30),))
    stage = X["diagnoses.ajcc_pathologic_stage"]
    assert stage.isna().any()
    assert all(level.startswith("Stage") for level in stage.cat.categories)


def test_gap_words():
    stage = read("gap_words.csv")[0]["stage"]
    assert (stage.isna().sum(), list(stage.cat.categories)) == (14, ["I", "II", "III", "IV"])


def test_an_event_that_is_not_reported_is_missing():
    _, y = read("event_not_reported.csv", event_value="Dead", drop_invalid=True)
    table = pd.read_csv(INPUTS / "event_not_reported.csv").query("died != 'Not Reported'")
    assert (len(y), y["event"].tolist()) == (57, (table["died"] == "Dead").tolist())


def test_codes_are_levels():
    X, _ = read("codes_and_units.csv", kinds={"cluster": "nominal"}, drop="age_band")
    assert "8198/3" in X["morphology"].cat.categories


def test_cbioportal():
    _, y = read("cbioportal.txt", "RFS_MONTHS", "RFS_STATUS")
    assert y["event"].tolist() == (CLEAN["died"] == 1).tolist()
    assert y.dtype.metadata["survkern"]["time_unit"] == "months"
    assert read("cbioportal.txt", "Relapse months", "Relapse status")[1].tolist() == y.tolist()


def test_excels_errors_are_gaps():
    assert read("excel_errors.csv")[0]["age"].isna().to_numpy().nonzero()[0].tolist() == [7, 30]


def test_a_named_encoding():
    names = pd.read_csv(INPUTS / "chinese_gbk.csv", encoding="gbk", nrows=1)
    id, age, sex, days, died = names
    X, y = read("chinese_gbk.csv", days, died, event_value=names[died][0], id=id, encoding="gbk")
    assert (list(X), y["event"].sum()) == ([age, sex], 44)


def test_a_far_cell_costs_little():
    started = time.process_time()
    assert read("stray_XFD102.xlsx")[0].shape == (100, 6)
    assert time.process_time() - started < 2
    done = in_python(
        "import contextlib, survkern as sk\n"
        f"with contextlib.suppress(sk.DataError): sk.read_cohort({str(INPUTS / 'stray_AZ.xlsx')!r}, 'days', 'died')\n"
        "print(open('/proc/self/status').read())"
    )
    assert int(re.search(r"VmHWM:\s+(\d+)", done.stdout)[1]) < 500_000
