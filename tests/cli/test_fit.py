import io
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survkern as sk
from tests.export.models import FIXTURES, GENES, cohort

pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
FIT = "fit cohort.csv --time days --event died"


def c_index(printed):
    return float(re.search(r"Out-of-fold C-index (\S+)", printed)[1])


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ("", sk.KernelCox),
        ("--alpha 0.001", sk.SurvivalSVM),
        ("--kernel recommended", sk.SurvivalSVM),
        ("--model cox_splines", sk.CoxPH),
        ("--model aft", sk.AFT),
        ("--interactions auto", sk.KernelCox),
    ],
)
def test_each_model_is_saved_and_summed_up(run, options, kind):
    printed = run(f"{FIT} {options} --out model.json").out
    model = sk.load_model("model.json")
    assert type(model) is kind
    assert 0.6 < c_index(printed) < model.score(*sk.read_cohort("cohort.csv", "days", "died"))
    if model.fitted_.has_errors:
        ratio = model.hazard_ratios("sex", "male").squeeze()
        assert re.search("male vs female +" + " +".join(f"{x:.3f}" for x in ratio), printed)


def test_every_option_reaches_the_model(run):
    (X, genes, time, code), random = cohort(), np.random.default_rng(0)
    X = X[["age", "marker", "sex", "stage"]].astype({"stage": str}).join(genes)
    entry, weight = time * random.random(500) / 2, random.uniform(0.5, 2, 500)
    family = random.integers(100, size=500)
    X.assign(t=time, code=code, t0=entry, w=weight, family=family).to_csv("all.csv", index=False)
    printed = run(
        "fit all.csv --time t --event code --event-value 1 --censored-value 0 --entry t0 --weights w "
        "--cluster family --strata stage --block genes=g* --interactions marker:sex --out model.json"
    ).out
    model = sk.KernelCox(None, "stage", [("marker", "sex")], {"genes": GENES})
    model.fit(X, sk.make_target(time, code, 1, 0, entry), weight, family)
    table = pd.read_csv(io.StringIO(run("predict model.json all.csv --at 3 --given 1").out))
    lower, _ = model.incidence_interval(X, [3], given=1)
    assert table["incidence_lower_at_3"].to_numpy() == pytest.approx(
        lower[3.0].to_numpy(), abs=1e-6
    )
    assert all(words in printed for words in ("cause-specific", "marker:sex", "genes"))


def test_the_c_index_of_noise_is_a_half_though_columns_are_chosen(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(150, 300)).round(3)).add_prefix("g")
    table.assign(days=random.exponential(size=150), died=random.random(150) < 0.8).to_csv(
        "cohort.csv", index=False
    )
    assert c_index(run(f"{FIT} --out model.json").out) == pytest.approx(0.5, abs=0.08)


def test_exact_keeps_the_curves_and_the_change_is_that_of_the_real_patients(run):
    X, y = sk.read_cohort("cohort.csv", "days", "died")
    model = sk.SurvivalSVM().fit(X, y)
    assert str(model.save("own.json", X=X)) in run(f"{FIT} --model recommended --out a.json").err
    assert "coarse" not in run(f"{FIT} --model recommended --exact --out b.json").err
    assert sk.load_model("b.json").predict(X) == pytest.approx(model.predict(X), abs=1e-12)


def test_the_default_needs_no_r(run, monkeypatch):
    monkeypatch.setattr("survkern.r.calls.session", lambda: pytest.fail("R was started."))
    run(f"{FIT} --out model.json")


@pytest.mark.parametrize(
    ("options", "taken"),
    [
        ("--out package.json", "package.json"),
        ("--out run/run.json", "run/run.json"),
        ("--out new.json --report index.html", "index.html"),
        ("--out new.json --report model.json", "model.json"),
        ("--out new.json --report calculator.html", "calculator.html"),
        ("--out link.json", "package.json"),
    ],
)
def test_only_survkerns_own_file_of_the_same_kind_is_replaced(run, options, taken):
    shutil.copytree(FIXTURES / "run-v1", "run")
    shutil.copy(FIXTURES / "model-v1.json", "model.json")
    Path("package.json").write_text('{"name": "survkern-model"}')
    Path("link.json").symlink_to("package.json")
    Path("index.html").write_text("<!doctype html>\n<title>survkern report</title>")
    run("export model.json calculator.html")
    before = Path(taken).read_bytes()
    assert "is left as it is" in run(f"{FIT} {options}", status=1).err
    assert Path(taken).read_bytes() == before
    assert not Path("new.json").exists()
    run(f"{FIT} --out model.json")
    assert isinstance(sk.load_model("model.json"), sk.KernelCox)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--model cox --kernel linear", 2, "not both"),
        ("--model cox --alpha 1", 2, "cannot honour --alpha"),
        ("--model cox --interactions auto", 2, "cannot honour --interactions"),
        ("--kernel linear --strata sex", 2, "--model kernel_cox can"),
        ("--kernel linear --weights creatinine", 1, "KernelCox and CoxPH can"),
        ("--interactions age", 2, "COL:COL"),
        ("--interactions age:sexx", 1, "nearest names are 'sex'"),
        ("--at 365", 2, "needs --report"),
        ("--at 1e6 --report report.html", 1, "followed"),
    ],
)
def test_what_cannot_be_honoured_is_refused(run, options, status, message):
    assert message in run(f"{FIT} {options} --out model.json", status).err
    assert not Path("model.json").exists()


@pytest.mark.parametrize("effect", [0, 2])
def test_small_strata_do_not_give_their_outcomes_to_the_c_index(run, effect):
    random = np.random.default_rng(0)
    x = random.normal(size=2400)
    days = random.exponential(np.exp(-effect * x))
    table = pd.DataFrame({"x": x, "set": np.arange(2400) // 3, "days": days, "died": days < 1})
    table.assign(days=days.clip(max=1), w=np.sign(np.arange(2400) % 100)).to_csv(
        "sets.csv", index=False
    )
    printed = run("fit sets.csv --time days --event died --strata set --weights w --out m.json").out
    assert c_index(printed) == pytest.approx(0.85 if effect else 0.5, abs=0.06)
