"""The log as a Kafka topic."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from kafka import IsolationLevel, KafkaAdminClient, OffsetSpec, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import (
    KafkaError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
    for_code,
)

from tagrec.domain.errors import InvalidError, UnavailableError
from tagrec.log.base import Message, Offsets
from tagrec.log.kafka_clients import AWAITED, configuration, connect, reporting
from tagrec.log.kafka_reader import KafkaReader
from tagrec.log.kafka_writer import KafkaWriter
from tagrec.settings import Settings

KEEP_EVERYTHING = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
MAX_IN_FLIGHT = 2000  # messages of one append; the producer itself would buffer without end
FAILING_SECONDS = 15.0  # how long a failed append counts against the log, unless another succeeds

logger = logging.getLogger(__name__)
T = TypeVar("T")


class KafkaLog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._topic = settings.topic
        self._patience = configuration(settings)["delivery_timeout_ms"] / 1000
        self._failing_until = 0.0
        with ExitStack() as opened, reporting(settings):
            self._admin = connect(KafkaAdminClient, settings)
            opened.callback(self._admin.close)
            self._asking = ThreadPoolExecutor(1, "kafka-admin")
            opened.callback(self._asking.shutdown, cancel_futures=True)
            self._prepare_topic()
            self._writer = KafkaWriter(settings, self._patience)
            opened.callback(lambda: self._writer.close())  # whichever it is by then
            self._opened = opened.pop_all()

    def identity(self) -> str:
        return str(self._ask(self._describe)["topic_id"])

    def append(self, messages: Sequence[Message], awaited: bool = False) -> Offsets:
        ends: Offsets = {}
        for start in range(0, len(messages), MAX_IN_FLIGHT):
            try:
                ends |= self._send(messages[start : start + MAX_IN_FLIGHT], awaited)
            except UnavailableError:
                self._failing_until = time.monotonic() + FAILING_SECONDS
                raise
            self._failing_until = 0.0
        return ends

    def check(self) -> None:
        if time.monotonic() < self._failing_until:
            raise UnavailableError(f"the latest write to topic {self._topic} failed")
        self._ask(self._check_right_to_write)
        self.ends()

    def starts(self) -> Offsets:
        return self._ask(lambda: self._offsets(OffsetSpec.EARLIEST))

    def ends(self) -> Offsets:
        return self._ask(lambda: self._offsets(OffsetSpec.LATEST))

    def reader(self) -> KafkaReader:
        return KafkaReader(self._settings)

    def close(self) -> None:
        with suppress(KafkaError):  # what is still unsent was never acknowledged
            self._opened.close()

    def _send(self, messages: Sequence[Message], awaited: bool) -> Offsets:
        if self._writer.failed():
            self._ask(self._renew_writer)
        with reporting(self._settings):
            try:
                return self._writer.send(messages, [AWAITED] * awaited)
            except KafkaError as error:
                if not error.retriable:  # a producer without WRITE may blame a right on the cluster
                    self._ask(self._check_right_to_write)
                raise

    def _renew_writer(self) -> None:
        """On the admin client's thread, so that appends that wait together get one writer."""
        if not self._writer.failed():
            return
        with suppress(KafkaError):
            self._writer.close()
        try:
            self._writer = KafkaWriter(self._settings, self._patience)
        except InvalidError as error:  # these settings have worked, and the sender is not at fault
            raise UnavailableError(str(error)) from error

    def _check_right_to_write(self) -> None:
        rights = self._describe().get("authorized_operations")  # brokers before 2.3 do not tell
        if rights and "WRITE" not in rights:
            raise TopicAuthorizationFailedError("WRITE")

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
            wanted, IsolationLevel.READ_UNCOMMITTED, timeout_ms=self._patience * 1000
        )
        return {where.partition: end.offset for where, end in found.items()}

    def _prepare_topic(self) -> None:
        try:
            self._describe()
        except UnknownTopicOrPartitionError:
            self._create_topic()
        else:
            self._warn_if_lossy()

    def _create_topic(self) -> None:
        topic = {"num_partitions": self._settings.partitions, "configs": KEEP_EVERYTHING}
        try:
            with suppress(TopicAlreadyExistsError):  # another process was quicker
                self._admin.create_topics({self._topic: topic})
        except TopicAuthorizationFailedError as error:  # its message is the whole request and response
            raise TopicAuthorizationFailedError("CREATE") from error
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
        elif unseen := [name for name in KEEP_EVERYTHING if name not in found]:  # a refusal comes as none
            logger.warning(
                "cannot check that topic %s keeps every event: allow DESCRIBE_CONFIGS, or make sure of %s",
                self._topic,
                ", ".join(f"{name}={KEEP_EVERYTHING[name]}" for name in unseen),
            )
