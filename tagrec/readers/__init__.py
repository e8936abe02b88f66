"""Reads files of events, oldest first."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from tagrec.errors import InvalidError
from tagrec.events import Event, decode_event, microseconds


def _refuse(problem: str) -> None:
    raise InvalidError(problem)


def read_events(*paths: Path, report: Callable[[str], None] = _refuse) -> list[Event]:
    """Events without a time come last, as they will be dated now. `report` is told of each bad line."""
    events = (event for path in paths for event in _read(path, report))
    return sorted(events, key=lambda event: microseconds(event.time) if event.time else sys.maxsize)


def _read(path: Path, report: Callable[[str], None]) -> Iterator[Event]:
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as lines:
            yield from _decode(path, lines, report)
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror}") from None


def _decode(path: Path, lines: Iterable[bytes], report: Callable[[str], None]) -> Iterator[Event]:
    for number, line in enumerate(lines, 1):
        if line := line.removeprefix(b"\xef\xbb\xbf").strip():
            try:
                yield decode_event(line)
            except InvalidError as error:
                report(f"{path}, line {number}: {error}")
