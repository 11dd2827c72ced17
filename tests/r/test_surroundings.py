"""R neither depends on the process that it runs in, nor changes it, nor holds it up."""

import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import survkern as sk
from survkern.r import calls
from tests.references import in_python, in_r


def test_start_up_files_are_not_read_and_the_locale_is_left_alone():
    in_r(".First <- function() file.create('ran'); save.image(); 0")
    Path(".Rprofile").write_text("file.create('ran'); library(no.such.package)\n")
    Path(".Renviron").write_text("R_DEFAULT_PACKAGES=no.such.package\n")
    done = in_python(
        "import locale, os, survkern as sk; "
        "state = lambda: (locale.setlocale(locale.LC_ALL), "
        "{k: v for k, v in os.environ.items() if not k.startswith('R_')}); "
        "sk.CoxPH; before = state(); sk.CoxPH().fit(*sk.load_dataset('veteran')); "
        "assert state() == before, (before[0], state()[0])",
        env={**os.environ, "LC_ALL": "C.UTF-8"},
    )
    assert "no.such.package" not in done.stderr
    assert not Path("ran").exists()


def test_a_long_fit_gives_the_same_numbers_from_its_own_process(veteran, monkeypatch):
    expected = sk.CoxPH().fit(*veteran).coef_
    monkeypatch.setattr(calls, "LONG_WORK", 0)
    monkeypatch.setattr(calls, "session", None)
    assert sk.CoxPH().fit(*veteran).coef_.equals(expected)


def test_ctrl_c_ends_a_long_fit():
    X = pd.DataFrame({"centre": pd.Categorical(np.arange(10_000) % 900)})
    y = sk.make_target(np.random.default_rng(0).exponential(size=10_000), np.ones(10_000))
    before, pressed = set(psutil.Process().children()), []

    def press():
        while not set(psutil.Process().children()) - before:
            time.sleep(0.05)
        time.sleep(1)
        pressed.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        sk.CoxPH(curves=False).fit(X, y)
    assert time.monotonic() - pressed[0] < 10  # The fit itself takes over a minute.
