"""The log as a Kafka topic."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from kafka import IsolationLevel, KafkaAdminClient, KafkaProducer, OffsetSpec, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import (
    AuthorizationError,
    KafkaError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)

from tagrec.log.base import Message, Offsets
from tagrec.log.kafka_clients import configuration, connect, reporting
from tagrec.log.kafka_reader import KafkaReader
from tagrec.settings import Settings

KEEP_EVERYTHING = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
MAX_IN_FLIGHT = 2000  # messages of one append; the producer itself would buffer without end

logger = logging.getLogger(__name__)
T = TypeVar("T")


class KafkaLog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._topic = settings.topic
        self._patience = configuration(settings)["delivery_timeout_ms"] / 1000
        with ExitStack() as opened, reporting(settings):
            self._admin = connect(KafkaAdminClient, settings)
            opened.callback(self._admin.close)
            self._asking = ThreadPoolExecutor(1, "kafka-admin")
            opened.callback(self._asking.shutdown, cancel_futures=True)
            self._prepare_topic()
            self._producer = connect(KafkaProducer, settings)
            opened.callback(self._producer.close, timeout=self._patience)
            self._opened = opened.pop_all()

    def identity(self) -> str:
        return str(self._ask(self._describe)["topic_id"])

    def append(self, messages: Sequence[Message]) -> Offsets:
        ends: Offsets = {}
        with reporting(self._settings):
            for start in range(0, len(messages), MAX_IN_FLIGHT):
                ends |= self._send(messages[start : start + MAX_IN_FLIGHT])
        return ends

    def starts(self) -> Offsets:
        return self._ask(lambda: self._offsets(OffsetSpec.EARLIEST))

    def ends(self) -> Offsets:
        return self._ask(lambda: self._offsets(OffsetSpec.LATEST))

    def reader(self) -> KafkaReader:
        return KafkaReader(self._settings)

    def close(self) -> None:
        with suppress(KafkaError):  # what is still unsent was never acknowledged
            self._opened.close()

    def _send(self, messages: Sequence[Message]) -> Offsets:
        sent = [self._producer.send(self._topic, value, key) for key, value in messages]
        deadline = time.monotonic() + self._patience
        stored = (future.get(max(deadline - time.monotonic(), 0)) for future in sent)
        return {record.partition: record.offset + 1 for record in stored}

    def _ask(self, question: Callable[[], T]) -> T:
        """The admin client has no overall deadline, so it gets a thread that we can stop waiting for."""
        answer = self._asking.submit(question)
        with reporting(self._settings):
            try:
                return answer.result(self._patience)
            finally:
                answer.cancel()

    def _describe(self) -> dict[str, Any]:
        topic: dict[str, Any] = self._admin.describe_topics([self._topic])[0]
        if topic["error_code"]:
            raise for_code(topic["error_code"])()
        return topic

    def _offsets(self, which: Any) -> Offsets:
        wanted = {
            TopicPartition(self._topic, partition["partition_index"]): which
            for partition in self._describe()["partitions"]
        }
        found = self._admin.list_partition_offsets(
            wanted, IsolationLevel.READ_COMMITTED, timeout_ms=self._patience * 1000
        )
        return {where.partition: end.offset for where, end in found.items()}

    def _prepare_topic(self) -> None:
        try:
            self._describe()
        except UnknownTopicOrPartitionError:
            self._create_topic()
        else:
            with suppress(AuthorizationError):  # a client may read and write without seeing the settings
                self._warn_if_lossy()

    def _create_topic(self) -> None:
        topic = {"num_partitions": self._settings.partitions, "configs": KEEP_EVERYTHING}
        with suppress(TopicAlreadyExistsError):  # another process was quicker
            self._admin.create_topics({self._topic: topic})
        self._admin.wait_for_topics([self._topic])

    def _warn_if_lossy(self) -> None:
        resource = ConfigResource(ConfigResourceType.TOPIC, self._topic)
        found = self._admin.describe_configs([resource], config_filter="all")["topic"][self._topic]
        lossy = [
            name for name, safe in KEEP_EVERYTHING.items() if name in found and found[name]["value"] != safe
        ]
        if lossy:
            logger.warning(
                "topic %s will drop events (%s), and the store cannot be rebuilt without them: set %s",
                self._topic,
                ", ".join(f"{name}={found[name]['value']}" for name in lossy),
                ", ".join(f"{name}={KEEP_EVERYTHING[name]}" for name in lossy),
            )
