"""How commands read files: with progress, a closing count, and in `serve` only once."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from tagrec.cli.sending import Send, send_messages
from tagrec.cli.terminal import tell, tracked
from tagrec.events import Event
from tagrec.readers import Options, Reading
from tagrec.readers.tally import counted

if TYPE_CHECKING:
    from tagrec.service import Service


def events_of(files: Sequence[Path], options: Options) -> list[Event]:
    reading = Reading(files, options, tell)
    events = reading.events()
    tell_counts(reading)
    return events


def lines_of(reading: Reading) -> Iterator[tuple[str, bytes]]:
    """Reads everything now, so that the tally is complete and a refused file sends nothing."""
    lines = reading.lines(lambda found: tracked("Reading", found, None))
    return chain([next(lines)], lines)


def tell_counts(reading: Reading) -> None:
    for line in reading.tally.summary():
        tell(line)


def publish_files(
    files: Sequence[Path], options: Options, send: Send, url: str | None = None, rate: float | None = None
) -> None:
    from tagrec.log.base import Message

    reading = Reading(files, options, tell)
    messages = (Message(user.encode(), line) for user, line in lines_of(reading))
    sent = send_messages(tracked("Publishing", messages, reading.tally.events), send, rate)
    tell_counts(reading)
    tell(f"Published {counted(sent, 'event')}.")
    if command := reading.tally.command(url):
        tell(f"Try: {command}")


def import_files(service: "Service", files: Sequence[Path], options: Options, url: str) -> None:
    """Publish those of the files that this log has not had yet with these options."""
    if not files:
        return
    record = service.settings.data_file("imported")
    known = set(record.read_text().splitlines()) if record.exists() else set()
    marks = {file: _mark(service, file, options) for file in files}
    fresh = [file for file, mark in marks.items() if mark not in known]
    for file in marks.keys() - fresh:
        tell(f"Skipping {file}: it was imported before.")
    if fresh:
        publish_files(fresh, options, service.log.append, url)
        with record.open("a") as lines:
            lines.writelines(f"{marks[file]}\n" for file in fresh if marks[file])


def _mark(service: "Service", file: Path, options: Options) -> str | None:
    if str(file) == "-" or not file.is_file():  # a pipe can be read only once
        return None
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256")
    digest.update(json.dumps(asdict(options), sort_keys=True).encode())
    return f"{service.log.identity()} {digest.hexdigest()}"
