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


@pytest.mark.parametrize(
    "model",
    [
        sk.SurvivalSVM(),
        sk.SurvivalSVM(sk.LinearKernel(), 0.01, rank_ratio=0.5),
        sk.SurvivalSVM(sk.ClinicalKernel(ranges={"age": [0, 100]}), "cv"),
        sk.SurvivalSVM(
            sk.EnsembleKernel(sk.AFT("weibull")), selector=sk.SubsetSelector(keep=["age"])
        ),
    ],
)
def test_a_loaded_model_is_the_same_model(lung, model):
    X, y = lung
    model.fit(X, y).save("model.json")
    loaded = sk.load_model("model.json")
    assert everything(loaded, X).equals(everything(model, X))
    assert repr(loaded) == repr(model)
    assert (loaded.kernel_(X) == model.kernel_(X)).all()
    assert loaded.importance_.equals(model.importance_)
    if model.rank_ratio < 1:
        assert (loaded.predict_time(X) == model.predict_time(X)).all()
    loaded.save("again.json")
    assert Path("again.json").read_bytes() == Path("model.json").read_bytes()
    with pytest.raises(sk.DataError, match="no patients' scores"):
        loaded.out_of_fold_risk()


def test_version_1_still_opens():
    model = sk.load_model(FIXTURES / "model-v1.json")
    expected = pd.read_csv(FIXTURES / "model-v1-predictions.csv")
    X = sk.read_patients(FIXTURES / "model-v1-patients.csv", model)
    assert everything(model, X).to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-12)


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
        (lambda text: text.replace('"version":1', '"version":2'), "newer survkern"),
        (lambda text: text.replace('"version":1', '"version":0'), "no format version 0"),
    ],
)
def test_refusals(change, message):
    Path("model.json").write_text(change((FIXTURES / "model-v1.json").read_text()))
    with pytest.raises(sk.DataError, match=message):
        sk.load_model("model.json")


@given(st.data())
def test_any_edit_that_keeps_the_checksum_is_refused_or_predicts(data):
    file = json.loads((FIXTURES / "model-v1.json").read_text())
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
        result = everything(model, sk.read_patients(FIXTURES / "model-v1-patients.csv", model))
    except sk.DataError:
        return
    assert np.isfinite(result.drop(columns="median")).all(axis=None)


def test_a_full_disk_leaves_the_old_model(simulated, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("model.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        sk.SurvivalSVM().fit(*simulated).save("model.json")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("model.json", "old")]
