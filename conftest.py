"""Set-up for the tests and for the docstrings' examples."""

import os
import signal

import matplotlib
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from matplotlib import pyplot

import survkern as sk

matplotlib.use("Agg")
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=60, **_COMMON)
settings.register_profile("fuzz", max_examples=3000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
if "SURVKERN_DATA" in os.environ:  # Each test runs in a folder of its own.
    os.environ["SURVKERN_DATA"] = os.path.abspath(os.environ["SURVKERN_DATA"])


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch, doctest_namespace):
    monkeypatch.chdir(tmp_path)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores Ctrl-C.
    doctest_namespace.update(sk=sk, pd=pd)
    yield
    pyplot.close("all")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, no test may skip."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report
