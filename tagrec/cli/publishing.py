"""`tagrec publish`."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from tagrec.cli.options import ApiKey, Kafka, Name, Url, client_for, reads_files, settings_of

if TYPE_CHECKING:
    from tagrec.events import Event
    from tagrec.log.base import Message
    from tagrec.readers import Options
    from tagrec.settings import Settings

Send = Callable[[list["Message"]], object]

BATCH_EVENTS = 1000
PACED_BATCHES_A_SECOND = 10


@reads_files
def publish(
    context: Context,
    reading: "Options",
    files: list[Path],
    url: Url = None,
    rate: Annotated[float | None, Option(min=0.001, help="At most this many events a second.")] = None,
    kafka: Kafka = None,
    name: Name = None,
    api_key: ApiKey = None,
) -> None:
    """Send the posts of FILES, oldest first, to the API or straight to Kafka. - is standard input."""
    from tagrec.cli.importing import publish_files

    settings = settings_of(context)
    with destination(settings) as send:
        publish_files(files, reading, send, url=url, rate=rate)


@contextmanager
def destination(settings: "Settings") -> Iterator[Send]:
    """Kafka where it is set and no URL is; else the API."""
    if settings.kafka and not settings.url:
        from tagrec.log import open_log

        with closing(open_log(settings)) as log:
            yield log.append
        return

    with client_for(settings) as client:
        yield lambda messages: client.publish(message.value for message in messages)


def send_all(events: Iterable["Event"], send: Send, rate: float | None = None) -> int:
    from tagrec.events import encode_event
    from tagrec.log.base import Message

    return send_messages((Message(event.user.encode(), encode_event(event)) for event in events), send, rate)


def send_messages(messages: Iterator["Message"], send: Send, rate: float | None = None) -> int:
    size = min(BATCH_EVENTS, max(1, int(rate / PACED_BATCHES_A_SECOND))) if rate else BATCH_EVENTS
    sent, start = 0, time.monotonic()
    while batch := list(islice(messages, size)):
        if rate:
            time.sleep(max(0.0, start + sent / rate - time.monotonic()))
        send(batch)
        sent += len(batch)
    return sent
