"""Turns a value into bounded text, or into a picture."""

from __future__ import annotations

import sys

import cordon_figures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# At four bytes each, these characters fit a pipe, which nobody reads before a script ends.
MAX_CHARS = 10_000
MAX_ITEMS = 1000
MAX_ROWS, MAX_COLUMNS, MAX_CELL = 40, 30, 100


def display(*values: object) -> None:
    """Print each value as a last expression would be shown."""
    for text in filter(None, map(show, values)):
        print(text)


def show(value: Any) -> str:
    """Return a value's text. A picture becomes an output file, and has none."""
    if value is None:
        return ""
    try:
        text = "" if cordon_figures.show_value(value) else describe(value)
    except Exception as error:  # noqa: BLE001 - The code itself has succeeded.
        text = f"<{type(value).__name__} that cannot be shown: {error!r}>"
    if len(text) > MAX_CHARS:
        return f"{text[:MAX_CHARS]}… [cut at {MAX_CHARS:,} characters: print it for the rest]"
    return text


def describe(value: Any) -> str:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.Series):
        value = value.to_frame(name="" if value.name is None else value.name)
    if pandas and isinstance(value, pandas.DataFrame):
        return table(value)
    kind = type(value)
    if kind in (str, bytes, bytearray):
        return repr(value[:MAX_CHARS])
    if kind in (list, tuple, set, frozenset, dict) and len(value) > MAX_ITEMS:
        start = kind(item for item, _ in zip(value.items() if kind is dict else value, range(MAX_ITEMS)))
        return f"[the first {MAX_ITEMS:,} of {len(value):,} items] {start!r}"
    return repr(value)


def ends(count: int, most: int) -> list[int | None]:
    """Return the positions to show, with None for those that are left out."""
    if count <= most:
        return list(range(count))
    return [*range(most - most // 2), None, *range(count - most // 2, count)]


def cell(value: object) -> str:
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    if len(text) > MAX_CELL:
        text = text[:MAX_CELL] + "…"
    return "<br>".join(text.replace("\\", "\\\\").replace("|", "\\|").splitlines())


def label(name: object) -> str:
    parts = name if isinstance(name, tuple) else (name,)
    return " / ".join(cell(part) for part in parts if part is not None and str(part))


def table(frame: Any) -> str:
    """Return a data frame as Markdown: its first and last rows and columns, and then its size."""
    height, width = frame.shape
    columns = ends(width, MAX_COLUMNS)
    head = [label(tuple(frame.index.names))] + ["…" if at is None else label(frame.columns[at]) for at in columns]
    # One column at a time, since a row would turn integers into floats.
    data = {at: frame.iloc[:, at].array for at in columns if at is not None}
    body: dict[int | None, list[str]] = {None: ["…"] * len(head)}
    for row in ends(height, MAX_ROWS):
        if row is not None:
            body[row] = [label(frame.index[row])] + ["…" if at is None else cell(data[at][row]) for at in columns]
    most = MAX_ROWS
    while True:
        lines = [head, ["---"] * len(head)] + [body[row] for row in ends(height, most)]
        text = "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n[{height:,} rows × {width:,} columns]"
        if len(text) <= MAX_CHARS or most == 2:
            return text
        most -= 2
