"""One file of base R: the model's numbers, and the code in ``r/`` that predicts from them."""

import re
import string
import unicodedata
from importlib.resources import files

import numpy as np

from survkern import __version__
from survkern.export.plain import Plain, describe
from survkern.models.fitted import FittedModel

_PARTS = ("reading.R", "terms.R", "curves.R", "table.R")
_LONG = 200  # R parses a call with many arguments slowly, so more numbers go in as text.


def render(model: FittedModel, time: float) -> str:
    """The file, which is all ASCII so that it reads alike in every locale. It needs no time."""
    source = files("survkern.export") / "r"
    numbers = describe(model) | {"folding": _folding(model)}
    code = "\n".join((source / part).read_text("ascii") for part in _PARTS)
    return (
        f"# Written by survkern export. Version {__version__}.\n"
        f"{(source / 'header.R').read_text('ascii')}\n"
        f"predict_survkern <- local({{\n\n{code}\n"
        f"model <- {_literal(numbers)}\n\npredict_survkern\n}}, new.env(parent = baseenv()))\n"
    )


def _folding(model: FittedModel) -> Plain:
    """Each letter without its case, and its accents apart: base R cannot in every locale."""
    names = (text for v in model.schema for text in (str(v.name), *v.levels))
    used = "".join(set(unicodedata.normalize("NFC", "".join(names)) + string.ascii_uppercase))
    folded = {c: unicodedata.normalize("NFKD", c.casefold()) for c in used + used.swapcase()}
    changed = sorted(letter for letter, plain in folded.items() if plain != letter)
    return {"from": np.array([*map(ord, changed)]), "to": [folded[letter] for letter in changed]}


def _literal(value: Plain, indent: str = "") -> str:
    """A value in R. Users' text is only ever a string, never a name or a comment."""
    if isinstance(value, str):
        text = value.replace("\0", r"\x00")  # No string of R's can hold it.
        return '"' + re.sub(r'[^ -~]|["\\]', lambda found: rf"\U{{{ord(found[0]):x}}}", text) + '"'
    if value is None or isinstance(value, bool):
        return "NULL" if value is None else str(value).upper()
    inner = indent + "  "
    if isinstance(value, np.ndarray):
        numbers = [*map(repr, value.tolist())]
        if len(numbers) > _LONG:
            return f'numbers("\n{_lines(numbers, " ", "")}")'
        return f"c({_lines(numbers, ', ', inner)})" if numbers else "numeric()"
    if isinstance(value, dict):
        items = [f"{key} = {_literal(item, inner)}" for key, item in value.items()]
    elif isinstance(value, list):
        items = [_literal(item, inner) for item in value]
        if value and isinstance(value[0], str):
            return f"c({_lines(items, ', ', inner)})"
    else:
        return repr(float(value))
    return f"list(\n{inner}" + f",\n{inner}".join(items) + f"\n{indent})" if items else "list()"


def _lines(items: list[str], separator: str, indent: str) -> str:
    rows = (separator.join(items[k : k + 4]) for k in range(0, len(items), 4))
    return f"{separator.strip()}\n{indent}".join(rows)
