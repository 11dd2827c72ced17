"""How far each model falls short of the truth."""

import pandas as pd

from survkern.evaluation.comparison import Comparison
from survkern.studies.simulation.factors import TRUTH, Factors, setting_name


class Simulation(Comparison):
    """A `Comparison` on simulated cohorts, where the best possible C-index is known."""

    def __init__(self, comparison: Comparison, factors: Factors) -> None:
        super().__init__(comparison.record, comparison.splits, comparison.folder)
        self.factors = factors

    def shortfalls(self) -> pd.DataFrame:
        """How far each model's test C-index is below the true risk's, with Monte Carlo errors."""
        wide = self.scores.pivot(index=["dataset", "repeat"], columns="model", values="test_c")
        models = [model for model in self.scores["model"].unique() if model != TRUTH]
        rows = []
        for factor, values in self.factors.items():
            for value in values:
                scores = wide.loc[setting_name(factor, value)]
                for model in models:
                    gap = scores[TRUTH] - scores[model]
                    figures = scores[TRUTH].mean(), gap.mean(), gap.sem(), gap.isna().sum()
                    rows.append((factor, str(value), model, *figures))
        columns = ["factor", "value", "model", "true_c", "shortfall", "mc_error", "failed"]
        return pd.DataFrame(rows, columns=columns)
