"""Names, labels and IDs as people type them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from modalink.problems import InputError, suggestion

MISSING = frozenset({"", "na", "n/a", "nan", "#n/a", "<na>", "null", "."})


def as_text(cell: object) -> str:
    """A cell without outer spaces, with accents composed and whole numbers without '.0'."""
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell)) if cell.is_integer() else str(cell)
    text = "" if cell is None else str(cell).strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def as_texts(cells: list[Any]) -> list[str]:
    """`as_text` of each cell, without a call for each where all are plain already."""
    with suppress(TypeError):
        if (joined := "".join(cells)).isascii() and joined.isprintable() and " " not in joined:
            return cells
    return [as_text(cell) for cell in cells]


def folded(text: str) -> str:
    """What labels share if they differ only in case or in the width of their letters."""
    return unicodedata.normalize("NFKC", text).casefold()


def name_key(name: str) -> str:
    """What column names share if they differ only in case, or in spaces for underscores."""
    return re.sub(r"[\s_]+", "_", folded(name.strip()))


def matching_columns(name: str, header: Sequence[str]) -> list[int]:
    """The positions of `name` in `header`: exact matches, or else loose ones."""
    if name in header:
        return [index for index, column in enumerate(header) if column == name]
    key = name_key(name)
    return [index for index, column in enumerate(header) if name_key(column) == key]


def find_column(name: str, header: Sequence[str]) -> int:
    """The position of the one column called `name`."""
    found = matching_columns(name, header)
    if not found:
        raise InputError(f"there is no column '{name}'. {suggestion(name, header)}")
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are called '{name}'. Rename all but one.")
    return found[0]
