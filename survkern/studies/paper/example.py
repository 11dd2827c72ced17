"""The paper's worked example: Table 1, and the three kernel matrices after it."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from survkern.kernels import ClinicalKernel
from survkern.models.regression import CoxPH
from survkern.studies.paper import authors
from survkern.studies.paper.published import PUBLISHED

_EXAMPLE = PUBLISHED["example"]
_SEED = 42  # The split whose training rows give the printed coefficients.


class WorkedExample(NamedTuple):
    """The three patients, and the kernels between them from the printed weights."""

    patients: pd.DataFrame
    matrices: dict[str, pd.DataFrame]

    def kernels(self) -> pd.DataFrame:
        """Each matrix's three distinct entries, beside the paper's."""
        pairs = list(itertools.combinations(self.patients.index, 2))
        rows = [
            (model, f"{a} and {b}", matrix.loc[a, b], printed, matrix.loc[a, b] - printed)
            for model, matrix in self.matrices.items()
            for (a, b), printed in zip(pairs, _EXAMPLE["kernels"][model], strict=True)
        ]
        return pd.DataFrame(rows, columns=["model", "patients", "kernel", "paper", "difference"])

    def coefficients(self, download: bool = False) -> pd.DataFrame:
        """The ten weights, fitted by R from the pancreatic file, and which are significant."""
        X, y, sources = authors.cohort("pancreatic", "II", download)
        train, _ = authors.authors_split(y["event"], _SEED)
        tables = []
        for model, regression in (
            ("cox_ensemble", CoxPH()),
            ("aft_ensemble", authors.InterceptOnlyAFT()),
        ):
            fit = regression.fit(X.iloc[train], y[train]).summary().rename(index=sources)
            fit = fit.loc[self.patients.columns]
            columns = {
                "model": model,
                "variable": fit.index,
                "weight": fit["coef"].abs(),
                "paper": _EXAMPLE["weights"][model],
                "difference": fit["coef"].abs() - np.array(_EXAMPLE["weights"][model]),
                "p": fit["p"],
                "significant": fit["p"] < 0.05,
                "paper_significant": _EXAMPLE["claims"]["significant"],
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)


def worked_example() -> WorkedExample:
    """Table 1, which needs neither R nor the authors' files.

    Examples
    --------
    >>> worked_example().matrices["cox_ensemble"].round(4)
            15      42      49
    15  1.0000  0.0533  0.7198
    42  0.0533  1.0000  0.3179
    49  0.7198  0.3179  1.0000
    """
    ids = _EXAMPLE["ids"]
    patients = pd.DataFrame(_EXAMPLE["patients"], ids)
    ranges = {"maximum_tumor_dimension": _EXAMPLE["tumor_range"]}
    matrices = {}
    for model in _EXAMPLE["kernels"]:
        printed = _EXAMPLE["weights"].get(model)
        weights = printed and dict(zip(patients, printed, strict=True))
        kernel = ClinicalKernel(weights, ranges).fit(patients)  # type: ignore[arg-type]
        matrices[model] = pd.DataFrame(kernel(patients), ids, ids)
    return WorkedExample(patients, matrices)
