"""Writing to the terminal. Messages and progress go to standard error, results to standard output."""

import re
import sys
import time
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

# Control characters, and those that reorder or break a line.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
PLAIN_PROGRESS_SECONDS = 10.0


def printable(text: str) -> str:
    """Users' text with anything that a terminal would obey written out."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Container[int] = (0,)) -> None:
    """The columns in `left` are set left, the others right."""
    lines = [header, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = ((cell.ljust if at in left else cell.rjust)(widths[at]) for at, cell in enumerate(line))
        print("  ".join(cells).rstrip())


@contextmanager
def progress(doing: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with how much is done: a bar on a terminal, else a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(doing, total=total)
            yield lambda done: bar.update(task, completed=done)
        return

    told = time.monotonic()

    def advance(done: int) -> None:
        nonlocal told
        if time.monotonic() - told > PLAIN_PROGRESS_SECONDS:
            told = time.monotonic()
            tell(f"{doing}: {done:,}" + (f" of {total:,}" if total else ""))

    yield advance


def tracked(doing: str, items: Iterable[Item], total: int | None) -> Iterator[Item]:
    with progress(doing, total) as advance:
        for done, item in enumerate(items):
            if done % 100 == 0:
                advance(done)
            yield item
