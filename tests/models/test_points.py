import numpy as np
import pytest

import survkern as sk
from survkern.models.points import Points, round_numbers


@pytest.mark.parametrize("model", [sk.KernelCox(), sk.SurvivalSVM(), sk.AFT()])
def test_a_total_of_points_gives_the_models_survival(veteran, model):
    X, y = veteran[0][["karno", "diagtime", "age"]], veteran[1]
    points = Points.of(model.fit(X, y).fitted_)
    patient = {scale.variable.name: scale.values[2] for scale in points.scales}
    total = sum(scale.points[2] for scale in points.scales)
    survival = points.survival(np.array([total]), np.array([90.0]))
    assert survival == pytest.approx(model.predict_survival(patient, 90).to_numpy())
    assert max(scale.points.max() for scale in points.scales) == pytest.approx(100)


@pytest.mark.parametrize("power", [-9, -1, 0, 7])
def test_round_numbers_at_any_scale(power):
    expected = [float(f"{digit}e{power}") for digit in (-2, 0, 2, 4, 6)]
    assert round_numbers(-2.1 * 10.0**power, 7.0 * 10.0**power, 7).tolist() == expected
