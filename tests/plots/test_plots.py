import numpy as np
import pytest
from matplotlib.figure import Figure
from sksurv.nonparametric import kaplan_meier_estimator

import survkern as sk
from survkern.plots.style import png


@pytest.fixture(scope="module")
def model(veteran):
    return sk.SurvivalSVM().fit(*veteran)


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize("variable", ["karno", "celltype"])
def test_an_effect_curve_is_the_explanation(model, veteran, ax, variable):
    assert sk.plots.effect(model, variable, ax=ax) is ax
    assert set(ax.lines[-1].get_ydata()) == set(model.explain(veteran[0])[variable])


def test_a_breakdown_sums_to_the_risk_however_many_variables(ax):
    X, y, _, _ = sk.make_cohort(noise=30)
    wide = sk.SurvivalSVM().fit(X, y)
    bars = sk.plots.breakdown(wide, X.iloc[4], ax).patches
    assert (len(bars), sum(bar.get_width() for bar in bars)) == (
        20,
        pytest.approx(wide.predict(X)[4]),
    )
    for refused in (lambda: sk.plots.breakdown(wide, X), lambda: sk.plots.nomogram(wide)):
        with pytest.raises(sk.DataError):
            refused()


def test_reading_the_nomogram_gives_the_models_survival(veteran, ax):
    X, y = veteran[0][["celltype", "karno"]], veteran[1]
    model = sk.SurvivalSVM().fit(X, y)
    sk.plots.nomogram(model, [90], ax)
    rows = [
        {t.get_text(): t.get_position()[0] for t in ax.texts if round(t.get_position()[1]) == k}
        for k in range(5)
    ]
    _, cells, karno, totals, survival = rows
    place = (cells["adeno"] + karno["70"]) * max(totals.values()) / max(map(float, totals))
    read = np.interp(
        place, list(survival.values()), [float(label[:-1]) / 100 for label in survival]
    )
    patient = X[:1].assign(celltype="adeno", karno=70)
    assert read == pytest.approx(model.predict_survival(patient, 90).iloc[0, 0], abs=0.01)


def test_risk_groups_use_out_of_fold_scores(model, veteran, ax):
    _, y = veteran
    high = y[model.out_of_fold_risk() > model.cut_points()[-1]]
    sk.plots.risk_groups(model, y, ax=ax)
    assert ax.lines[-1].get_ydata()[1:] == pytest.approx(
        kaplan_meier_estimator(high["event"], high["time"])[1]
    )
    labels = [text.get_text() for text in ax.texts]
    assert labels[labels.index("High") + 1] == str(len(high))


def test_calibration_on_new_patients(ax):
    X, y, _, _ = sk.make_cohort(5000)
    model = sk.SurvivalSVM().fit(X[:2000], y[:2000])
    sk.plots.calibration(model, y[2000:], 500, X[2000:], ax=ax)
    predicted, observed = np.concatenate(
        [line.get_xydata() for line in ax.lines if line.get_marker() == "o"]
    ).T
    assert len(predicted) == 5
    assert predicted == pytest.approx(observed, abs=0.06)


def test_names_stay_text(veteran, ax):
    name = r"$\broken{$ 具"
    model = sk.CoxPH().fit(veteran[0].rename(columns={"age": name}), veteran[1])
    assert png(sk.plots.importance(model, sk.plots.effect(model, name, ax)).figure).startswith(
        b"\x89PNG"
    )
