import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import polars
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import survkern as sk
from survkern.cohort import limits
from tests.files.samples import COVARIATES, TABLE, assert_same, read
from tests.files.test_exports import INPUTS
from tests.references import in_r

pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
CODED = TABLE.assign(
    sex=TABLE["sex"].map({"m": 1, "f": 2}),
    stage=TABLE["stage"].map({"III": 1, "II": 2, "I": 3}),
    died=2 - TABLE["died"],
)
LABELS = {
    "sex": {1: "m", 2: "f"},
    "stage": {1: "III", 2: "II", 3: "I"},
    "died": {1: "Dead", 2: "Alive"},
    "age": {999: "Unknown"},
}


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels(write):
    write(CODED, "cohort.bin", variable_value_labels=LABELS)
    X, y = read("cohort.bin")
    assert_same(X, y)
    assert list(X["stage"].cat.categories) == ["III", "II", "I"]
    assert_same(*read("cohort.bin", event_value=1))
    assert (
        read("cohort.bin", kinds={"sex": "continuous"})[0]["sex"].tolist() == CODED["sex"].tolist()
    )
    write(
        CODED.assign(age=CODED["age"].mask(CODED.index == 0, 999)),
        "cohort.bin",
        variable_value_labels=LABELS,
    )
    assert read("cohort.bin")[0]["age"].isna().tolist() == [True] + [False] * 199


def test_declared_missing_codes_and_order():
    table = CODED.assign(marker=CODED["marker"].mask(CODED.index < 2, -9))
    pyreadstat.write_sav(
        table,
        "a.sav",
        variable_value_labels=LABELS,
        missing_ranges={"marker": [-9]},
        variable_measure={"stage": "ordinal"},
    )
    table = table.assign(marker=table["marker"].astype(object).replace(-9, "a"))
    pyreadstat.write_dta(
        table, "a.dta", variable_value_labels=LABELS, missing_user_values={"marker": ["a"]}
    )
    for name in ("a.sav", "a.dta"):
        X, _ = read(name)
        assert (X["marker"].isna().sum(), X["marker"].min() > 0) == (2, True)
        assert X["stage"].cat.ordered == (name == "a.sav")


@pytest.mark.parametrize("codec", [gzip, bz2, lzma])
def test_compressed_text(codec, monkeypatch):
    Path("cohort").write_bytes(codec.compress(TABLE.to_csv(index=False, sep="\t").encode()))
    assert_same(*read("cohort"))
    monkeypatch.setattr(limits, "LARGEST_FILE", 4000)
    with pytest.raises(sk.DataError, match="once unpacked, is past the limit"):
        read("cohort")


def test_polars():
    assert_same(*read(polars.DataFrame(TABLE.to_dict("list"))))


def test_opendocument():
    def cell(x):
        if isinstance(x, str):
            return f'<table:table-cell office:value-type="string"><text:p>{x}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{x}"/>'

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>"
        for row in [list(TABLE), *TABLE.to_numpy()]
    )
    with zipfile.ZipFile("cohort.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content><table:table table:name="a">{rows}</table:table></office:document-content>',
        )
    assert_same(*read("cohort.ods"))


def test_a_formula_with_no_saved_value_is_no_gap():
    TABLE.assign(twice=[f"=2*B{k + 2}" for k in range(200)]).to_excel("cohort.xlsx", index=False)
    book = openpyxl.load_workbook("cohort.xlsx")
    book.active["E4"] = "=1+1"
    book.create_sheet("far")["XFD1048576"] = " "
    book.save("cohort.xlsx")
    with pytest.raises(
        sk.DataError,
        match=r"(?s)'marker', row\(s\) 4: a formula with no saved.*'twice', row\(s\) 2, 3",
    ):
        read("cohort.xlsx")
    assert list(read("cohort.xlsx", use="age,sex")[0]) == ["age", "sex"]
    with pytest.raises(sk.DataError, match="cell XFD1048576"):
        read("cohort.xlsx", sheet="far")


def test_rs_files():
    in_r(
        "write.table(d, 'rows.txt'); write.table(d, 'bare.txt', quote = FALSE); "
        "other <- data.frame(a = 1:3); twin <- d; save(other, d, sum, file = 'one.RData'); "
        "save(d, twin, file = 'two.RData'); saveRDS(cbind(d, age = 1), 'twice.rds'); "
        "d$big <- structure(c(-0, (1:199 %% 9) * 2^-1074), class = 'integer64'); "
        "d$arm <- addNA(factor(c(NA, 'b', 'a', 'a'))); d$nested <- as.list(1:200); "
        "rownames(d) <- d$patient; saveRDS(d, 'odd.rds', compress = FALSE); 0",
        d=TABLE,
    )
    for name in ("rows.txt", "bare.txt", "one.RData"):
        assert_same(*read(name))
    with pytest.raises(sk.DataError, match=r"'d', 'twin' all have the columns.*--sheet"):
        read("two.RData")
    assert_same(*read("two.RData", sheet="twin"))
    with pytest.raises(sk.DataError, match="Duplicate column names: 'age', 'age'"):
        read("twice.rds")
    assert list(read("twice.rds", use="sex")[0]) == ["sex"]
    X, _ = read("odd.rds")
    assert list(X) == [*COVARIATES, "big", "arm"]
    np.testing.assert_array_equal(X["big"], [np.nan, *np.arange(1, 200) % 9])
    assert X["arm"].cat.codes.tolist() == [-1, 1, 0, 0] * 50


SEEDS = [
    (INPUTS / name).read_bytes()
    for name in (
        "cohort.sav",
        "cohort.dta",
        "cohort.xpt",
        "cohort.parquet",
        "spaces.dat",
        "cbioportal.txt",
        "dates_only.csv",
    )
]
SEEDS.append(gzip.decompress((INPUTS / "cohort.RData").read_bytes()))


@given(
    st.sampled_from(SEEDS), st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=3)), max_size=3)
)
def test_damage_gives_a_cohort_or_our_own_error(seed, edits):
    content = bytearray(seed)
    for place, piece in edits:
        at = int(place * len(content))
        content[at : at + len(piece)] = piece
    Path("damaged").write_bytes(content)
    names = {b"#Pat": ("RFS_MONTHS", "RFS_STATUS")}.get(seed[:4], ("days", "died"))
    options = {"start": "diagnosed"} if b"diagnosed" in seed else {}
    try:
        X, y = read("damaged", "last_seen" if options else names[0], names[1], **options)
    except sk.DataError:
        assert content != seed
    else:
        assert len(X) == len(y) <= 62
