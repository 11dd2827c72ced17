"""Draws effects.png. The other two figures come from `survkern simulate` and the speed suite."""

from pathlib import Path

import survkern as sk
from survkern.plots.style import new_figure, png

stages = {"stage": ["I", "II", "III", "IV"]}
X, y = sk.read_cohort(
    sk.EXAMPLE_FILE, "days", "died", id="patient", kinds=stages, show=False, outcome_name="death"
)
model = sk.KernelCox().fit(X, y)
figure = new_figure(9.5, 2.5)
for variable, ax in zip(
    ("marker", "stage", "site"), figure.subplots(1, 3, sharey=True), strict=True
):
    sk.plots.effect(model, variable, ax).label_outer()
Path(__file__).with_name("effects.png").write_bytes(png(figure))
