"""Noting Ctrl-C where it would be lost."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def noting_ctrl_c(defer: bool = False) -> Iterator[list[int]]:
    """A list that Ctrl-C adds to. It also has its usual effect: at once, or when the block ends.

    R swallows the interruption, and inside a finaliser or an extension module it
    is lost, or turns into an error that would pass for a model's own.
    """
    pressed: list[int] = []
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or usual is None:
        yield pressed
        return

    def note(number: int, frame: FrameType | None) -> None:
        pressed.append(number)
        if callable(usual) and not defer:
            usual(number, frame)

    if callable(usual):
        signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, usual)  # Starting R replaces even an ignored signal's handler.
        if pressed and defer:
            signal.raise_signal(signal.SIGINT)
