"""The bridge to R, and the only importer of rpy2. R starts at the first call."""

from survkern.r.calls import AFT_FAMILIES, Fit, Response, fit_many, read_dataset, versions

__all__ = ["AFT_FAMILIES", "Fit", "Response", "fit_many", "read_dataset", "versions"]
