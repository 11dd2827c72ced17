"""Starting the embedded R, and taking turns in it."""

import functools
import locale
import logging
import os
import shutil
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from survkern.errors import RError
from survkern.interrupts import noting_ctrl_c
from survkern.r.backport import Backported
from survkern.resources import R_SCRIPTS

_INSTALL = "Install R 4.2 or later with survival and MASS, and put it on PATH or set R_HOME."
_lock = threading.RLock()


@contextmanager
def _surroundings_kept() -> Iterator[None]:
    """Start R without the user's start-up files, and undo what it does to the process.

    It sets the locale, on which Python's dates depend, and variables such as the
    library path, with which child processes would load another libpython. Only
    its own variables, whose names begin with ``R_``, stay.
    """
    before, own_locale = dict(os.environ), locale.setlocale(locale.LC_ALL)
    # rpy2 also runs Rscript, which takes no options from us.
    start_up = {"R_PROFILE_USER": os.devnull, "R_ENVIRON_USER": os.devnull}
    os.environ.update(start_up)
    try:
        yield
    finally:
        locale.setlocale(locale.LC_ALL, own_locale)
        for name in os.environ.keys() - before.keys():
            if name in start_up or not name.startswith("R_"):
                del os.environ[name]
        os.environ.update(before)


class Session:
    """The functions in ``bridge.R``. R is single-threaded, so use this through `session`."""

    def __init__(self) -> None:
        # An environment that was not activated has R, but not on PATH.
        if (bundled := Path(sys.prefix, "lib", "R")).is_dir():
            os.environ["R_HOME"] = str(bundled)
        elif not (os.environ.get("R_HOME") or shutil.which("R")):
            raise RError(f"R was not found. {_INSTALL}")
        try:
            # rpy2 reports the variables that it sets, and its way of loading R.
            logging.getLogger("rpy2.rinterface_lib.openrlib").setLevel(logging.ERROR)
            with _surroundings_kept(), warnings.catch_warnings(action="ignore"):
                from rpy2.rinterface_lib import embedded, openrlib

                try:
                    _ = openrlib.rlib.R_ParentEnv
                except (openrlib.ffi.error, AttributeError):
                    openrlib.rlib = Backported(openrlib.rlib)
                from rpy2 import rinterface

                if not embedded.isinitialized():
                    embedded.set_initoptions(("survkern", "--quiet", "--vanilla"))  # type: ignore[arg-type]
                rinterface.initr()
        except Exception as error:
            raise RError(f"R could not start ({error}). {_INSTALL}") from error
        self._r: Any = rinterface
        base = self._r.baseenv
        if not base["requireNamespace"]("survival", quietly=True)[0]:
            raise RError(f"R has no survival package. {_INSTALL}")
        # Below the base environment, so that a user's own R variables cannot mask anything.
        self._bridge = base["new.env"](parent=base)
        base["sys.source"](str(R_SCRIPTS / "bridge.R"), envir=self._bridge)

    def call(self, function: str, *arguments: Any) -> Any:
        """Call R with text, arrays and lists of arrays; the result comes back in the same forms."""
        result = self._bridge["guarded"](function, *map(self._send, arguments))
        (error,), value = self._receive(result)
        if error:
            raise RError(f"R stopped: {error}")
        return value

    def _send(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._r.StrSexpVector([value])
        if isinstance(value, list):
            return self._r.ListSexpVector([self._send(item) for item in value])
        whole = value.dtype.kind in "iub"
        vector = self._r.IntSexpVector if whole else self._r.FloatSexpVector
        flat = np.asarray(value, np.int32 if whole else float).ravel(order="F")
        return vector.from_memoryview(flat.data) if flat.size else vector([])

    def _receive(self, value: Any) -> Any:
        if isinstance(value, self._r.FloatSexpVector):
            return np.array(value.memoryview()) if len(value) else np.empty(0)
        if isinstance(value, self._r.ListSexpVector):
            return [self._receive(item) for item in value]
        return list(value) if isinstance(value, self._r.StrSexpVector) else None


_start = functools.cache(Session)


@contextmanager
def session() -> Iterator[Session]:
    """One thread's turn in R. Ctrl-C, which R would swallow, takes effect when the turn ends."""
    with _lock, noting_ctrl_c(defer=True):
        noting = signal.getsignal(signal.SIGINT)
        started = _start()
        if signal.getsignal(signal.SIGINT) is not noting:  # rpy2 sets its own as R starts.
            signal.signal(signal.SIGINT, noting)
        yield started
