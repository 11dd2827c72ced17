"""The paper's four cohorts."""

from typing import NamedTuple

import pandas as pd

from survkern import r
from survkern.cohort.target import Target, make_target
from survkern.datasets import authors_files, breast
from survkern.errors import check_choice
from survkern.resources import DATA

EXAMPLE_FILE = DATA / "example_cohort.csv"


class Source(NamedTuple):
    """How to turn a table into covariates and a target."""

    table: tuple[str, str] | str  # An R package and its data set, or one of the authors' files.
    time: str
    event: str
    event_value: object
    covariates: tuple[str, ...]
    nominal: tuple[str, ...] = ()  # Besides the text columns.

    def load(self, download: bool = False) -> tuple[pd.DataFrame, Target]:
        """Read the table, and split it."""
        if isinstance(self.table, str):
            return self.split(pd.read_csv(authors_files.locate(self.table, download)))
        return self.split(r.read_dataset(*self.table))

    def split(self, table: pd.DataFrame) -> tuple[pd.DataFrame, Target]:
        """The covariates, with their kinds, and the target."""
        X = table[list(self.covariates)].copy()
        for name, column in X.items():
            if name in self.nominal or column.dtype.kind not in "if":
                nominal = column.astype("category")
                if column.dtype.kind == "f":  # R's numeric codes, such as 1 and 2 for sex.
                    nominal = nominal.cat.rename_categories(int)
                X[name] = nominal
        event = table[self.event]
        # The paper censors deaths from other causes.
        censored = event[~event.isin(pd.Series(self.event_value))].unique().tolist()
        return X, make_target(table[self.time], event, self.event_value, censored)


SOURCES = {
    "pancreatic": Source(
        "pancreatic_data.csv",
        "OS",
        "Status",
        1,
        (
            "age_at_initial_pathologic_diagnosis",
            "gender",
            "tobacco_smoking_history",
            "alcohol_history_documented",
            "history_of_diabetes",
            "history_of_chronic_pancreatitis",
            "residual_tumor",
            "maximum_tumor_dimension",
            "T_Stage",
            "N_Stage",
            "radiation_therapy",
            "postoperative_rx_tx",
            "person_neoplasm_cancer_status",
        ),
    ),
    "veteran": Source(
        ("survival", "veteran"),
        "time",
        "status",
        1,
        ("trt", "celltype", "karno", "diagtime", "age", "prior"),
        nominal=("trt", "prior"),
    ),
    "lung": Source(
        ("survival", "lung"),
        "time",
        "status",
        2,
        ("age", "sex", "ph.ecog", "ph.karno", "pat.karno", "meal.cal", "wt.loss"),
        nominal=("sex",),
    ),
    "melanoma": Source(
        ("MASS", "Melanoma"),
        "time",
        "status",
        1,
        ("sex", "age", "year", "thickness", "ulcer"),
        nominal=("sex", "ulcer"),
    ),
}


def load_dataset(name: str, download: bool = False) -> tuple[pd.DataFrame, Target]:
    """Load one of the paper's cohorts, or one of a pair to try validation on.

    Parameters
    ----------
    name : {"veteran", "lung", "melanoma", "pancreatic", "rotterdam", "gbsg"}
        The first three come from R. Lung keeps its 66 gaps. In melanoma the
        event is death from melanoma. Pancreatic is the authors' extract of
        TCGA-PAAD, read from ``SURVKERN_DATA`` or the user's cache. The last two
        are R's breast cancer cohorts, with the same columns and the same outcome.
    download : bool
        Fetch the pancreatic file into the cache if it is not there.

    Examples
    --------
    >>> X, y = load_dataset("veteran")
    >>> X.shape, int(y["event"].sum())
    ((137, 6), 128)
    """
    check_choice("The dataset", name, [*SOURCES, *breast.NAMES])
    return breast.load(name) if name in breast.NAMES else SOURCES[name].load(download)
