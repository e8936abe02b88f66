"""Sends events in batches, to the API or straight to a log, and asks what came of them."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from tagrec.cli.options import client_for
from tagrec.cli.terminal import progress
from tagrec.domain.errors import InvalidError, TagrecError, UnavailableError

if TYPE_CHECKING:
    from tagrec.domain.answers import Receipt
    from tagrec.domain.events import Event
    from tagrec.engine.tables import State
    from tagrec.log.base import Message
    from tagrec.settings import Settings

Send = Callable[[list["Message"]], object]

BATCH_EVENTS = 1000
PACED_BATCHES_A_SECOND = 10
PATIENCE_SECONDS = 10.0  # with a consumer that applies nothing
SHORTEST_PAUSE, LONGEST_PAUSE = 0.01, 0.25


class Destination(NamedTuple):
    send: Send
    receipt: Callable[[int], "Receipt"]
    importers: Callable[[int], list[str]]


@contextmanager
def destination(settings: "Settings", *, wait: bool = False) -> Iterator[Destination]:
    """Kafka or the API. With `wait`, the API answers only once the events are applied."""
    if not settings.kafka or settings.url:
        with client_for(settings) as client:
            yield Destination(
                lambda messages: client.publish((message.value for message in messages), wait=wait),
                client.receipt,
                client.importers,
            )
        return

    from tagrec.log import open_log

    def receipt(number: int) -> "Receipt":
        ends = log.ends()
        with _stored(settings) as state:
            return state.receipt(number, ends)

    def importers(collection: int) -> list[str]:
        with _stored(settings) as state:
            return state.importer_names(collection)

    with closing(open_log(settings)) as log:
        yield Destination(log.append, receipt, importers)


@contextmanager
def _stored(settings: "Settings") -> Iterator["State"]:
    """Opened for each question, as sending to Kafka must work while Redis is down."""
    if not settings.redis:
        raise UnavailableError("neither TAGREC_REDIS nor TAGREC_URL is set")
    from tagrec.engine.tables import State
    from tagrec.state.stored_cells import StoredCells
    from tagrec.store import open_store

    with closing(open_store(settings)) as store:
        yield State(settings, StoredCells(store))


def outcomes(target: Destination, receipt: int, sent: int) -> dict[str, int]:
    """Wait for as long as consumers make progress. If it cannot be told, a TagrecError says why."""
    found = target.receipt(receipt)
    end, moved, pause = found.applied + found.lag, time.monotonic(), SHORTEST_PAUSE
    with progress("Applying", sent) as advance:
        while found.lag and (found.applied < end or found.counts.get("events", 0) < sent):
            if time.monotonic() - moved > PATIENCE_SECONDS:
                raise UnavailableError(f"no consumer has applied an event for {PATIENCE_SECONDS:.0f} seconds")
            time.sleep(pause := min(pause * 1.3, LONGEST_PAUSE))
            before, found = found, target.receipt(receipt)
            moved = moved if found.progress == before.progress else time.monotonic()
            advance(found.counts.get("events", 0))
    return found.counts


def message_of(event: "Event") -> "Message":
    from tagrec.domain.events import encode_event
    from tagrec.log.base import Message

    return Message(event.user.encode(), encode_event(event))


def send_all(events: Iterable["Event"], send: Send, rate: float | None = None) -> int:
    return send_messages(map(message_of, events), send, rate)


def send_messages(messages: Iterator["Message"], send: Send, rate: float | None = None) -> int:
    size = min(BATCH_EVENTS, max(1, int(rate / PACED_BATCHES_A_SECOND))) if rate else BATCH_EVENTS
    sent, start = 0, time.monotonic()
    while batch := list(islice(messages, size)):
        if rate:
            time.sleep(max(0.0, start + sent / rate - time.monotonic()))
        try:
            send(batch)
        except TagrecError as error:
            kind = InvalidError if isinstance(error, InvalidError) else UnavailableError
            raise kind(f"{error} (events sent before this: {sent:,}; unconfirmed: {len(batch):,})") from None
        sent += len(batch)
    return sent
