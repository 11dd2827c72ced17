import io
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survkern as sk
from survkern.cli.output import write_fully
from tests.export.models import FIXTURES, saved
from tests.references import in_python

pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")


def predicted(run, case, options):
    model, new, _ = saved(case)
    model.save("model.json")
    new.to_csv("new.csv", index=False)
    printed = run(f"predict model.json new.csv {options}").out
    return model, new, pd.read_csv(io.StringIO(printed), float_precision="round_trip")


def test_every_column_equals_the_python_call(run):
    options = "--at 3 --given 0.5 --groups 4 --restricted-mean --hazard-ratio AGE=50 --explain"
    model, new, table = predicted(run, "competing, strata", options)
    ratios = model.hazard_ratios("age", new["age"].tolist(), 50)
    expected = {
        "risk": model.predict(new),
        "risk_group": model.predict_risk_group(new, 4),
        "median_survival": model.predict_median_survival(new, 0.5),
        "survival_at_3": model.predict_survival(new, [3], 0.5),
        "survival_lower_at_3": model.survival_interval(new, [3], 0.5)[0],
        "survival_upper_at_3": model.survival_interval(new, [3], 0.5)[1],
        "incidence_at_3": model.predict_incidence(new, [3], 0.5),
        "incidence_lower_at_3": model.incidence_interval(new, [3], 0.5)[0],
        "incidence_upper_at_3": model.incidence_interval(new, [3], 0.5)[1],
        "competing_2_at_3": model.predict_incidence(new, [3], 0.5, cause=2),
        "restricted_mean_at_3": model.predict_restricted_mean(new, 3, 0.5),
        "hazard_ratio_of_age": ratios["hazard_ratio"],
        "hazard_ratio_lower_of_age": ratios["lower"],
        "hazard_ratio_upper_of_age": ratios["upper"],
        **model.explain(new).add_prefix("effect_of_"),
    }
    assert table.columns.tolist() == list(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(table[name], np.ravel(values), atol=1e-12, err_msg=name)


def test_a_hazard_ratio_follows_each_patients_partner_in_an_interaction(run):
    model, new, table = predicted(run, "kernel cox", "--hazard-ratio sex")
    ratio = np.exp(model.predict(new) - model.predict(new.assign(sex="F")))
    assert table["hazard_ratio_of_sex"].to_numpy() == pytest.approx(ratio)
    assert np.ptp(ratio[new.sex == "M"]) > 1


def test_a_version_1_model_has_its_released_columns(run):
    line = f"predict {FIXTURES}/model-v1.json {FIXTURES}/model-v1-patients.csv --at 365"
    assert (
        run(line).out.partition("\n")[0].endswith("risk,risk_group,median_survival,survival_at_365")
    )
    assert "no hazard ratios" in run(f"{line} --hazard-ratio age", status=1).err
    assert "before given" in run(f"{line} --given 400", status=1).err


def test_escape_codes_never_reach_the_terminal(run):
    table = pd.read_csv("cohort.csv").replace({"lung": "l\x1b]0;x\x07", "S001": "\x9b2J"})
    table.rename(columns={"age": "a\x1b[31m", "died": "d\u202e"}).to_csv("cohort.csv", index=False)
    outcome = "cohort.csv --time days --event d\u202e --id patient"
    for line in (
        f"fit {outcome} --out m\x1bc.json",
        "predict m\x1bc.json cohort.csv --id patient --explain",
        f"validate m\x1bc.json {outcome} --at 365 --subgroup site",
        "export m\x1bc.json \x1bc.csv",
    ):
        text = "".join(run(line))
        assert r"\x1b" in text
        assert text.replace("\n", "").isprintable(), line
    assert run("predict \x1bc.json cohort.csv", status=2).err.strip().isprintable()


def test_predict_and_export_start_without_the_slow_imports():
    model, patients = FIXTURES / "model-v1.json", FIXTURES / "model-v1-patients.csv"
    in_python(
        f"import sys; from survkern.cli import main; main(['predict', '{model}', '{patients}']); "
        f"main(['export', '{model}', 'page.html']); "
        "assert not {'sklearn', 'rpy2', 'matplotlib', 'scipy.stats'} & set(sys.modules)"
    )


def test_short_writes_are_continued():
    class Slow(io.BytesIO):
        def write(self, content):
            return super().write(content[:7])

    write_fully(stream := Slow(), b"0123456789" * 10)
    assert stream.getvalue() == b"0123456789" * 10


def test_a_full_disk_is_an_error_with_unbuffered_output(run):
    sk.KernelCox().fit(*sk.read_cohort("cohort.csv", "days", "died")).save("model.json")
    with Path("out.csv").open("wb") as out:
        done = subprocess.run(
            [sys.executable, "-Bu", "-m", "survkern", "predict", "model.json", "cohort.csv"],
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        )
    assert (done.returncode, os.path.getsize("out.csv")) == (1, 5000)
    assert done.stderr.endswith("File too large\n")
