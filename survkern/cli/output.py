"""Standard output that is written whole, and that cannot command a terminal."""

import io
from typing import BinaryIO, TextIO

from survkern.errors import printable


def write_fully(stream: BinaryIO, content: bytes) -> None:
    """Write every byte now, or raise.

    Unbuffered, Python's own streams drop whatever a short write leaves. Buffered, they
    may fail only as the process ends.
    """
    raw, left = getattr(stream, "raw", stream), memoryview(content)
    while left:
        left = left[raw.write(left) :]


class Output(io.TextIOBase):
    """Stands in for ``sys.stdout`` while a command runs."""

    def __init__(self, stream: TextIO) -> None:
        stream.flush()
        self._stream, self.buffer = stream, stream.buffer

    @property
    def encoding(self) -> str:  # type: ignore[override]
        """That of the real stream."""
        return self._stream.encoding

    def write(self, text: str) -> int:
        """Spell out control characters, and those that the terminal cannot show."""
        write_fully(self.buffer, printable(text).encode(self.encoding, "backslashreplace"))
        return len(text)
