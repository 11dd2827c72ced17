import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import survkern as sk
from tests.references import dense_solution

MODELS = [sk.KernelCox(), sk.SurvivalSVM()]


def with_genes(rows, genes, effect, seed=0):
    """Age and stage matter, and so may a pathway that a tenth of the genes follow."""
    random = np.random.default_rng(seed)
    pathway, age, stage = (
        random.normal(size=rows),
        random.normal(size=rows),
        random.integers(1, 5, rows),
    )
    expression = random.normal(size=(rows, genes))
    expression[:, : genes // 10] += pathway[:, None]
    X = pd.DataFrame(expression).add_prefix("g").assign(age=60 + 10 * age, stage=stage)
    time = random.exponential(np.exp(-0.6 * age - 0.4 * stage - effect * pathway))
    return X, sk.make_target(time, random.random(rows) < 0.7), list(X)[:genes]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("genes", [50, 1000])
def test_a_block_adds_its_signal_and_is_saved_by_column(model, genes):
    X, y, names = with_genes(1000, genes, effect=0.8)
    X.iloc[::9, 3] = np.nan
    clinical = clone(model).fit(X[["age", "stage"]][:200], y[:200])
    model = clone(model).set_params(blocks={"genes": names}).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > clinical.score(X[200:], y[200:]) + 0.04
    parts = model.explain(X.iloc[200:, ::-1])
    assert list(parts) == ["age", "stage", "genes"]
    assert parts.sum(axis=1).to_numpy() == pytest.approx(model.predict(X[200:]))
    assert (
        model.leading_columns("genes", genes // 10).index.isin(names[: genes // 10]).mean() > 0.25
    )
    model.save("model.json")
    saved = json.loads(Path("model.json").read_text())["model"]
    assert len(saved["causes"][0]["terms"][-1]["coef"]) == genes
    assert sk.load_model("model.json").explain(X)["genes"].equals(model.explain(X)["genes"])
    with pytest.raises(sk.DataError, match=r"block 'genes'.*Normalise"):
        model.predict(X.assign(**(X[names] + 30)))


@pytest.mark.parametrize("model", MODELS)
def test_wide_noise_does_no_harm_even_with_no_blocks_declared(model):
    X, y, _ = with_genes(2200, 2000, effect=0)
    clinical = clone(model).fit(X[["age", "stage"]][:200], y[:200]).score(X[200:], y[200:])
    with pytest.warns(sk.DataWarning, match="2,002 number columns.*'age', 'stage'"):
        model = clone(model).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > clinical - 0.01
    assert np.bincount(model.predict_risk_group(X[200:]))[1:] / 2000 == pytest.approx(
        1 / 3, abs=0.08
    )


def test_a_few_strong_genes_are_not_drowned_by_the_rest():
    X, _, names = with_genes(300, 2000, effect=0)
    time = np.random.default_rng(0).exponential(np.exp(-0.7 * X["g500"] + 0.7 * X["g900"]))
    y = sk.make_target(time, np.ones(300))
    model = sk.KernelCox(blocks={"genes": names}).fit(X, y)
    leading = model.leading_columns("genes", 3)
    assert leading[["g500", "g900"]].tolist() == pytest.approx([0.7, -0.7], abs=0.15)
    assert abs(leading.iloc[2]) < 0.02
    assert model.explain(X)["genes"].std() == pytest.approx(
        model.effects_["genes"].spread, rel=0.01
    )


def test_pairs_and_blocks_are_terms_of_the_svms_own_kernel():
    X, y, names = with_genes(50, 70, effect=0.8)
    X.loc[:7, "age"] = np.nan
    model = sk.SurvivalSVM(
        alpha=0.05, blocks={"genes": names}, interactions=[("age", "stage")]
    ).fit(X, y)
    objective, risk = dense_solution(model.kernel_(X), y, 0.05)
    assert model.objective_ == pytest.approx(objective, rel=1e-7)
    assert model.predict(X) == pytest.approx(risk - risk.mean(), abs=1e-5)
    peer = clone(model).set_params(solver="sksurv", curves=False).fit(X, y)
    assert peer.explain(X).to_numpy() == pytest.approx(model.explain(X).to_numpy(), abs=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_auto_finds_the_real_pair_and_no_other(model):
    X, y, _, _ = sk.make_cohort(500, shape="interaction")
    new = sk.make_cohort(2000, shape="interaction", seed=1)
    additive, found = (clone(model).set_params(interactions=k).fit(X, y) for k in (None, "auto"))
    assert list(found.effects_) == [*X, "marker:sex"]
    assert found.score(new.X, new.y) > additive.score(new.X, new.y) + 0.03
    assert found.explain(new.X).sum(axis=1).to_numpy() == pytest.approx(found.predict(new.X))
    additive_cohorts = (sk.make_cohort(200, seed=seed)[:2] for seed in range(8))
    assert sum(len(clone(found).fit(*cohort).effects_) > 8 for cohort in additive_cohorts) <= 1


def test_a_treatments_hazard_ratio_by_marker():
    X, y, _, _ = sk.make_cohort(3000, shape="interaction")
    model = sk.KernelCox(interactions=[("SEX", "marker")]).fit(X, y)
    for marker, truth in ((310, 0.3 - 1), (490, 0.3 + 1)):
        ratio = model.hazard_ratios("sex", ["male"], where={"marker": marker}).squeeze()
        assert ratio["lower"] < np.exp(truth) < ratio["upper"] < 1.7 * ratio["lower"]
    assert "sex:marker" in model.summary().index


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"blocks": {"genes": ["g0", "g99"]}}, "no column 'g99'"),
        ({"blocks": {"a": ["g0", "g1"], "b": ["g1"]}}, "'g1' are in more than one"),
        ({"blocks": {"age": ["g0"]}}, "name of a column"),
        ({"blocks": ["g0"]}, "must map a name"),
        ({"blocks": {"genes": ["g0", "text"]}}, "'text' must hold numbers"),
        ({"blocks": {"genes": ["g0"]}, "interactions": [("genes", "age")]}, "cannot interact"),
        ({"blocks": {"genes": ["g0"]}, "kernel": "cox_range"}, "cannot take blocks"),
        ({"blocks": {"genes": ["g0"]}, "kernel": "rbf"}, "takes no blocks"),
        ({"interactions": "auto", "kernel": "rbf"}, "takes no interactions"),
        ({"interactions": ("age", "stage")}, "pairs of columns"),
    ],
)
def test_refusals(settings, message):
    X, y, _ = with_genes(60, 10, 0)
    with pytest.raises(sk.DataError, match=message), warnings.catch_warnings(action="ignore"):
        sk.KernelCox(**settings).fit(X.assign(text=["a", "b"] * 30), y)
