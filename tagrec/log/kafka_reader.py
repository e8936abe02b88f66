"""A member of the Kafka group. Kafka deals out the partitions, and the caller says where to read them."""

import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.errors import IllegalStateError, KafkaError, LogTruncationError, OffsetOutOfRangeError

from tagrec.domain.errors import IncompatibleError
from tagrec.log.base import MOVE_ON, Batch, Offsets, Record
from tagrec.log.kafka_clients import AWAITED, connect, reporting
from tagrec.settings import Settings

ACKNOWLEDGE_SECONDS = 1.0
LEAVE_MS = 2000
GATHER_SECONDS, HURRY_SECONDS = 0.15, 5.0


class KafkaReader(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._topic = settings.topic
        self._lock = threading.Lock()  # rebalances run on the client's thread, during or between polls
        self._wanted: Offsets = {}
        self._assigned: frozenset[int] = frozenset()
        self._unreported: Offsets = {}
        self._next_report = self._fetched_at = self._gather_until = self._hurry_until = 0.0
        self._consumer = connect(KafkaConsumer, settings)
        self._consumer.subscribe([self._topic], listener=self)

    def poll(self, offsets: Mapping[int, int], limit: int, timeout: float) -> Batch:
        with self._lock:
            self._wanted = dict(offsets)
        self._report_when_due()
        time.sleep(max(0.0, min(timeout, self._gather_until - time.monotonic())))
        with reporting(self._settings):
            try:
                self._resume_joining()
                self._align()
                fetched = self._consumer.poll(timeout_ms=timeout * 1000, max_records=limit)
            except OffsetOutOfRangeError as error:
                raise self._gone(error.args[0]) from error
            except LogTruncationError as error:
                raise self._gone(error.divergent_offsets) from error
            reached = {p: offset for p, offset in self._positions().items() if offset is not None}
        records = [
            Record(r.partition, r.offset, r.timestamp, r.value) for part in fetched.values() for r in part
        ]
        for where, part in fetched.items():  # it may have been revoked since
            reached[where.partition] = max(reached.get(where.partition, 0), part[-1].offset + 1)
        if fetched:
            self._pace(fetched)
        return Batch(records, {p: offset for p, offset in reached.items() if offset > offsets.get(p, 0)})

    def partitions(self) -> frozenset[int]:
        return self._assigned

    def acknowledge(self, offsets: Mapping[int, int]) -> None:
        self._unreported.update(offsets)
        self._report_when_due()

    def close(self) -> None:
        with suppress(KafkaError):
            if unreported := self._take_unreported():
                self._consumer.commit(unreported, timeout_ms=LEAVE_MS)
        with suppress(KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=LEAVE_MS)

    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        with self._lock:
            for where in assigned:
                self._seek(where.partition)
                self._assigned |= {where.partition}

    def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        with self._lock:
            self._assigned -= {where.partition for where in revoked}

    def _pace(self, fetched: Mapping[Any, Sequence[Any]]) -> None:
        """A fetch and a commit cost as much as ten posts, so gather a steady flow that nobody waits for."""
        now, before = time.monotonic(), self._fetched_at
        self._fetched_at = now
        with suppress(IllegalStateError, KeyError):  # revoked meanwhile
            ends = {where: self._consumer.highwater(where) or 0 for where in fetched}
            if any(part[-1].offset + 1 < ends[where] for where, part in fetched.items()):
                return
        if any(AWAITED in record.headers for part in fetched.values() for record in part):
            self._hurry_until = now + HURRY_SECONDS
        if now - before < 2 * GATHER_SECONDS and now > self._hurry_until:
            self._gather_until = now + GATHER_SECONDS

    def _resume_joining(self) -> None:
        """kafka-python 3.0 forgets a join that new metadata began and that ends between two polls.

        It then has no partitions and sends no heartbeats, for good.
        """
        coordinator = self._consumer._coordinator
        if coordinator.rejoining:
            coordinator.request_rejoin()

    def _align(self) -> None:
        """Seek only where the caller went elsewhere, as a seek throws away what was fetched ahead."""
        positions = self._positions()
        with self._lock:
            for partition in self._assigned:
                if positions.get(partition) != self._wanted.get(partition, 0):
                    self._seek(partition)

    def _seek(self, partition: int) -> None:
        self._consumer.seek(TopicPartition(self._topic, partition), self._wanted.get(partition, 0))

    def _positions(self) -> dict[int, int | None]:
        """The client's own, which also pass transaction markers and aborted records."""
        positions = {}
        for partition in self._assigned:
            with suppress(IllegalStateError, KeyError):  # revoked meanwhile
                positions[partition] = self._consumer.position(TopicPartition(self._topic, partition), 0)
        return positions

    def _gone(self, missing: Iterable[Any]) -> IncompatibleError:
        places = ", ".join(
            f"offset {self._wanted.get(where.partition, 0)} of partition {where.partition}"
            for where in missing
        )
        return IncompatibleError(
            f"topic {self._topic} does not hold {places}, which the store needs: its records were deleted, "
            f"or the topic was made again. Restore the topic or a newer copy of the store, or {MOVE_ON}"
        )

    def _report_when_due(self) -> None:
        if time.monotonic() >= self._next_report and (unreported := self._take_unreported()):
            self._next_report = time.monotonic() + ACKNOWLEDGE_SECONDS
            with suppress(KafkaError):
                self._consumer.commit_async(unreported)

    def _take_unreported(self) -> dict[Any, Any]:
        unreported, self._unreported = self._unreported, {}
        return {
            TopicPartition(self._topic, partition): OffsetAndMetadata(offset, "", -1)
            for partition, offset in unreported.items()
            if partition in self._assigned
        }
