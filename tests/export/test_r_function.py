import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survkern as sk
from survkern.errors import quietly
from tests.export.models import CASES, cohort, reloaded, saved, table_of
from tests.references import RSCRIPT

pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
SETUP = """
source("score.R")
stopifnot(identical(ls(), "predict_survkern"), identical(.packages(), "base"))
new <- utils::read.csv("new.csv", check.names = CHECK)
keep <- function(table, path) {
  cells <- do.call(paste, c(unname(lapply(table, sprintf, fmt = "%.17g")), sep = ","))
  header <- paste0('"', gsub('"', '""', names(table)), '"', collapse = ",")
  writeLines(c(header, cells), path, useBytes = TRUE)
}
said <- function(code) cat(tryCatch({code; "nothing"},
  error = function(e) paste("Error:", conditionMessage(e)),
  warning = function(w) paste("Warning:", conditionMessage(w))), "\\n")
"""


def in_base_r(model, new, code, locale="C", check_names=False):
    model.export("score.R")
    new.to_csv("new.csv", index=False)
    Path("use.R").write_text(SETUP.replace("CHECK", str(check_names).upper()) + code)
    command = [RSCRIPT, "--vanilla", "--default-packages=NULL", "use.R"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"LC_ALL": locale})
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode().splitlines()


def assert_same(path, expected):
    found = pd.read_csv(path, float_precision="round_trip")
    assert found.columns.tolist() == expected.columns.tolist()
    for name, column in expected.items():
        np.testing.assert_allclose(found[name], column, rtol=1e-10, atol=1e-10, err_msg=name)


@pytest.mark.parametrize("case", [*CASES, "version 1"])
def test_it_returns_the_columns_of_predict(case):
    model, new, times = saved(case)
    ratios = model.fitted_.has_errors
    code = f"""
    times <- c({", ".join(map(str, times))})
    keep(predict_survkern(new, times), "plain.csv")
    keep(predict_survkern(new[4, ]), "one.csv")
    keep(predict_survkern(new, times[-1], times[2], 4, TRUE, explain = TRUE,
      hazard_ratio = list({"age = 50, stage = NULL" * ratios})), "all.csv")
    keep(predict_survkern(new, times[-(1:2)], times[3]), "later.csv")
    """
    in_base_r(model, new, code)
    assert_same("plain.csv", table_of(model, new, times))
    assert_same("one.csv", table_of(model, new.iloc[[3]], []))
    references = {"age": 50, "stage": None} if ratios else {}
    options = {"groups": 4, "restricted_mean": True, "explain": True, "references": references}
    assert_same("all.csv", table_of(model, new, times[1:], given=times[1], **options))
    assert_same("later.csv", table_of(model, new, times[2:], given=times[2]))


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_names_and_levels_stay_text(locale):
    X, _, time, code = cohort()
    levels = {"lung": '"); stop("x', "skin": "肺 \\n `a` 😀", "rare": "%s"}
    names = {"age": 'âge "}); quit() #', "marker": "if", "sex": "a\u202eb\\"}
    X = X.replace(levels).rename(columns=names)
    y = sk.make_target(time, code == 1, outcome_name="\nquit()\n")
    model = reloaded(sk.KernelCox().fit(X, y))
    in_base_r(model, X, 'keep(predict_survkern(new, 2, explain = TRUE), "out.csv")', locale)
    assert_same("out.csv", table_of(model, X, [2], explain=True))
    assert Path("score.R").read_bytes().isascii()


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_other_spellings_are_read_as_in_python(locale):
    X, _, time, code = cohort()
    X = X.assign(
        stage=X.stage.map({"I": "AA", "II": "Aa", "III": "aa"}), centre=X.centre.astype("category")
    )
    X = X.rename(columns={"marker": "CA 19-9"})
    model = reloaded(sk.KernelCox("clinical").fit(X, sk.make_target(time, code == 1)))
    new = X.head(6).rename(columns={"age": "AGE"}).assign(
        site=["CÔLON", "co\u0302lon", " lung\u00a0", "Skin.", "\uff4cung", "colon"],
        stage=["AA", "Aa ", "aa.", "AA", "aa", "Aa"],
        centre=["01", "2.0", "1", "2", "x", "1"],
        sex="F",
    )  # fmt: skip
    in_base_r(model, new, 'keep(predict_survkern(new, 2, explain = TRUE), "out.csv")', locale, True)
    expected = table_of(model, new, [2], explain=True)
    assert_same("out.csv", expected)
    assert expected["effect_of_site"].nunique() == 4


def test_it_refuses_and_warns_where_python_does():
    model, new, _ = saved("competing, strata")
    new = new.iloc[6:].dropna().query("site != 'rare'")
    cases = {
        "new, 2": "nothing",
        "transform(new, age = age * 365), 2": "Error: Column 'age' runs from .* other units",
        "transform(new, age = replace(age, 2, -999)), 2": "Warning: .* -999 in row 2, far outside",
        "transform(new, age = 'old'), 2": "Error: Column 'age' must hold numbers",
        "transform(new, age = Inf), 2": "Error: Column 'age' is infinite",
        "transform(new, marker = NA), 2": "Warning: Missing values .* 'marker'",
        "transform(new, site = 'bone'), 2": "Warning: Column 'site' has levels .* 'bone'",
        "transform(new, stage = 'IV'), 2": "Error: .* no rank",
        "transform(new, centre = 1.5), 2": "Error: .* no baseline",
        "new[-1], 2": "Error: There is no column 'age'",
        "cbind(new, age = 1), 2": "Error: Duplicate column names",
        "new, 1000": "Error: .* at 1000 is unknown",
        "new, 1, given = 2": "Error: Times count",
        "new, 2, groups = 1": "Error: groups must",
        "new, hazard_ratio = list(sex = 'F')": "Error: 'sex' is no variable with a hazard ratio",
    }
    lines = in_base_r(model, new, "\n".join(f"said(predict_survkern({call}))" for call in cases))
    for line, pattern in zip(lines, cases.values(), strict=True):
        assert pd.Series([line]).str.match(pattern).item(), line
    with pytest.raises(sk.DataError, match="other units"), quietly():
        model.predict(new.assign(age=new.age * 365))


def test_rows_keep_their_order_across_batches_and_strata():
    model, new, _ = saved("competing, strata")
    many = new.sample(6000, replace=True, random_state=0)
    in_base_r(model, many, 'keep(predict_survkern(new), "out.csv")')
    assert_same("out.csv", table_of(model, many, []))


def test_a_block_in_other_units_is_refused():
    model, new, _ = saved("blocks")
    shifted = new.assign(
        **{name: column + 10 for name, column in new.filter(regex=r"^g\d").items()}
    )
    (line,) = in_base_r(model, shifted, "said(suppressWarnings(predict_survkern(new, 2)))")
    with pytest.raises(sk.DataError) as refusal:
        model.predict(shifted)
    assert line.strip() == f"Error: {refusal.value}"
