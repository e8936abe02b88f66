"""A Kafka producer that waits out throttling, and serves until its first failure."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError, MessageSizeTooLargeError, RecordListTooLargeError
from kafka.net.compat import KafkaNetClient

from tagrec.domain.errors import InvalidError
from tagrec.log.base import Message, Offsets
from tagrec.log.kafka_clients import connect
from tagrec.settings import Settings

NO_EXPIRY_MS = 86_400_000  # the producer's own deadline would count the time spent throttled
GLANCE_SECONDS = 0.1


class RestingClient(KafkaNetClient):  # type: ignore[misc]
    def connection_delay(self, node_id: int) -> float:
        """How long the producer's thread sleeps. It would otherwise spin while it is throttled."""
        return float(max(super().connection_delay(node_id), self.throttle_delay(node_id)))


class KafkaWriter:
    """Safe to share between threads. One's failure fails all sends that are under way."""

    def __init__(self, settings: Settings, patience: float) -> None:
        self._topic, self._patience = settings.topic, patience
        with ExitStack() as opened:  # a producer that cannot connect leaves its client's sockets open
            self._producer = connect(
                KafkaProducer,
                settings,
                delivery_timeout_ms=NO_EXPIRY_MS,
                kafka_client=lambda **config: opened.enter_context(closing(RestingClient(**config))),
            )
            opened.pop_all()
        self._sender = self._producer._sender
        self._failure: Exception | None = None
        self._unconfirmed: list[
            int
        ] = []  # for each send that has not succeeded, the size of its largest message

    def failed(self) -> bool:
        """An idempotent producer never recovers from a refusal, even of its first request for an id."""
        return self._failure is not None or self._producer._transaction_manager.has_fatal_error()

    def send(self, messages: Sequence[Message], headers: list[tuple[str, bytes]]) -> Offsets:
        largest = max(len(key) + len(value) for key, value in messages)
        self._unconfirmed.append(largest)
        try:
            sent = [self._producer.send(self._topic, value, key, headers) for key, value in messages]
            ends = {record.partition: record.offset + 1 for record in map(self._confirmed, sent)}
        except (KafkaError, RuntimeError) as error:  # the latter if another thread has just closed it
            self._failure = self._failure or error
            self._sender.force_close()  # or what is queued would arrive later, beside the caller's retry
            raise self._blame(self._failure, largest) from None
        self._unconfirmed.remove(largest)
        return ends

    def close(self) -> None:
        """What is still unsent was never acknowledged."""
        self._sender.force_close()
        self._sender.join(self._patience)
        self._producer.close(timeout=0)

    def _confirmed(self, future: Any) -> Any:
        """Wait for as long as the broker throttles us, and then for `patience`."""
        client, deadline = self._sender._client, time.monotonic() + self._patience
        while not future.is_done:
            batch = future._produce_future
            if client.throttle_delay(client.cluster.leader_for_partition(batch.topic_partition)):
                deadline = time.monotonic() + self._patience
            elif time.monotonic() > deadline:
                raise KafkaTimeoutError(f"no write was confirmed in {self._patience:g} seconds")
            batch.wait(GLANCE_SECONDS)
        return future.get()

    def _blame(self, failure: Exception, largest: int) -> Any:
        if not isinstance(failure, MessageSizeTooLargeError | RecordListTooLargeError):
            return failure
        if largest < max(self._unconfirmed):  # all senders get the same error, so only size tells whose it is
            return KafkaError("another sender's event was too large, so send these again")
        return InvalidError(
            f"an event of {largest:,} bytes with its key is too large for topic {self._topic}: shorten it, "
            "or raise the topic's max.message.bytes. Events sent with it may be in the log"
        )
