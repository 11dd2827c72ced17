"""Reading cohorts from files as people save them."""

from survkern.files.cohort import CohortFile, Roles, account, read_cohort, read_cohort_file
from survkern.files.patients import read_patients, read_patients_file
from survkern.files.tables import FileOptions

__all__ = [
    "CohortFile",
    "FileOptions",
    "Roles",
    "account",
    "read_cohort",
    "read_cohort_file",
    "read_patients",
    "read_patients_file",
]
