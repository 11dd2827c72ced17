"""Reading cohorts from files as people save them."""

from survkern.files.api import read_cohort
from survkern.files.cohort import CohortFile, read_cohort_file
from survkern.files.formats import FileOptions
from survkern.files.patients import read_patients, read_patients_file
from survkern.files.reading import ColumnReading, Reading, reading_of
from survkern.files.roles import Roles

__all__ = [
    "CohortFile",
    "ColumnReading",
    "FileOptions",
    "Reading",
    "Roles",
    "read_cohort",
    "read_cohort_file",
    "read_patients",
    "read_patients_file",
    "reading_of",
]
