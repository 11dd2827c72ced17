import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import survkern as sk
from survkern.cohort import limits
from tests.references import in_r

TABLE = pd.read_csv(sk.EXAMPLE_FILE).drop(columns="patient")[:60]
CLEAN = TABLE.to_csv(index=False)
pytestmark = pytest.mark.filterwarnings("ignore:Not used as covariates")


def read(content, name="cohort.csv", event="died", **options):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return sk.read_cohort(name, "days", event, **options)


def assert_clean(X, y):
    expected = TABLE.drop(columns=["days", "died"])
    assert y.tolist() == list(zip(TABLE["died"] == "yes", TABLE["days"], strict=True))
    assert [name.lower() for name in X] == list(expected)
    for (_, ours), (_, theirs) in zip(X.items(), expected.items(), strict=True):
        if theirs.dtype.kind == "O":
            assert ours.str.lower().tolist() == theirs.str.lower().tolist()
            assert len(ours.cat.categories) == theirs.nunique()
        else:
            np.testing.assert_array_equal(ours.to_numpy(), theirs.to_numpy(float), strict=True)


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
            writer.sheets[name]["A1"] = "A title"
    return content.getvalue()


def with_cell(column, value, row=3):
    return TABLE.astype({column: object}).assign(
        **{column: lambda t: t[column].mask(t.index == row, value)}
    )


SAME = {
    "clean": CLEAN,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "thousands": TABLE.assign(days=TABLE["days"].map("{:,}".format)),
    "points between thousands": TABLE.assign(days=TABLE["days"].map("{:_}".format))
    .to_csv(index=False, sep=";", decimal=",")
    .replace("_", "."),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "empty unnamed column": CLEAN.replace("\n", ",\n"),
    "commas after rows only": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "commas after the header only": CLEAN.replace("\n", ",,\n", 1),
    "title": "Trial 7, days to death\nExported,today\n\n" + CLEAN,
    "Excel's hint": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "empty rows": CLEAN.replace("yes\n", "yes\n\n,,,,,,,\n  \n"),
    "spaces": CLEAN.replace(",", " ,\u00a0"),
    "quotes after spaces": TABLE.to_csv(index=False, quoting=1).replace(",", ", "),
    "letter case": CLEAN.replace("days", "Days")
    .replace("age,", "AGE,")
    .replace(",male", ",Male", 9)
    .replace("yes", "YES", 3),
    "write.csv": TABLE.rename(index=lambda k: 2 * k + 1).to_csv(quoting=2, na_rep="NA"),
    "write.table": TABLE.rename(index=str).to_csv(sep="\t", index_label=False, quoting=2),
    "a dot for a gap": TABLE.to_csv(index=False, na_rep="."),
    "TCGA's gaps": TABLE.to_csv(index=False, na_rep="[Not Available]"),
    "0/1": TABLE.assign(died=1.0 * (TABLE["died"] == "yes")),
    "true/false": TABLE.assign(died=TABLE["died"] == "yes"),
    "dead/alive": TABLE.assign(died=TABLE["died"].map({"yes": "Dead", "no": "Alive"})),
    "workbook": workbook(notes=pd.DataFrame({"a": [1]}), data=TABLE),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_as_the_clean_file(form):
    assert TABLE["marker"].isna().any()
    assert_clean(*read(SAME[form], "cohort.xls"))


NOT_COVARIATES = {
    "Patient ID": np.arange(60) * 7 % 61 + 1000,
    "mrn": np.random.default_rng(0).integers(10**4, 10**5, 60),
    "X": np.arange(1, 61),
    "code": [f"A{k}" for k in range(60)],
    "seen": ["2020-01-31", "2021-12-01"] * 30,
    "operated": ["31/01/2020", "3 Feb 2021"] * 30,
    "visit": [20200131, 20211201] * 30,
    "date_of_birth": [20000, 25000] * 30,
    "history": [f"Seen {k} times, {k % 7} in hospital" for k in range(60)],
    "comments": ["moved away", None] * 30,
    "blank": None,
    "caseid": [3 * k + 1 for k in range(59, -1, -1)],
    "dxdate": [40000, 41000] * 30,
}


@pytest.mark.parametrize("name", NOT_COVARIATES)
def test_what_is_no_covariate_is_left_out_aloud(name):
    with pytest.warns(sk.DataWarning, match=f"Not used as covariates: '{name}'"):
        assert_clean(*read(TABLE.assign(**{name: NOT_COVARIATES[name]})))


def test_covariates_that_look_a_little_like_those_are_kept():
    extra = {"site_id": [1, 2, 3] * 20, "year": [2001, 2002] * 30, "dose": ["10 mg", "20 mg"] * 30,
             "treatment": ["None", "chemo"] * 30, "genotype": ["AA", "Aa", "aa"] * 20, "nodes": ["+", "-"] * 30,
             "PT": [k / 8 for k in range(60)], "arm": ["Decitabine 20", "Decitabine 10"] * 30, "GSTM1": ["null", "present"] * 30,
             "band": [f"{k}-{k + 4}" for k in range(0, 60, 5)] * 5}  # fmt: skip
    X, _ = read(TABLE.assign(**extra))
    assert X[list(extra)].astype(object).to_dict("list") == extra


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (TABLE.assign(died=[1, 2, 2] * 20), {}, r"2 \(40 rows\), 1 \(20 rows\).*--event-value"),
        (TABLE.assign(died=[0, 1, 2] * 20), {}, "--event-value"),
        (TABLE.rename(columns={"died": "censored"}), {"event": "censored"}, r"yes \(\d+ rows.*--event-value"),
        (TABLE.assign(Alive=[0, 1] * 30), {"event": "alive"}, "--event-value"),
        (with_cell("marker", "<5"), {}, "'marker'.*'<5' in row 5"),
        ("Title\n\n" + with_cell("age", "12 kg").to_csv(index=False).replace("\n", "\n \n", 2), {}, "'age'.*'12 kg' in row 9"),
        (workbook(data=with_cell("age", "12 kg")), {}, "'age'.*'12 kg' in row 7"),
        (TABLE.assign(age=TABLE["age"].astype(str) + " y"), {}, "'age' should hold numbers"),
        (with_cell("days", None), {}, r"'days' is missing in row\(s\) 5.*--drop-invalid"),
        (with_cell("days", -1), {}, r"'days' is negative in row\(s\) 5"),
        (with_cell("died", "NA"), {}, r"'died' is missing in row\(s\) 5"),
        (TABLE.assign(days="2020-01-01"), {}, "holds dates"),
        (TABLE.assign(Survival=TABLE["died"]), {"event": "survival"}, "--event-value"),
        (TABLE.assign(egfr=[f"{k % 20} mL/min/1.73m2" for k in range(60)]), {}, "'egfr' should hold numbers"),
        (TABLE.assign(obs=range(60), subject=[*range(10)] * 6), {}, "'subject' repeats"),
        ("days\tdied\tx\n998\t1\t2\n1.008\t0\t3\n", {}, "'1.008' in row 3.*--decimal"),
        ("days;died;x\n998;1;2\n1,008;0;3\n", {}, "--decimal"),
        ("days;died;x\n1;1;0;5\n2;0;1;6\n", {}, r"Row 2 .* 4 cell"),
        (CLEAN, {"event": "dide"}, "no column 'dide'.*nearest names are 'died'"),
        (CLEAN, {"drop": ["sxe"]}, "nearest names are .*'sex'"),
        (CLEAN, {"event": "days"}, "two roles"),
        (CLEAN.replace("sex", "Age", 1), {}, "Duplicate column names: 'age', 'Age'"),
        (TABLE.assign(patient_id=[1, *range(1, 60)]), {}, r"'patient_id' repeats '1' in row\(s\) 3"),
        (CLEAN.replace("yes\n", "yes,extra\n", 1), {}, r"Row 2 .* 9 cell\(s\), but the header has 8"),
        (CLEAN.replace(",yes\n", ',"yes\n', 1), {}, "Row 2 .*never closed"),
        ("days,died,x\n1,1,\"1,234\"\n2,0,\"2,345\"\n", {}, "'x' has '1,234' in row 2.*--decimal"),
        ("days;died;x\n1.234;1;2\n2;0;3\n", {}, "--decimal"),
        (CLEAN.replace("male", "mâle").encode("cp1252"), {}, "--encoding"),
        (CLEAN.encode("utf-16"), {}, "--encoding"),
        (CLEAN, {"kinds": {"stage": "ordinal"}}, "levels in order"),
        (CLEAN, {"kinds": {"stage": ["I", "II"]}}, "'III', 'IV', which its known levels lack"),
        (CLEAN, {"kinds": {"sex": "continuous"}}, "'sex' should hold numbers"),
        (workbook(a=TABLE, b=TABLE), {}, "--sheet"),
        (b"PK\x03\x04 broken", {}, "workbook"),
        (b"\x1f\x8b\x08 broken", {}, "cannot be unpacked"),
        (b"X\n\0\0 broken", {}, r"\.rds"),
        ("", {}, "is empty"),
        ('\n"', {}, "no header"),
        ("days,died,age\n", {}, "no rows"),
        (TABLE[["days", "died"]], {}, "no column that can be used"),
        (",".join(["days", "died", *map("c{}".format, range(100_000))]), {}, "limit of 100,000"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value[:99] and len(value) < 70 else "",
)  # fmt: skip
def test_errors_name_the_cause(content, options, message):
    with pytest.raises(sk.DataError, match=message):
        read(content, **options)


def test_options_settle_the_doubts(capsys):
    assert_clean(*read(TABLE.assign(died=1 + (TABLE["died"] == "no")), event_value=1))
    assert re.search(r"died +event +1 = event \(\d+\); 2 = censored", capsys.readouterr().err)
    assert_clean(*read(CLEAN.encode("utf-16"), encoding="utf-16"))
    assert_clean(*read(workbook(a=TABLE[:9], b=TABLE), sheet="b"))
    for mark, expected in ((",", 1.234), (".", 1234)):
        assert read('days,died,x\n1,1,"1,234"\n', decimal=mark)[0]["x"].item() == expected
    with pytest.warns(sk.DataWarning, match="Left out 1 rows"):
        X, y = read(with_cell("days", -1), drop_invalid=True)
    assert X["age"].tolist() == TABLE["age"].drop(3).tolist()
    assert y["time"].tolist() == TABLE["days"].drop(3).tolist()


def test_a_merged_cell_covers_all_its_rows():
    with pd.ExcelWriter("cohort.xlsx") as writer:
        TABLE.sort_values("site").set_index(["site", "age"]).to_excel(writer)
    X, _ = sk.read_cohort("cohort.xlsx", "days", "died")
    assert X["site"].tolist() == sorted(TABLE["site"])


@pytest.mark.parametrize("decimal", [None, ",", "."])
def test_a_workbooks_numbers_are_never_reread(decimal):
    content = workbook(a=TABLE.assign(ratio=1.125, typed="70,5"))
    assert read(content, decimal=decimal)[0].iloc[0][["ratio", "typed"]].tolist() == [1.125, 70.5]


def test_a_data_frame_gets_the_same_reading():
    frame = TABLE.assign(id=range(60), seen=pd.date_range("2020", periods=60))
    X, y = sk.read_cohort(frame, "days", "died", id="id")
    assert_clean(X, y)
    assert X.index[:2].tolist() == ["0", "1"]


def test_empty_rows_among_new_patients_with_no_id_get_a_warning():
    model = sk.CoxPH().fit(*read(CLEAN))
    Path("new.csv").write_text(CLEAN.replace("yes\n", "yes\n\n", 2))
    with pytest.warns(sk.DataWarning, match="2 empty row"):
        sk.read_patients("new.csv", model)


def test_kinds():
    table = TABLE.assign(n=np.arange(60), arm=[1, 2] * 30, grade=[10, 9, 2.5] * 20, who=range(60))
    kinds = {
        "N": "continuous",
        "arm": "nominal",
        "grade": "ordinal",
        "stage": ["iv", "III", "II", "I", "0"],
    }
    X, _ = read(table, kinds=kinds, id="who", drop="site")
    assert (X.index.name, X["n"].dtype, "site" in X) == ("who", float, False)
    assert [
        (list(X[name].cat.categories), X[name].cat.ordered) for name in ("arm", "grade", "stage")
    ] == [
        (["1", "2"], False),
        (["2.5", "9", "10"], True),
        (["iv", "III", "II", "I", "0"], True),
    ]


def test_rds_keeps_factors_and_their_order():
    in_r(
        "d$stage <- factor(d$stage, c('IV', 'III', 'II', 'I'), ordered = TRUE); "
        "d$site <- relevel(d$site, 'skin'); d$sex <- as.character(d$sex); d$died <- d$died == 'yes'; "
        "d$seen <- as.Date('2020-01-01') + d$age; d$at <- as.POSIXct(d$seen); "
        "d$days <- as.difftime(d$days, units = 'days'); "
        "class(d) <- c('tbl_df', 'tbl', 'data.frame'); saveRDS(d, 'cohort.rds'); "
        "d$age[1] <- NA; d$sex[1] <- NA; d$site <- factor(replace(paste(d$site), 1:2, c('', 'Skin '))); "
        "d$z <- scale(d$marker); d$y <- Surv(1:60); saveRDS(d, 'gaps.rds', compress = 'xz'); "
        "saveRDS(1:3, 'other.rds'); 0",
        d=TABLE,
    )
    X, y = sk.read_cohort("cohort.rds", "days", "died")
    assert_clean(X, y)
    assert (list(X["stage"].cat.categories), X["stage"].cat.ordered) == (
        ["IV", "III", "II", "I"],
        True,
    )
    assert X["site"].cat.categories[0] == "skin"
    assert sk.read_cohort("gaps.rds", "days", "died")[0].iloc[0].isna().tolist()[:4] == [
        True,
        True,
        False,
        True,
    ]
    with pytest.warns(sk.DataWarning, match="'y' .a matrix"):
        X, _ = sk.read_cohort("gaps.rds", "days", "died", drop=["seen", "at"])
    assert (list(X["site"].cat.categories), X["z"].std()) == (
        ["colon", "lung", "skin"],
        pytest.approx(1),
    )
    with pytest.raises(sk.DataError, match="data frame"):
        sk.read_cohort("other.rds", "days", "died")


def test_new_patients_read_the_same_alone_or_together():
    table = TABLE.assign(arm=["01", "2", "3b"] * 20, grade=[1, 2.5] * 30, dip=["-", "+"] * 30)
    X, y = read(table, kinds={"arm": "nominal", "grade": "ordinal", "dip": ["-", "+"]})
    model = sk.SurvivalSVM().fit(X, y)
    expected = model.predict(X)
    gap = table["marker"].isna().idxmax()
    for row in (0, 1, 2, gap):
        one = (
            table[row : row + 1]
            .iloc[:, ::-1]
            .rename(columns=str.upper)
            .replace("01", "1")
            .assign(note="x")
        )
        one.to_csv("one.csv", index=False, sep=";", decimal=",")
        assert model.predict(sk.read_patients("one.csv", model)).tolist() == [expected[row]]


def test_a_file_past_the_limit_is_not_read(monkeypatch):
    monkeypatch.setattr(limits, "LARGEST_FILE", 10)
    with pytest.raises(sk.DataError, match="past the limit"):
        read(CLEAN)


PIECES = [b",", b";", b"\t", b'"', b"\n", b"\r", b"\0", b"\xff", b" ", b"-", b"NA", b"1e999", b".", b"days",
          b"1,5", b"yes", "é٣".encode(), b"0x1", b"inf", b""]  # fmt: skip


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    st.sampled_from(
        [
            CLEAN[:400].rpartition("\n")[0].encode(),
            SAME["decimal commas"].encode(),
            SAME["workbook"],
            b"",
        ]
    ),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.sampled_from(PIECES)), max_size=6),
)
def test_any_damage_gives_a_cohort_or_our_own_error(content, edits):
    for place, cut, piece in edits:
        at = int(place * len(content))
        content = content[:at] + piece + content[at + cut :]
    try:
        X, y = read(content, show=False, drop_invalid=True)
        risk = sk.SurvivalSVM().fit(X, y).predict(X)
    except sk.DataError:
        return
    assert np.isfinite(risk).all()
