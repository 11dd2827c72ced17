import warnings

import numpy as np
import pytest

import survkern as sk


@pytest.fixture(scope="module", params=[sk.SurvivalSVM, sk.KernelCox, sk.CoxPH])
def model(request, veteran):
    return request.param().fit(*veteran)


@pytest.mark.parametrize("factor", [365.25, 12, 1 / 100])
def test_a_column_in_other_units_stops(model, veteran, factor):
    with pytest.raises(sk.DataError, match=r"'age'.*other units"):
        model.predict(veteran[0].assign(age=veteran[0]["age"] * factor))


@pytest.mark.parametrize("value", [-999, -1, 999, 25_000])
def test_a_lone_far_value_is_named(model, veteran, value):
    X = veteran[0].copy()
    X.loc[7, "age"] = value
    for patients in (X, X[7:8]):
        with pytest.warns(sk.DataWarning, match=f"'age' has {value} at index 7, far outside"):
            model.predict(patients)


def test_ordinary_patients_pass_in_silence(model, veteran):
    X = veteran[0]
    with warnings.catch_warnings(action="error"):
        assert (
            len(model.predict(X.assign(age=X["age"] + 10, diagtime=X["diagtime"].clip(upper=40))))
            == 137
        )
        assert len(model.predict(X.assign(age=90))) == 137


@pytest.mark.parametrize("code", [-999, -9, 999, 9999])
def test_a_code_for_a_gap_is_named_in_training(veteran, code):
    X, y = veteran
    with pytest.warns(sk.DataWarning, match=f"'age' has {code}.*code for a missing value"):
        sk.KernelCox().fit(X.assign(age=X["age"].mask(X.index < 4, code)), y)
    with warnings.catch_warnings(action="error"):
        sk.KernelCox().fit(X.assign(age=X["age"].mask(X.index < 4, 99)), y)


@pytest.mark.parametrize(
    ("copy", "what"),
    [
        (lambda y: y["time"], "time"),
        (lambda y: y["event"], "event"),
        (lambda y: np.where(y["event"], "Dead", "Alive"), "event"),
        (lambda y: 2 - y["event"], "event"),
    ],
)
@pytest.mark.filterwarnings("ignore:The fit stopped")  # The kept time separates perfectly.
def test_fit_refuses_a_copy_of_the_outcome_unless_it_is_kept(veteran, copy, what):
    X, y = veteran[0].assign(x=copy(veteran[1])), veteran[1]
    with pytest.raises(sk.DataError, match=f"'x' is the {what} in y"):
        sk.KernelCox().fit(X, y)
    X.attrs["survkern.keep"] = ("x",)
    assert "x" in sk.KernelCox().fit(X, y).effects_
