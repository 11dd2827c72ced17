import collections
import errno
import hashlib
import json
import os
import pickle
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import survkern as sk

FIXTURES = Path(__file__).parents[1] / "fixtures"


def everything(model, X):
    return pd.concat(
        [
            pd.DataFrame({"risk": model.predict(X), "group": model.predict_risk_group(X)}, X.index),
            pd.Series(model.predict_median_survival(X), X.index, name="median"),
            model.predict_survival(X, [100, 400]).rename(columns=str),
            model.explain(X),
        ],
        axis="columns",
    )


def all_predictions(model, X):
    parts = [everything(model, X), model.predict_incidence(X, [400]).add_prefix("incidence ")]
    if model.fitted_.has_errors:
        limits = zip(("lower ", "upper "), model.incidence_interval(X, [400]), strict=True)
        parts += [limit.add_prefix(name) for name, limit in limits]
    return pd.concat(parts, axis="columns")


@pytest.mark.parametrize(
    "model",
    [
        sk.SurvivalSVM(),
        sk.SurvivalSVM(sk.LinearKernel(), 0.01, rank_ratio=0.5),
        sk.SurvivalSVM(sk.ClinicalKernel(ranges={"age": [0, 100]}), "cv"),
        sk.SurvivalSVM(
            sk.EnsembleKernel(sk.AFT("weibull")), selector=sk.SubsetSelector(keep=["age"])
        ),
        sk.KernelCox(strata="sex", interactions=[["age", "ph.ecog"]]),
        sk.KernelCox("clinical", penalty=1.0),
        sk.CoxPH(splines=True),
        sk.AFT(),
    ],
)
@pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
def test_a_loaded_model_is_the_same_model(lung, model):
    X, y = lung
    assert model.fit(X, y).save("model.json", exact=True) == (0, 0)
    loaded = sk.load_model("model.json")
    assert everything(loaded, X).equals(everything(model, X))
    assert repr(loaded) == repr(model)
    assert loaded.importance_.equals(model.importance_)
    if hasattr(model, "kernel_"):
        assert loaded.kernel_.weights_.equals(model.kernel_.weights_)
    if hasattr(model, "summary"):
        assert loaded.summary().equals(model.summary())
    if getattr(model, "rank_ratio", 1) < 1:
        assert (loaded.predict_time(X) == model.predict_time(X)).all()
    for exact in (True, False):
        model.save("model.json", exact)
        sk.load_model("model.json").save("again.json", exact)
        assert Path("again.json").read_bytes() == Path("model.json").read_bytes()
    with pytest.raises(sk.DataError, match="no patients' scores"):
        loaded.out_of_fold_risk()


def test_version_1_still_opens():
    model = sk.load_model(FIXTURES / "model-v1.json")
    expected = pd.read_csv(FIXTURES / "model-v1-predictions.csv")
    X = sk.read_patients(FIXTURES / "model-v1-patients.csv", model)
    assert everything(model, X).to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-12)


def test_version_1_keeps_its_kernel_and_can_be_saved_again():
    model = sk.load_model(FIXTURES / "model-v1.json")
    X = sk.read_patients(FIXTURES / "model-v1-patients.csv", model)
    assert np.linalg.eigvalsh(model.kernel_(X)).min() > 0
    assert (len(model.cv_scores_), model.converged_) == (7, True)
    with pytest.warns(sk.DataWarning, match="version 1 file"):
        model.save("model.json")
    assert everything(sk.load_model("model.json"), X).equals(everything(model, X))


@pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
@pytest.mark.parametrize("name", ["kernel-cox", "svm", "cox", "aft"])
def test_version_2_still_opens(name):
    model = sk.load_model(FIXTURES / f"model-v2/{name}.json")
    X = pd.read_csv(FIXTURES / "model-v2/patients.csv")
    expected = pd.read_csv(FIXTURES / f"model-v2/{name}.csv")
    assert all_predictions(model, X).to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-10)


def test_neither_a_file_nor_a_pickle_holds_the_rows(simulated):
    X, y = simulated
    model = sk.SurvivalSVM().fit(X.set_axis([f"patient {k}" for k in X.index]), y)
    model.save("model.json")
    ages = X["age"].to_numpy()[:4]
    assert b"patient 1" not in Path("model.json").read_bytes() + pickle.dumps(model)
    assert ages.tobytes() not in pickle.dumps(model)
    assert ",".join(map(str, ages)) not in Path("model.json").read_text()


def test_reformatting_is_no_damage():
    original = (FIXTURES / "model-v1.json").read_bytes()
    Path("model.json").write_bytes(msgspec.json.format(original).replace(b"\n", b"\r\n"))
    assert sk.load_model("model.json").alpha_ == sk.load_model(FIXTURES / "model-v1.json").alpha_


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-50], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: '{"a": 1}', "not a survkern model"),
        (lambda text: text.replace('"missing":0', '"missing":1'), "checksum"),
        (lambda text: text.replace('"version":1', '"version":3'), "newer survkern"),
        (lambda text: text.replace('"version":1', '"version":0'), "no format version 0"),
    ],
)
def test_refusals(change, message):
    Path("model.json").write_text(change((FIXTURES / "model-v1.json").read_text()))
    with pytest.raises(sk.DataError, match=message):
        sk.load_model("model.json")


EDITED = {
    "model-v1.json": "model-v1-patients.csv",
    **{
        f"model-v2/{name}.json": "model-v2/patients.csv"
        for name in ("kernel-cox", "svm", "cox", "aft")
    },
}


@pytest.mark.hypothesis
@pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
def test_any_edit_that_keeps_the_checksum_is_refused_or_predicts():
    endings = collections.Counter()
    given(st.sampled_from(list(EDITED)), st.data())(
        lambda name, data: endings.update([edit(name, data)])
    )()
    assert min(endings["refused"], endings["predicted"]) > 0.05 * endings.total()


def edit(name, data):
    file = json.loads((FIXTURES / name).read_text())
    parent, key = file, "model"
    while isinstance(parent[key], dict | list) and parent[key] and data.draw(st.integers(0, 9)):
        parent = parent[key]
        key = data.draw(
            st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
        )
    odd = [None, 0, -1, 1e308, -1e308, 10**30, "", "nominal", [], [1.0], [[1]], {}, True,
           {"estimator": "os.system", "parameters": {}}, {"estimator": "AFT", "parameters": {"x": 1}}]  # fmt: skip
    parent[key] = data.draw(st.sampled_from(odd))
    file["sha256"] = hashlib.sha256(msgspec.json.encode(file["model"])).hexdigest()
    Path("model.json").write_bytes(msgspec.json.encode(file))
    try:
        model = sk.load_model("model.json")
        result = all_predictions(model, pd.read_csv(FIXTURES / EDITED[name]))
    except sk.DataError:
        return "refused"
    assert np.isfinite(result.drop(columns="median")).all(axis=None)
    return "predicted"


def test_a_full_disk_leaves_the_old_model(simulated, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("model.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        sk.SurvivalSVM().fit(*simulated).save("model.json")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("model.json", "old")]
