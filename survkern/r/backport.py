"""Functions that are new in R's C interface, for the older Rs that Linux distributions ship.

rpy2 needs them from its rinterface 3.6.6 on, and its earlier releases use
functions that R 4.6 has removed, so no one version bound would suit every user.
"""

from typing import Any


class Backported:
    """R's C library, as rpy2 loads it, with those functions added."""

    def __init__(self, library: Any) -> None:
        self.__dict__["_library"] = library

    def __getattr__(self, name: str) -> Any:
        return getattr(self._library, name)

    def __setattr__(self, name: str, value: Any) -> None:
        # rpy2 sets R's globals, such as the stack limit that lets other threads call R.
        setattr(self._library, name, value)

    def R_getVar(self, symbol: Any, environment: Any, _inherits: Any) -> Any:
        """A variable's value. rpy2 has already checked that this environment holds it."""
        return self.Rf_eval(symbol, environment)

    def R_ParentEnv(self, environment: Any) -> Any:
        """An environment's enclosure."""
        return self._ask(b"parent.env", environment)

    def R_ClosureEnv(self, function: Any) -> Any:
        """A function's environment."""
        return self._ask(b"environment", function)

    def Rf_allocLang(self, length: int) -> Any:
        """An empty call, with room for the function and its arguments."""
        call = self.Rf_protect(self.Rf_lang1(self.R_NilValue))
        self.SETCDR(call, self.Rf_allocList(length - 1))
        self.Rf_unprotect(1)
        return call

    def _ask(self, function: bytes, argument: Any) -> Any:
        call = self.Rf_protect(self.Rf_lang2(self.Rf_install(function), argument))
        answer = self.Rf_eval(call, self.R_BaseEnv)
        self.Rf_unprotect(1)
        return answer
