"""Reading a table as people and spreadsheets save it, and writing one."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from earmark.errors import EarmarkError

# Where commas are decimal points, a spreadsheet also starts a new cell at each semicolon.
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[-=+@])')


def text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise EarmarkError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def _records(path: Path, lines: list[str], done: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """A quoted cell may hold line breaks, except between tabs, where transcripts leave quotation marks unclosed."""
    parse = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    while (start := done) < len(lines):
        reader = parse(lines[i] for i in range(start, start + 1 if separator == "\t" else len(lines)))
        try:
            cells = next(reader)
            if (done := start + reader.line_num) > start + 1:
                next(parse(lines[start:done], strict=True))  # so that a stray mark cannot swallow the rows below it
        except csv.Error as error:
            raise EarmarkError(f"{path}, line {start + 1}: check its quotation marks ({error})") from error
        yield start + 1, cells


def read_table(path: Path, *required: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and its filled cells, by lower-case column name.

    The header is the first line that tabs, commas or semicolons split into the required names. A name that
    comes again has its column's number added, as in `voice 3`.
    """
    lines = io.StringIO(text_of(path)).readlines()
    headers = (
        (first, separator, [cell.strip(' "\n\t').lower() for cell in line.split(separator)])
        for first, line in enumerate(lines, 1)
        for separator in "\t,;"
    )
    if (header := next((h for h in headers if set(required) <= set(h[2])), None)) is None:
        raise EarmarkError(f"{path} needs a header with the columns {', '.join(required)}")
    first, separator, titles = header
    names = [f"{title} {i + 1}" if title in titles[:i] else title for i, title in enumerate(titles)]
    for number, cells in _records(path, lines, first, separator):
        if row := {name: cell for name, cell in zip(names, map(str.strip, cells), strict=False) if cell}:
            if missing := [name for name in required if name not in row]:
                raise EarmarkError(f"{path}, line {number}: the {missing[0]} is missing")
            yield number, row


def folded(name: str) -> str:
    """One name, whatever its letter case, and whether its accents were typed or came from a Mac's file name."""
    return unicodedata.normalize("NFC", name.casefold())


def table_text(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """A line for each row. Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def inert(text: str) -> str:
        return _FORMULA.sub("'", "".join(c if c.isprintable() else " " for c in text))

    lines = io.StringIO()
    cells = ([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(lines, delimiter=separator, lineterminator="\n").writerows(cells)
    return lines.getvalue()
