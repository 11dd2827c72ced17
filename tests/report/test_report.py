import base64
import html
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import survkern as sk
from survkern import cli
from survkern.report import cautions, folder, methods
from survkern.report.numbers import significant, with_interval
from survkern.report.page import Section
from survkern.report.study import Study

EXAMPLE = [str(sk.EXAMPLE_FILE), "--time", "days", "--event", "died"]


def words(path):
    page = re.sub(r"<style>.*?</style>", "", path.read_text("utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def table(path, name):
    return pd.read_csv(path.with_name(f"{path.stem}_files") / f"{name}.csv")


def study(model, X, y, **options):
    model.fit(X, y, **options)
    return Study.of(model, X, y, None, None, options.get("sample_weight"), options.get("groups"))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A file with patients' names, a row left out, a rare level, and markup for names."""
    place = tmp_path_factory.mktemp("report")
    frame = pd.read_csv(sk.EXAMPLE_FILE).rename(columns={"marker": "<script>=1"})
    frame["patient"] = [f"Secret{k}" for k in range(len(frame))]
    frame.loc[0, "days"], frame.loc[1, "site"] = np.nan, "SecretPlace"
    frame.to_csv(place / "cohort.csv", index=False)
    names = {"outcome_name": "death", "time_unit": "days", "drop_invalid": True}
    X, y = sk.read_cohort(place / "cohort.csv", "days", "died", id="patient", show=False, **names)
    X, y, new = X[:300], y[:300], (X[300:].assign(site=X["site"].iloc[2]), y[300:])
    model = sk.KernelCox().fit(X, y)
    external = sk.validate(model, *new, 365, subgroups="sex")
    sk.write_report(model, X, y, place / "report.html", external=external)
    return place / "report.html", model, X, y, external


def test_every_table_is_the_models_own(written):
    path, model, X, y, external = written
    groups = table(path, "risk-groups")
    assert groups["rows"].tolist() == np.bincount(model.predict_risk_group(X))[1:].tolist()
    internal = sk.validate_internally(model, X, y, 365).metrics
    assert table(path, "internal-metrics")["estimate"].tolist() == pytest.approx(
        internal["estimate"].tolist()
    )
    assert table(path, "external-metrics")["lower"].tolist() == pytest.approx(
        external.metrics["lower"].tolist()
    )
    ratios = table(path, "effects").set_index("term").loc["sex", ["hazard_ratio", "lower", "upper"]]
    assert ratios.tolist() == pytest.approx(model.hazard_ratios("sex").iloc[1].tolist())
    assert with_interval(*ratios) in words(path)
    tests = model.proportional_hazards_test(X, y)["p"]
    assert table(path, "proportional-hazards")["p"].tolist() == pytest.approx(tests.tolist())
    assert "This table is not from KernelCox" in words(path)


def test_it_describes_the_patients(written):
    path, _, X, y, _ = written
    assert table(path, "flow")["rows"].tolist() == [400, 1, 99, 300]
    facts = table(path, "outcome").set_index("statistic")["value"]
    parameters = pd.get_dummies(
        X.apply(lambda c: c if c.dtype.kind == "f" else c.astype(str)), drop_first=True
    ).shape[1]
    assert facts["Events per candidate parameter"] == pytest.approx(y["event"].sum() / parameters)
    assert facts["Median follow-up (reverse Kaplan-Meier)"] == sk.metrics.median_follow_up(y)
    patients = table(path, "patients").set_index("variable")
    assert patients.loc["age", "median"] == X["age"].median()
    assert patients.loc["sex", "patients"].tolist() == X["sex"].value_counts(sort=False).tolist()


def test_it_lists_no_patient_and_runs_nothing(written):
    path, *_ = written
    page, files = path.read_text("utf-8"), list(path.with_name("report_files").iterdir())
    texts = {file.name: file.read_text("utf-8") for file in files}
    assert [
        name
        for name, text in texts.items()
        if re.search(r"Secret\d|<script.*</svg", text, re.DOTALL)
    ] == []
    assert not re.search(r"Secret\d|<script|-0\.0+\b|https?:", page)
    assert "<script>=1" in words(path)
    assert "SecretPlace" not in texts["patients.csv"] + texts["effects.csv"] + texts["effects.svg"]
    assert max(len(pd.read_csv(file)) for file in files if file.suffix == ".csv") <= 101
    shown = {base64.b64decode(image).decode() for image in re.findall(r'base64,([^"]*)', page)}
    assert shown == {text for name, text in texts.items() if name.endswith(".svg")}
    assert "Time (days)" in texts["risk-groups.svg"]
    assert "Predicted risk at 365 days (death)" in texts["external-calibration.svg"]


def test_only_a_reports_own_files_are_replaced(tmp_path):
    def write(*names):
        section = Section("Tables")
        for name in names:
            section.data(name, pd.DataFrame({"count": [len(names)]}))
        folder.write(tmp_path / "r.html", "Title", [section])

    write("a", "b")
    (tmp_path / "r_files/mine.csv").write_text("mine")
    write("a")
    left = {file.name: file.read_text() for file in (tmp_path / "r_files").glob("*.csv")}
    assert left == {"a.csv": "count\n1\n", "mine.csv": "mine"}
    with pytest.raises(sk.DataError, match=r"mine\.csv"):
        write("a", "mine")
    for edited in "r_files/a.csv", "r_files/checksums.txt", "r.html":
        (tmp_path / edited).write_text("edited")
        with pytest.raises(sk.DataError, match=edited):
            write("a")
        assert (tmp_path / edited).read_text() == "edited"


def test_a_report_that_would_be_untrue_is_refused(veteran, tmp_path):
    X, y = veteran
    model, path = sk.KernelCox().fit(X, y), tmp_path / "r.html"
    assert Study.of(model, X, y, None, None, None, None).time == 62
    for refused, reason in (
        ((model, X[:100], y[:100], path), "fitted to"),
        ((model, X.assign(karno=X["karno"] - 10), y, path), "fitted to"),
        ((model.recalibrated(X, y), X, y, path), "recalibrated"),
        ((model, X, y, path, 5000), "5000"),
        ((sk.KernelCox().fit(X, y).set_params(kernel="linear"), X, y, path), "settings"),
    ):
        with pytest.raises(sk.DataError, match=reason):
            sk.write_report(*refused)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "options", "said", "unsaid"),
    [
        (sk.KernelCox(), {}, ["marginal likelihood", "No covariate was missing"], ["robust", "R's"]),
        (
            sk.KernelCox("linear", "celltype", [("trt", "karno")], {"b": ["age", "diagtime"]}),
            {"groups": np.arange(137) // 2, "sample_weight": np.linspace(0.5, 2, 137)},
            ["linear kernel on", "stratum of celltype", "trt:karno", "2 columns in 'b'", "69 groups", "sampling", "robust"],
            ["Each term's", "posterior"],
        ),
        (
            sk.SurvivalSVM(cv=3, rank_ratio=0.5, selector=sk.SignificanceSelector(level=0.01)),
            {},
            ["3-fold", "rank_ratio = 0.5", "2 were selected", "p < 0.01"],
            ["5-fold", "fixed"],
        ),
        (sk.SurvivalSVM("clinical", 1.0, cv=KFold(4)), {}, ["clinical", "was fixed", "KFold"], ["chosen"]),
        (sk.CoxPH(splines=True), {}, ["coxph", "karno (3 knots)"], ["penal"]),
        (sk.AFT("weibull"), {}, ["survreg", "weibull"], ["AIC"]),
    ],
)  # fmt: skip
def test_the_methods_follow_the_settings(veteran, model, options, said, unsaid):
    paragraph = methods.of_model(study(model, *veteran, **options))
    assert [phrase for phrase in (*said, *unsaid) if phrase in paragraph] == said


def test_gaps_and_kept_columns_are_told_of(veteran):
    X, y = veteran[0].assign(karno=veteran[0]["karno"].mask(np.arange(137) % 5 == 0)), veteran[1]
    assert "effect of its own" in methods.of_model(study(sk.KernelCox(), X, y))
    filled = study(sk.CoxPH(), X, y)
    assert "filled with the median" in methods.of_model(filled)
    said = " ".join(cautions.of_cohort(filled))
    assert ("'karno' (20%)" in said, "cannot be detected" in said) == (True, True)
    assert "--keep" not in said
    X.attrs["survkern.keep"] = ("age",)
    assert "'age' was kept on request" in " ".join(cautions.of_cohort(study(sk.CoxPH(), X, y)))


@pytest.mark.filterwarnings("ignore:Few patients had entered")
def test_causes_entry_and_blocks_without_r(tmp_path, monkeypatch):
    monkeypatch.setattr(sk.CoxPH, "fit", lambda *_: pytest.fail("It needed R."))
    random, rows = np.random.default_rng(0), 200
    signal, age = random.normal(size=(2, rows))
    genes = pd.DataFrame(random.normal(size=(rows, 250)) + signal[:, None]).add_prefix("g")
    times = random.exponential(20, (rows, 3)) / np.exp(np.outer(signal + age / 2, [0, 1, 0]))
    entry = random.uniform(40, 50, rows)
    y = sk.make_target(entry + times.min(1), times.argmin(1), 1, censored_value=0, entry=entry)
    X, path = genes.assign(age=age), tmp_path / "r.html"
    model = sk.KernelCox(blocks={"genes": list(genes)}).fit(X, y)
    sk.write_report(model, X, y, path, 55)
    page = words(path)
    for phrase in (
        "'genes' adds to the other variables",
        "more columns than patients",
        "few patients were at risk before time 41",
        "Risk from 41 to 55",
        "Cause-specific hazard ratio (95% CI)",
        "Aalen-Johansen curves",
        "competing cause 2",
        "There is no nomogram",
    ):
        assert phrase in page
    assert (
        table(path, "block-1")["column"].tolist()
        == model.leading_columns("genes", 15).index.tolist()
    )


def test_a_pipeline_is_validated_whole_and_its_patients_are_described_as_given(veteran, tmp_path):
    X, y = veteran
    scaled = FunctionTransformer(lambda X: X[["celltype"]].assign(karno=X["karno"] / 10))
    sk.write_report(
        make_pipeline(scaled, sk.AFT()).fit(X, y), X, y, path := tmp_path / "r.html", 90
    )
    direct = sk.validate_internally(sk.AFT(), X[["celltype", "karno"]], y, 90).metrics["estimate"]
    assert table(path, "internal-metrics")["estimate"].tolist() == pytest.approx(
        direct.tolist(), abs=1e-4
    )
    assert table(path, "patients").set_index("variable").loc["karno", "median"] == 60
    ratio = table(path, "effects").set_index("term").loc["karno"]
    high, low = map(float, ratio["contrast"].split(" vs "))
    coef = table(path, "coefficients").set_index("term").loc["karno", "coef"]
    assert ratio["time_ratio"] == pytest.approx(np.exp(coef * (high - low)))


def test_the_commands_report_the_saved_model(tmp_path):
    saved, report, outside = (tmp_path / name for name in ("m.json", "fit.html", "new.html"))
    fit = ["fit", *EXAMPLE, "--id", "patient", "--model", "recommended", "--out", saved]
    for arguments in (
        [*fit, "--report", report],
        ["validate", saved, *EXAMPLE, "--at", 365, "--report", outside],
    ):
        cli.main(list(map(str, arguments)))
    model = sk.load_model(saved)
    X, y = sk.read_cohort(sk.EXAMPLE_FILE, "days", "died", id="patient", show=False)
    groups = np.bincount(model.predict_risk_group(X))[1:]
    assert table(report, "risk-groups")["rows"].tolist() == groups.tolist()
    assert "is no log hazard ratio" in words(report)
    expected = sk.validate(model, X, y, 365).metrics["estimate"].tolist()
    assert table(outside, "validation-metrics")["estimate"].tolist() == pytest.approx(expected)
    assert "Validation of m.json on example_cohort.csv" in words(outside)


def test_numbers_keep_the_digits_that_matter():
    assert significant(-0.0000312) == "-3.12e-05"
    assert with_interval(0.99965, 0.99931, 0.99999) == "0.99965 (0.99931 to 0.99999)"
    assert with_interval(-0.00001, -0.02, 0.02) == "0.000 (-0.020 to 0.020)"
    assert with_interval(0.05, 0.0001, 25) == "0.05 (0.0001 to 25)"
