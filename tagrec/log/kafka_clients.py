"""How tagrec configures kafka-python's three clients, and how it reports their failures."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import AuthorizationError, KafkaConfigurationError, KafkaError

from tagrec.domain.errors import InvalidError, UnavailableError
from tagrec.settings import Settings

# It logs every retry, and at debug level passwords and events. Failures reach the caller as errors.
logging.getLogger("kafka").setLevel(logging.CRITICAL)

# TAGREC_KAFKA_OPTIONS may change these.
DEFAULTS = {
    "client_id": "tagrec",
    "bootstrap_timeout_ms": 4000,
    "request_timeout_ms": 4000,
    "delivery_timeout_ms": 4500,
    "max_block_ms": 4000,
    "reconnect_backoff_max_ms": 1000,
    "batch_size": 256 * 1024,
    "fetch_max_wait_ms": 200,  # a reader that goes back first waits out its pending fetch
    "session_timeout_ms": 6000,  # how long a killed consumer keeps its partitions; brokers allow no less
    "heartbeat_interval_ms": 1000,
    "metadata_max_age_ms": 5000,  # a reader that joined without its right to the topic waits this long
    "metrics_enabled": False,
}

# Losing no event and skipping none rests on these.
FIXED = {
    "acks": "all",
    "enable_idempotence": True,
    "allow_auto_create_topics": False,
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "isolation_level": "read_committed",
}

AWAITED = "tagrec-awaited", b""  # the header of a record whose sender waits for its effect

CLIENTS = (KafkaAdminClient, KafkaConsumer, KafkaProducer)


def configuration(settings: Settings) -> dict[str, Any]:
    fixed = FIXED | {"bootstrap_servers": list(settings.kafka), "group_id": settings.name}
    for name in settings.kafka_options:
        if name in fixed:
            raise InvalidError(f"TAGREC_KAFKA_OPTIONS: tagrec sets {name!r} itself")
        if not any(name in client.DEFAULT_CONFIG for client in CLIENTS):
            raise InvalidError(f"TAGREC_KAFKA_OPTIONS: kafka-python has no option {name!r}")
    return DEFAULTS | settings.kafka_options | fixed


def connect(client: Any, settings: Settings, **overrides: Any) -> Any:
    """One of CLIENTS, given the options that it knows: each refuses the others'."""
    known = {name: value for name, value in configuration(settings).items() if name in client.DEFAULT_CONFIG}
    try:
        return client(**known | overrides)
    except (KafkaConfigurationError, ValueError, TypeError, OSError) as error:
        raise InvalidError(f"TAGREC_KAFKA or TAGREC_KAFKA_OPTIONS: {error}") from error
    except KafkaError as error:
        raise UnavailableError(
            f"cannot connect to Kafka at {','.join(settings.kafka)}: check that it is running, "
            "and that TAGREC_KAFKA_OPTIONS has the TLS and SASL settings that it needs"
        ) from error


@contextmanager
def reporting(settings: Settings) -> Iterator[None]:
    try:
        yield
    except (KafkaError, OSError) as error:
        cause = str(error) or "no answer in time"
        if isinstance(error, AuthorizationError):
            cause = f"tagrec's Kafka user lacks a right (see docs/deployment.md): {cause}"
        raise UnavailableError(
            f"cannot use topic {settings.topic} on Kafka at {','.join(settings.kafka)}: {cause}"
        ) from error
