"""Lets other users' events pass a long edit, which is then done in turns with the log's batches.

The edit, and its user's later events, wait in the store. An edit that is cut short can start again.
"""

import secrets
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from tagrec.domain.errors import InvalidError
from tagrec.domain.events import Event
from tagrec.domain.identity import user_id
from tagrec.engine import Engine
from tagrec.engine.erased import Erased
from tagrec.engine.removals import PAGE_PAIRS
from tagrec.log.base import Reader, Record
from tagrec.state.cells import ONLY, PUBLIC
from tagrec.state.ledger import Queue
from tagrec.state.windows import log_order

Decode = Callable[[Record], Event | Erased | InvalidError]

PAIRS_AT_ONCE = 2048  # an edit of more is long
PAIRS_A_TURN = 512  # or so many waiting events
PREFETCHED = 64  # events; queries would have to wait for a longer read of the store


class Backlog:
    def __init__(self, engine: Engine, decode: Decode) -> None:
        self._engine, self._state, self._decode = engine, engine.state, decode
        self._begun: dict[int, tuple[int, Iterator[None]]] = {}  # by user: the last turn, and the steps left

    def take(self, record: Record, event: Event | Erased) -> None:
        """Apply the event, or make it wait."""
        user = event.user if isinstance(event, Erased) else user_id(event.user)
        if self._state.profiles.read((PUBLIC, user)).queue:
            self._push(user, record, event)
        elif (steps := self._steps(record, event)) and _run(steps, PAIRS_AT_ONCE) <= 0:
            self._push(user, record, event)
            self._pause(user, steps)

    def users_of(self, reader: Reader) -> list[int]:
        """Those whose first waiting event came by one of the reader's partitions."""
        users = self._state.backlog.read(ONLY)
        self._begun = {user: begun for user, begun in self._begun.items() if user in users}
        return [
            user for user in users for first in self._first(user, 1) if first.partition in reader.partitions()
        ]

    def take_turn(self, users: list[int]) -> None:
        """For one of them."""
        state, left = self._state, PAIRS_A_TURN
        user = users[state.turns.read(ONLY) % len(users)]
        state.turns.put(ONLY, state.turns[ONLY] + 1)
        for record, event, queue in self._waiting(user):
            # Steps go on only from the very state that they left. Another consumer may have had a turn.
            turn, begun = self._begun.pop(user, (None, None))
            steps = begun if turn == queue.turn else self._steps(record, event)
            if steps and (left := _run(steps, left)) <= 0:
                self._pause(user, steps)
                break
            self._pop(user, queue, event)
            if not (left := left - 1):
                break

    def _waiting(self, user: int) -> Iterator[tuple[Record, Event | Erased, Queue]]:
        """Each is to be taken off the queue before the next."""
        while self._state.profiles.read((PUBLIC, user)).queue:
            records = self._first(user, PREFETCHED)
            self._engine.fetch(events := [*map(self._decode, records)])
            for record, event in zip(records, events, strict=True):
                assert not isinstance(event, InvalidError)
                yield record, event, self._queue(user)

    def _queue(self, user: int) -> Queue:
        return self._state.profiles.read((PUBLIC, user)).queue or Queue()

    def _steps(self, record: Record, event: Event | Erased) -> Iterator[None] | None:
        return self._engine.begin(
            event, log_order(record.partition, record.offset), record.timestamp_ms * 1000
        )

    def _first(self, user: int, most: int) -> list[Record]:
        numbers = range((queue := self._queue(user)).first, queue.end)[:most]
        return [Record(*fields) for fields in self._state.waiting.read_many(user, numbers) if fields]

    def _pause(self, user: int, steps: Iterator[None]) -> None:
        turn = secrets.randbits(62) + 1
        self._state.profiles.edit((PUBLIC, user)).queue = replace(self._queue(user), turn=turn)
        self._begun[user] = turn, steps

    def _push(self, user: int, record: Record, event: Event | Erased) -> None:
        queue = self._queue(user)
        self._state.waiting.put((user, queue.end), record)
        self._state.profiles.edit((PUBLIC, user)).queue = replace(queue, end=queue.end + 1)
        self._count(user, event, +1)

    def _pop(self, user: int, queue: Queue, event: Event | Erased) -> None:
        self._state.waiting.put((user, queue.first), None)
        rest = Queue(queue.first + 1, queue.end)
        self._state.profiles.edit((PUBLIC, user)).queue = rest if rest.first < rest.end else None
        self._count(user, event, -1)

    def _count(self, user: int, event: Event | Erased, change: int) -> None:
        backlog = self._state.backlog.edit(ONLY)
        if waiting := backlog.pop(user, 0) + change:
            backlog[user] = waiting
        if (receipt := getattr(event, "receipt", None)) is not None:
            self._state.add_to_receipt(receipt, {"waiting": change})


def _run(steps: Iterable[None], pairs: int) -> int:
    """Take steps for about so many pairs. Returns how many are left over: none if there may be more steps."""
    return pairs - PAGE_PAIRS * sum(1 for _ in islice(steps, -(-pairs // PAGE_PAIRS)))
