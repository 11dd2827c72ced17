"""`read_cohort`, as users call it."""

import sys
from collections.abc import Mapping, Sequence

import pandas as pd

from survkern.cohort.labels import one_or_more
from survkern.cohort.target import Target
from survkern.files.cohort import read_cohort_file
from survkern.files.covariates import Declared
from survkern.files.formats import FileOptions, Source
from survkern.files.roles import Block, Roles


def read_cohort(
    path: Source,
    time: str,
    event: str,
    *,
    event_value: object = None,
    censored_value: object = None,
    censor_time: str | None = None,
    start: str | None = None,
    entry: str | None = None,
    id: str | None = None,
    cluster: str | None = None,
    repeated: str | None = None,
    use: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    kinds: Mapping[str, Declared] | None = None,
    blocks: Mapping[str, Block] | None = None,
    drop_invalid: bool = False,
    complete_cases: bool = False,
    outcome_name: str | None = None,
    time_unit: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    show: bool = True,
) -> tuple[pd.DataFrame, Target]:
    """Read a cohort from text, a workbook, or a file of R, SPSS, Stata, SAS or Parquet.

    IDs, row numbers, dates and free text are left out, with a warning. A column that
    gives the outcome away, a patient with several rows, and anything ambiguous is an
    error that says how to go on. `reading_of` gives the record of the reading.

    Parameters
    ----------
    path : path, or pandas or polars DataFrame
    time, event : str
        The outcome's columns. Names are matched whatever their letter case.
    event_value : scalar or list, optional
        What means that the event happened. It is needed unless the column is
        coded 0/1, true/false, yes/no or dead/alive.
    censored_value : scalar or list, optional
        What means censoring, where there are more than two codes. The rest are
        competing causes. ``""`` stands for a blank.
    censor_time : str, optional
        The column with the time of those without the event.
    start : str, optional
        The column with the date on which follow-up starts. The times are then dates too.
    entry : str, optional
        The column with the time at which each patient came under observation.
    id : str, optional
        A column to use as the index of ``X``.
    cluster : str, optional
        A column of families or centres. It becomes the index, which models take for groups.
    repeated : {"first", "cluster"}, optional
        Keep only the first of a patient's rows, or keep them all as a group.
    use : sequence of str, optional
        The covariates. By default, every column that can be one.
    drop : sequence of str
        Columns to leave out.
    keep : sequence of str
        Covariates to use whatever they look like.
    kinds : mapping, optional
        From a column to ``"continuous"``, ``"ordinal"``, ``"nominal"``, or the
        list of an ordinal column's levels in order. A column named here is always used.
    blocks : mapping, optional
        From a block's name to a pattern of names such as ``"ENSG*"``, a list of names,
        or a second file or DataFrame, which is joined by the patients' IDs.
    drop_invalid : bool
        Leave out rows with no valid outcome, unless that would bias the cohort.
    complete_cases : bool
        Leave out rows with a missing covariate, as R does.
    outcome_name, time_unit : str, optional
        For plots and reports. By default, the event column's name; and days for
        dates, or the unit in the time column's name.
    encoding : str
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it open.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, where the file leaves it open.
    sheet : str, optional
        A workbook's sheet, or a data frame of an ``.RData`` file.
    show : bool
        Print how every column was read, on standard error.

    Examples
    --------
    >>> X, y = read_cohort(sk.EXAMPLE_FILE, time="days", event="died", id="patient", show=False)
    >>> X.shape
    (400, 6)
    """
    roles = Roles(
        time,
        event,
        event_value,
        censored_value,
        censor_time=censor_time,
        start=start,
        entry=entry,
        id=id,
        cluster=cluster,
        use=None if use is None else one_or_more(use),
        drop=one_or_more(drop),
        keep=one_or_more(keep),
        kinds=kinds or {},
        blocks=blocks or {},
        repeated=repeated,
        drop_invalid=drop_invalid,
        complete_cases=complete_cases,
        outcome_name=outcome_name,
        time_unit=time_unit,
    )
    cohort = read_cohort_file(path, roles, FileOptions(encoding, decimal, sheet, date_order))
    if show:
        print(cohort.reading.account(), file=sys.stderr)
    return cohort.X, cohort.y
