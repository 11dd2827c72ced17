import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold

import survkern as sk
from survkern import r
from survkern.cohort.cohort import Cohort
from survkern.cohort.splits import make_folds, stratified_split


@pytest.mark.parametrize("cv", [5, GroupKFold(3), KFold(4, shuffle=True, random_state=0)])
def test_no_patient_is_on_both_sides(cv):
    random = np.random.default_rng(0)
    patients, event = random.integers(0, 60, 200), random.random(200) < 0.6
    folds = make_folds(cv, event, 0, patients)
    for train, test in [*folds, stratified_split(event, 0, patients)]:
        assert len(train) > 40
        assert not set(patients[train]) & set(patients[test])
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(200))


def test_a_splitter_by_groups_gets_them_or_asks_for_them(veteran):
    model = sk.SurvivalSVM(cv=GroupKFold(3))
    assert model.fit(*veteran, groups=np.arange(137) // 2).score(*veteran) > 0.7
    with pytest.raises(sk.DataError, match="GroupKFold needs groups"):
        model.fit(*veteran)


def test_labels_groups_and_likeness_all_hold_rows_together(simulated):
    X, y = simulated
    rows = np.append(np.arange(120), np.arange(40))
    labels, groups = np.arange(160), np.arange(160)
    labels[50], groups[52] = 51, 51
    patients = Cohort.read(X.iloc[rows].set_axis(labels), y[rows], groups=groups).patients()
    assert (patients[:40] == patients[120:]).all()
    assert len(set(patients[50:53])) == 1
    assert len(set(patients)) == 118
    assert Cohort.read(X, y).patients() is None


@pytest.mark.parametrize("forget_labels", [False, True])
def test_a_bootstrap_resample_is_not_overfitted(forget_labels):
    d = r.read_dataset("survival", "rotterdam")
    X = d[["year", "age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon", "chemo"]]
    y = sk.make_target(d.rtime.where(d.recur == 1, d.dtime), (d.recur + d.death) > 0)
    rows = np.random.default_rng(0).integers(0, len(y), len(y))
    resample = X.iloc[rows].reset_index(drop=True) if forget_labels else X.iloc[rows]
    whole, model = sk.SurvivalSVM().fit(X, y), sk.SurvivalSVM().fit(resample, y[rows])
    optimism = model.score(resample, y[rows]) - model.score(X, y)
    assert model.alpha_ < 20 * whole.alpha_
    assert whole.score(X, y) - optimism == pytest.approx(0.683, abs=0.015)
