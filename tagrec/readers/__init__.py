"""Reads the files that people bring as events, oldest first."""

from pathlib import Path

from tagrec.errors import InvalidError
from tagrec.events import Event
from tagrec.readers.format import Options
from tagrec.readers.reading import Reading, Report

__all__ = ["Options", "Reading", "read_events"]


def _refuse(problem: str) -> None:
    raise InvalidError(problem)


def read_events(*paths: Path, report: Report = _refuse, options: Options | None = None) -> list[Event]:
    """Events without a time come last. `report` is told of each bad row; by default, one is an error."""
    return Reading(paths, options or Options(), report).events()
