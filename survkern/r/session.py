"""Starting the embedded R, and taking turns in it."""

import functools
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
from survkern.r.backport import Backported
from survkern.resources import R_SCRIPTS

_INSTALL = "Install R 4.2 or later with survival and MASS, and put it on PATH or set R_HOME."
_lock = threading.RLock()


class Session:
    """The functions in ``bridge.R``. R is single-threaded, so use this through `session`."""

    def __init__(self) -> None:
        # An environment that was not activated has R, but not on PATH.
        if (bundled := Path(sys.prefix, "lib", "R")).is_dir():
            os.environ["R_HOME"] = str(bundled)
        elif not (os.environ.get("R_HOME") or shutil.which("R")):
            raise RError(f"R was not found. {_INSTALL}")
        libraries = os.environ.get("LD_LIBRARY_PATH")
        try:
            # rpy2 reports the variables that it sets, and its way of loading R.
            logging.getLogger("rpy2.rinterface_lib.openrlib").setLevel(logging.ERROR)
            with warnings.catch_warnings(action="ignore"):
                from rpy2.rinterface_lib import openrlib

                try:
                    _ = openrlib.rlib.R_ParentEnv
                except (openrlib.ffi.error, AttributeError):
                    openrlib.rlib = Backported(openrlib.rlib)
                from rpy2 import rinterface

                rinterface.initr()
        except Exception as error:
            raise RError(f"R could not start ({error}). {_INSTALL}") from error
        finally:
            # R's own search path would make child processes, workers too, load another libpython.
            os.environ.pop("LD_LIBRARY_PATH", None)
            if libraries is not None:
                os.environ["LD_LIBRARY_PATH"] = libraries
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
            return value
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
    with _lock:
        handler = signal.getsignal(signal.SIGINT)
        if threading.current_thread() is not threading.main_thread() or handler is None:
            yield _start()
            return
        pressed: list[int] = []

        def note(number: int, _frame: object) -> None:
            pressed.append(number)

        try:
            started = _start()
            signal.signal(signal.SIGINT, note)
            yield started
        finally:
            signal.signal(signal.SIGINT, handler)
            if pressed:
                signal.raise_signal(signal.SIGINT)
