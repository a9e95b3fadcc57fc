"""CSV files as spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from . import CourseError, text


@dataclass
class Row:
    number: int  # as the spreadsheet shows it
    cells: list[str]


@dataclass
class Table:
    """Every cell is kept as it was read, so that writing the table back loses nothing."""

    name: str
    above: list[list[str]]
    headings: list[str]
    rows: list[Row]
    delimiter: str = ","

    def column(self, heading: str) -> int | None:
        found = [i for i, h in enumerate(self.headings) if text.letters(h) == text.letters(heading)]
        if len(found) > 1:
            raise CourseError(f"{self.name} has {len(found)} columns headed {heading!r}; keep one")
        return found[0] if found else None

    def get(self, row: Row, heading: str) -> str:
        column = self.column(heading)
        cell = "" if column is None else row.cells[column].strip()
        cell = re.sub(r"^(\d+)[.,]00?$", r"\1", cell)  # pandas, or a number format, pads an ID
        return re.sub(r'^="(.*)"$|^\'(?=[-=+@\d])', r"\1", cell)  # two ways to mark text as text

    def put(self, row: Row, heading: str, value: str) -> None:
        self.add_columns([heading])
        row.cells[self.column(heading) or 0] = value

    def add_columns(self, headings: Iterable[str]) -> None:
        for heading in headings:
            if self.column(heading) is None:
                self.headings.append(heading)
                for row in self.rows:
                    row.cells.append("")

    def add_row(self) -> Row:
        self.rows.append(Row(len(self.above) + len(self.rows) + 2, [""] * len(self.headings)))
        return self.rows[-1]

    def filled(self) -> list[Row]:
        """The rows that are neither empty nor a repeat of the headings."""
        return [r for r in self.rows if "".join(r.cells).strip() and r.cells != self.headings]

    def to_bytes(self) -> bytes:
        rows = [*self.above, self.headings, *(row.cells for row in self.rows)]
        return write(rows, delimiter=";" if self.delimiter == ";" else ",")


def write(rows: Iterable[Iterable[str]], *, delimiter: str = ",", excel: bool = True) -> bytes:
    """The byte-order mark is what makes Excel read accents correctly."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    return buffer.getvalue().encode("utf-8-sig" if excel else "utf-8", "replace")


def read(path: Path, is_header: Callable[[set[str]], bool], needs: str) -> Table:
    """Find the row of headings, which ``is_header`` knows by their letters, and its delimiter."""
    if not path.is_file():
        raise CourseError(f"{path} does not exist")
    content = path.read_bytes()
    if content.startswith((b"PK", b"\xd0\xcf")):
        raise CourseError(f"{path} is a workbook; save it from the spreadsheet as 'CSV UTF-8'")
    lines = io.StringIO(text.decode(content), newline="").readlines()
    found = []
    for delimiter in "\t,;":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            rows = list(reader)
        except csv.Error as error:
            raise CourseError(f"{path}, line {reader.line_num}: {error}") from None
        tops = (top for top, cells in enumerate(rows) if is_header(set(map(text.letters, cells))))
        found += [(top, delimiter, rows) for top in islice(tops, 1)]
    if not found:
        raise CourseError(f"{path} has no row of headings with {needs}")
    top, delimiter, rows = min(found, key=lambda match: (match[0], -len(match[2][match[0]])))
    body = [
        Row(number, _fitted(cells, len(rows[top]), f"{path}, row {number}"))
        for number, cells in enumerate(rows[top + 1 :], start=top + 2)
    ]
    above = [cells for cells in rows[:top] if not "".join(cells).startswith("sep=")]
    return Table(path.name, above, rows[top], body, delimiter)


def _fitted(cells: list[str], width: int, place: str) -> list[str]:
    if "".join(cells[width:]).strip():
        raise CourseError(
            f"{place} has more cells than there are headings; a comma or semicolon inside a cell "
            "needs quotes around that cell"
        )
    return (cells + [""] * width)[:width]


def number(cell: str) -> float | None:
    """A number with a decimal point or comma. No mark is large enough to group its thousands."""
    cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    return float(cell) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", cell) else None
