"""Sends events in batches: to the API, or straight to a log."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from tagrec.cli.options import client_for

if TYPE_CHECKING:
    from tagrec.events import Event
    from tagrec.log.base import Message
    from tagrec.settings import Settings

Send = Callable[[list["Message"]], object]

BATCH_EVENTS = 1000
PACED_BATCHES_A_SECOND = 10


def goes_to_kafka(settings: "Settings") -> bool:
    return bool(settings.kafka) and not settings.url


@contextmanager
def destination(settings: "Settings", *, wait: bool = False) -> Iterator[Send]:
    """Kafka or the API. Only the API can `wait` until the events are applied."""
    if goes_to_kafka(settings):
        from tagrec.log import open_log

        with closing(open_log(settings)) as log:
            yield log.append
        return

    with client_for(settings) as client:
        yield lambda messages: client.publish((message.value for message in messages), wait=wait)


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
