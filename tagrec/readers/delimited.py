"""Splits delimited text into cells, so that a damaged row costs that row only."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from tagrec.readers.format import BadRow

MAX_LINES_IN_A_ROW = 1000

Record = tuple[str, list[str]]  # its place, its cells


class _Lines(Iterator[str]):
    """Remembers the lines of the current row, to read them again if a stray quote drew them in."""

    def __init__(self, numbered: Iterable[tuple[int, str]]) -> None:
        self._fresh = iter(numbered)
        self._again: deque[tuple[int, str]] = deque()
        self.row: list[tuple[int, str]] = []

    def __next__(self) -> str:
        if len(self.row) >= MAX_LINES_IN_A_ROW:
            raise csv.Error(f"over {MAX_LINES_IN_A_ROW} lines")
        number, line = self._again.popleft() if self._again else next(self._fresh)
        self.row.append((number, line))
        return line

    def resume_after_first(self) -> None:
        self._again.extendleft(reversed(self.row[1:]))


def records(numbered: Iterable[tuple[int, str]], delimiter: str, width: int) -> Iterator[Record | BadRow]:
    """The rows that are not blank, each with `width` trimmed cells."""
    lines = _Lines(numbered)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        lines.row.clear()
        try:
            cells, problem = next(reader), ""
        except StopIteration:
            return
        except csv.Error as error:
            cells, problem = [], f"a quote is not closed where its cell ends ({error})"
        number, line = lines.row[0]
        if problem:
            lines.resume_after_first()
            if delimiter == "\t" and line.count('"') % 2 == 0:  # many TSV files quote nothing
                cells, problem = line.split("\t"), ""
        elif len(cells) != width:
            lines.resume_after_first()
        cells = [cell.strip() for cell in cells]
        if problem:
            yield BadRow(f"line {number}", problem)
        elif any(cells):
            yield sized(f"line {number}", cells, width)


def sized(place: str, cells: list[str], width: int) -> Record | BadRow:
    if len(cells) != width:
        return BadRow(place, f"expected {width} cells, found {len(cells)}")
    return place, cells
