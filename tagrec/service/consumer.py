"""The consumer: reads a batch from the log, runs the engine, and commits everything with the offsets."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from tagrec.domain.errors import IncompatibleError, InvalidError, UnavailableError
from tagrec.domain.events import Event, decode_event
from tagrec.engine import Engine
from tagrec.engine.erased import Erased
from tagrec.log.base import MOVE_ON, Batch, Erasable, Offsets, Reader, Record
from tagrec.service.backlog import PREFETCHED, Backlog
from tagrec.service.erasure import Erasure
from tagrec.service.feed import Feed
from tagrec.service.installation import Service
from tagrec.state.cells import ONLY, ConflictError
from tagrec.state.stored_cells import StoredCells

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

POLL_SECONDS = 0.25
RETRY_SECONDS = 1.0
BATCH_SECONDS = 3.0  # then it is cut short, so that those who wait see progress
IDLE_CHECK_SECONDS, AUDIT_SECONDS = 2.0, 5.0
FAILING_SECONDS, STUCK_SECONDS = 15.0, 60.0
QUICK_BATCH = 16  # events; another consumer seldom commits while so few are applied


class Consumer:
    def __init__(self, service: Service) -> None:
        self._settings, self._log, self._store = service.settings, service.log, service.store
        service.take_over()
        self._cells = StoredCells(service.store)
        self._engine = Engine(service.settings, self._cells)
        self._state, self._feed = self._engine.state, Feed(self._engine.state)
        self._engine.on_scored, self._engine.on_forgotten = self._feed.note, self._note_forgotten
        self._backlog = Backlog(self._engine, self._decode)
        self._erasure = None
        if isinstance(self._log, Erasable):
            self._erasure = Erasure(self._log, self._store, self._state)
            self._engine.on_kept_out = self._erasure.note_kept_out
        self._right_of_way = service.right_of_way
        self._log_identity = service.log.identity()
        self._alive_at = self._checked_at = self._audited_at = time.monotonic()
        self._failing_since: float | None = None
        self._check_log()

    def problem(self) -> str | None:
        """Why the consumer is not making progress, if it is not."""
        if self._failing_since and time.monotonic() - self._failing_since > FAILING_SECONDS:
            return "the consumer cannot use its log or its store"
        is_rewriting = self._erasure and self._erasure.is_rewriting
        if time.monotonic() - self._alive_at > STUCK_SECONDS and not is_rewriting:
            return f"the consumer has been stuck for over {STUCK_SECONDS:.0f} seconds"
        return None

    def run(self, stop: threading.Event) -> None:
        """Consume until `stop` is set, waiting out a log or a store that is down."""
        reader = self._log.reader()
        try:
            while not stop.is_set():
                try:
                    self.step(reader)
                    self._failing_since = None
                except UnavailableError as error:
                    if self._failing_since is None:
                        logger.warning("%s; waiting for it", error)
                        self._failing_since = time.monotonic()
                    stop.wait(RETRY_SECONDS)
        finally:
            reader.close()

    def step(self, reader: Reader, timeout: float = POLL_SECONDS) -> int:
        """Apply one batch, whole or not at all. Returns how many records were committed."""
        try:
            self._audit_when_due()
            self._erase()  # whatever a crash has left
            batch = self._poll(reader, 0 if self._backlog.users_of(reader) else timeout)
            waiting = self._backlog.users_of(reader)
            if not (batch.offsets or waiting):
                return 0
            batch = self._apply(batch, waiting)
            self._cells.commit(hopeful=len(batch.records) <= QUICK_BATCH and not waiting, paced=self._paced)
            reader.acknowledge(batch.offsets)
            self._erase()
        except BaseException as error:
            # Whether or not the commit landed, the store's offsets say where to go on.
            self._cells.clear()
            self._engine.scoreboard.clear()
            if self._erasure:
                self._erasure.abandon_batch()
            if isinstance(error, ConflictError):
                return 0
            raise
        return len(batch.records)

    def _heartbeat(self) -> None:
        self._alive_at = time.monotonic()

    def _paced(self, steps: Iterable[Item]) -> Iterator[Item]:
        for step in self._right_of_way.giving_way(steps):
            self._heartbeat()
            yield step

    def _poll(self, reader: Reader, timeout: float) -> Batch:
        """Empty if the store's offsets have moved meanwhile."""
        start: Offsets = dict(self._state.offsets.read(ONLY))
        batch = reader.poll(start, self._settings.batch, timeout)
        self._heartbeat()
        self._cells.refresh()
        if batch.offsets:
            self._check_log()
        elif time.monotonic() - self._checked_at > IDLE_CHECK_SECONDS:
            with suppress(UnavailableError):  # with no work at hand, an outage is no failure
                self._check_log()
        now = self._state.offsets.read(ONLY)
        return batch if all(now.get(one) == start.get(one) for one in batch.offsets) else Batch([], {})

    def _decode(self, record: Record) -> Event | Erased | InvalidError:
        try:
            return decode_event(record.value)
        except InvalidError as error:
            return (self._erasure and Erased.decode(record.value)) or error

    def _apply(self, batch: Batch, waiting: list[int]) -> Batch:
        """Returns the part that there was time for."""
        engine, state, deadline = self._engine, self._state, time.monotonic() + BATCH_SECONDS
        if waiting:
            self._backlog.take_turn(waiting)
        events = [*map(self._decode, self._paced(batch.records))]
        for index, (record, event) in enumerate(self._paced(zip(batch.records, events, strict=True))):
            if index % PREFETCHED == 0:
                if index and time.monotonic() > deadline:
                    done = batch.records[:index]
                    batch = Batch(done, {one.partition: one.offset + 1 for one in done})
                    break
                engine.fetch(events[index : index + PREFETCHED])
            if isinstance(event, InvalidError):
                engine.reject(record.partition, record.offset, str(event))
            else:
                self._backlog.take(record, event)
        engine.settle()
        state.offsets.edit(ONLY).update(batch.offsets)
        if not state.log_identity.read(ONLY):
            state.log_identity.put(ONLY, self._log_identity)
        if self._erasure:
            self._erasure.before_commit(caught_up=state.offsets[ONLY] == self._log.ends())
        return batch

    def _note_forgotten(self, user: int, order: int) -> None:
        self._feed.prune()
        if self._erasure:
            self._erasure.note_forgotten(user, order)

    def _erase(self) -> None:
        if self._erasure and self._erasure.carry_out():
            self._cells.commit()

    def _audit_when_due(self) -> None:
        if time.monotonic() - self._audited_at > AUDIT_SECONDS:
            self._store.audit()
            self._audited_at = time.monotonic()

    def _check_log(self) -> None:
        """After each poll, as a topic that was made again and filled has the same offsets."""
        self._checked_at = time.monotonic()
        if {self._state.log_identity.read(ONLY), self._log.identity()} - {"", self._log_identity}:
            raise IncompatibleError(
                "the store was built from another log, or the log was deleted and made again: "
                f"restore that log, or {MOVE_ON}"
            )
