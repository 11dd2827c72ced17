"""The paper's cohorts, and the example file."""

from survkern.datasets.sources import EXAMPLE_FILE, SOURCES, Source, load_dataset

__all__ = ["EXAMPLE_FILE", "SOURCES", "Source", "load_dataset"]
