"""The recipes in docs/files.md, on simulated files of those shapes."""

import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

from survkern.cli import main
from tests.files.samples import TABLE
from tests.files.test_exports import CLEAN, INPUTS
from tests.references import ROOT
from tests.test_docs import blocks

RECIPES = [
    shlex.split(text.replace("\\\n", ""))[1:] for text in blocks(ROOT / "docs/files.md", "console")
]
ROWS = {
    "gdc.json": 30,
    "tcga.json": 60,
    "cbioportal.json": 60,
    "seer.json": 201,
    "redcap.json": 200,
}


@pytest.fixture
def exports():
    shutil.copy(INPUTS / "gdc_clinical.tsv", "clinical.tsv")
    shutil.copy(INPUTS / "biotab.txt", "clinical_patient.txt")
    shutil.copy(INPUTS / "cbioportal.txt", "data_clinical_patient.txt")
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 60)), columns=CLEAN["patient"])
    genes.add_prefix("G", axis=0).rename_axis("Hugo_Symbol").to_csv("data_mrna.txt", sep="\t")
    seer = {
        "Patient ID": TABLE.index * 7919 % 10**5,
        "Age recode": [f"{age}-{age + 4} years" for age in TABLE["age"] // 5 * 5],
        "Sex": TABLE["sex"],
        "Histology": [f"{8100 + k % 12}/3" for k in range(199)] + ["Blank(s)"],
        "Year of diagnosis": 2000 + TABLE.index % 17,
        "Survival months": ["Unknown"] + [f"{days // 30:04}" for days in TABLE["days"][1:]],
        "Vital status recode": TABLE["died"].map({1: "Dead", 0: "Alive"}),
    }
    pd.DataFrame(seer).iloc[[*range(200), 5, 6]].to_csv("export.csv", index=False)
    seen = pd.Timestamp("2015-01-01") + pd.to_timedelta(TABLE["days"], "D")
    first = TABLE[["age"]].assign(centre=TABLE.index % 3, enrolled="2015-01-01")
    visits = pd.concat([first, TABLE[["died"]].assign(last_seen=seen)]).sort_index(kind="stable")
    visits.to_csv("redcap.csv", index_label="record_id")


@pytest.mark.parametrize("model", ROWS)
def test_recipe(model, exports, capsys):
    (arguments,) = [recipe for recipe in RECIPES if model in recipe]
    main(arguments)
    said = capsys.readouterr().err
    events, censored = re.search(r"= event \((\d+)\).*= censored \((\d+)\)", said).groups()
    assert int(events) + int(censored) == ROWS[model]
