"""A page's parts: sections of paragraphs, tables and figures, each of which is also a file."""

import base64
import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from survkern.errors import SurvkernError, collecting_warnings, printable
from survkern.files.writing import csv_text
from survkern.plots.style import new_figure, svg

MOST_ROWS = 80


class Block(NamedTuple):
    """One part of a section. Of a table or a figure, ``text`` is the caption."""

    kind: Literal["text", "note", "finding", "item", "table", "figure"]
    text: str
    file: str = ""
    content: bytes = b""
    cells: Sequence[Sequence[str]] = ()

    @property
    def encoded(self) -> str:
        """The content, for the page to hold."""
        return base64.b64encode(self.content).decode()


@dataclass
class Section:
    """A heading, and what is under it."""

    title: str
    blocks: list[Block] = field(default_factory=list)

    def say(self, text: str, kind: Literal["text", "note", "finding", "item"] = "text") -> None:
        """Add a paragraph, unless it is empty or has been said."""
        if text and (block := Block(kind, printable(text))) not in self.blocks:
            self.blocks.append(block)

    def table(self, name: str, caption: str, table: pd.DataFrame, shown: pd.DataFrame) -> None:
        """Add a table: ``shown`` on the page, and ``table`` with every digit in its file."""
        if len(shown) > MOST_ROWS:
            caption += f" These are the first {MOST_ROWS} of the file's {len(shown):,} rows."
        rows = [shown.columns, *shown.head(MOST_ROWS).to_numpy()]
        cells = [[printable(str(cell)) for cell in row] for row in rows]
        content = csv_text(table).encode()
        self.blocks.append(Block("table", printable(caption), f"{name}.csv", content, cells))

    def data(self, name: str, table: pd.DataFrame) -> None:
        """Save a table that the page only draws."""
        self.blocks.append(Block("table", "", f"{name}.csv", csv_text(table).encode()))

    def figure(
        self, name: str, caption: str, size: tuple[float, float], draw: Callable[[Figure], object]
    ) -> None:
        """Add a figure, or the reason that it cannot be drawn."""
        with self.noting():
            figure = new_figure(*size)
            draw(figure)
            self.blocks.append(Block("figure", printable(caption), f"{name}.svg", svg(figure)))

    @contextlib.contextmanager
    def noting(self, about: str = "") -> Iterator[None]:
        """Put a step's warnings and its error on the page."""
        said: list[str] = []
        with collecting_warnings(said):
            try:
                yield
            except SurvkernError as error:
                self.say(f"{about} {error}".strip(), "note")
        for message in said:
            self.say(message, "note")


def render(title: str, sections: Sequence[Section]) -> str:
    """One page that needs no other file, and makes no request."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("survkern.report", "."), autoescape=True, trim_blocks=True
    )
    shown = [section for section in sections if section.blocks]
    return pages.get_template("page.html").render(title=printable(title), sections=shown)
