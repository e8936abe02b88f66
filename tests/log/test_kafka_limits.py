"""A Kafka that withholds rights, limits sizes, throttles, or holds another producer's open transaction."""

import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import confluent_kafka
import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    ResourcePatternType,
    ResourceType,
)
from kafka import KafkaAdminClient
from kafka.protocol.admin import AlterClientQuotasRequest

from tagrec.domain.errors import InvalidError, UnavailableError
from tagrec.log import open_log
from tagrec.log.base import Message
from tagrec.service.installation import Service
from tagrec.settings import Settings
from tests.log.test_log import numbered, read, values
from tests.servers import SecuredKafkaServer, self_signed, wait_until
from tests.support import changed, drain, messages, serving

POST = {"user": "ada", "resource": "r", "tags": ["a"]}
AUTHORIZER = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",  # the broker itself, and the tests on its plain port
}
SPREAD_SECONDS = 0.3  # the controller confirms a change before the broker has it


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    with SecuredKafkaServer(folder / "kafka", *self_signed(folder), "secret", AUTHORIZER) as server:
        yield server


@pytest.fixture(scope="module")
def admin(broker):
    return AdminClient({"bootstrap.servers": broker.address})


@pytest.fixture
def settings(broker, redis_server):
    """With every right."""
    return Settings(name=uuid.uuid4().hex, kafka=broker.address, redis=redis_server, models="mptru")


@pytest.fixture
def restricted(broker, settings):
    """With only the rights that `allow` gives."""
    options = {
        "security_protocol": "SASL_SSL",
        "ssl_cafile": str(broker.folder.parent / "certificate.pem"),
        "sasl_mechanism": "PLAIN",
        "sasl_plain_username": "tagrec",
        "sasl_plain_password": "secret",
    }
    return changed(settings, kafka=broker.secured_address, kafka_options=options)


@pytest.fixture
def allow(admin, settings):
    """Replaces all rights of the user `tagrec`."""

    def rule(kind, name, right):
        place = kind, name, ResourcePatternType.LITERAL
        return AclBinding(*place, "User:tagrec", "*", AclOperation[right], AclPermissionType.ALLOW)

    def replace(topic, group=""):
        anywhere = ResourceType.ANY, None, ResourcePatternType.ANY
        old = AclBindingFilter(*anywhere, None, None, AclOperation.ANY, AclPermissionType.ANY)
        rules = [rule(ResourceType.TOPIC, settings.topic, right) for right in topic.split()]
        rules += [rule(ResourceType.GROUP, settings.name, right) for right in group.split()]
        admin.delete_acls([old])[old].result()
        for created in admin.create_acls(rules).values():
            created.result()
        time.sleep(SPREAD_SECONDS)

    return replace


def create_topic(admin, settings, config=None):
    admin.create_topics([NewTopic(settings.topic, 1, config=config or {})])[settings.topic].result()
    wait_until(lambda: settings.topic in admin.list_topics().topics)


def test_a_revoked_right_is_named_and_shown_and_writes_go_on_once_it_is_back(restricted, allow):
    def readiness():
        ready = http.get("/readyz")
        return ready.status_code, ready.json()["log"]

    allow("CREATE READ WRITE", group="READ")
    with serving(restricted) as http:
        assert http.post("/v1/events", json=POST).status_code == 202
        allow("READ", group="READ")
        assert readiness() == (200, "unavailable")
        for _ in range(2):
            refusal = http.post("/v1/events", json=POST)
            assert (refusal.status_code, "WRITE" in refusal.text) == (503, True)
        assert readiness() == (200, "unavailable")
        allow("READ WRITE", group="READ")
        assert http.post("/v1/events?wait=true", json=POST | {"user": "bob"}).status_code == 200
        assert readiness() == (200, "ok")
        metrics = http.get("/v1/metrics").json()
        assert (metrics["posts"], metrics["duplicates"]) == (2, 0)


@pytest.mark.parametrize("polls", [0, 2])
def test_a_reader_goes_on_once_its_rights_are_back(restricted, allow, polls):
    def records():
        with suppress(UnavailableError):
            return reader.poll({}, 10, 0.01).records

    allow("CREATE READ WRITE", group="READ")
    with closing(open_log(restricted)) as log, closing(log.reader()) as reader:
        for _ in range(polls):  # so that it loses them at another stage of joining
            records()
        allow("CREATE", group="READ")
        for _ in range(30):
            records()
            time.sleep(0.05)
        allow("READ WRITE", group="READ")
        log.append(numbered(1))
        assert wait_until(records, 20)


def test_a_right_given_after_the_start_works_at_once(restricted, allow):
    allow("CREATE READ")
    with closing(open_log(restricted)) as idle, closing(open_log(restricted)) as refused:
        with pytest.raises(UnavailableError, match=r"lacks a right.*WRITE$"):
            refused.append(numbered(1))
        allow("WRITE")
        assert [log.append(numbered(1)) for log in (idle, refused)] == [{0: 1}, {0: 2}]


def test_any_other_refusal_is_named_and_shown_until_a_write_succeeds(settings, admin):
    limit = "message.timestamp.before.max.ms"
    create_topic(admin, settings, {limit: "0"})
    with serving(changed(settings, kafka_options={"linger_ms": 20})) as http:  # so that every record is late
        refusal = http.post("/v1/events", json=POST)
        assert (refusal.status_code, "InvalidTimestamp" in refusal.text) == (503, True)
        assert http.get("/readyz").json()["log"] == "unavailable"
        lifted = ConfigEntry(limit, None, incremental_operation=AlterConfigOpType.DELETE)
        topic = ConfigResource(ResourceType.TOPIC, settings.topic, incremental_configs=[lifted])
        admin.incremental_alter_configs([topic])[topic].result()
        time.sleep(SPREAD_SECONDS)
        assert http.post("/v1/events", json=POST).status_code == 202
        assert http.get("/readyz").json()["log"] == "ok"


def test_an_event_over_the_topics_limit_is_its_senders_fault(settings, admin):
    create_topic(admin, settings, {"max.message.bytes": "2000"})
    with serving(settings) as http:
        refusal = http.post("/v1/events", json=POST | {"text": "x" * 3000})
        assert (refusal.status_code, "max.message.bytes" in refusal.text) == (422, True)
        assert http.get("/readyz").json()["log"] == "ok"
        posts = [POST | {"resource": f"r{number}"} for number in range(200)]  # over the limit only together
        assert http.post("/v1/events?wait=true", json=posts).status_code == 200
        metrics = http.get("/v1/metrics").json()
        assert (metrics["posts"], metrics["duplicates"]) == (200, 0)


def test_no_other_sender_is_blamed_for_an_event_that_is_too_large(settings, admin):
    def send_small(message):
        while not done.is_set():
            try:
                log.append([message])
            except UnavailableError as error:
                assert "another" in str(error)

    create_topic(admin, settings, {"max.message.bytes": "2000"})
    done = threading.Event()
    with closing(open_log(settings)) as log, ThreadPoolExecutor(4) as pool:
        others = pool.map(send_small, numbered(4))
        try:
            for _ in range(5):
                with pytest.raises(InvalidError):
                    log.append([Message(b"ada", b"x" * 3000)])
        finally:
            done.set()
        list(others)


def test_a_quota_slows_an_append_down_and_repeats_nothing(settings, broker):
    entry = AlterClientQuotasRequest.EntryData
    quota = entry(
        entity=[entry.EntityData(entity_type="client-id", entity_name=settings.name)],
        ops=[entry.OpData(key="producer_byte_rate", value=10_000.0, remove=False)],
    )
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as client:  # it has no method for this
        client._manager.run(client._manager.send, AlterClientQuotasRequest(entries=[quota]))
    time.sleep(SPREAD_SECONDS)
    burst = [Message(b"ada", b"x" * 160_000)]  # 16 seconds' worth, of which Kafka forgives ten
    with closing(open_log(changed(settings, kafka_options={"client_id": settings.name}))) as log:
        log.append(burst)
        start, work = time.monotonic(), time.process_time()
        log.append(numbered(100))
        assert time.monotonic() - start > 5
        assert time.process_time() - work < 1
        with closing(log.reader()) as reader:
            assert values(read(reader, log.ends())) == values(burst + numbered(100))


@pytest.mark.parametrize(
    ("rights", "warning"),
    [("READ WRITE", "cannot check"), ("READ WRITE DESCRIBE_CONFIGS", "will drop events")],
)
def test_retention_is_checked_or_said_not_to_be(restricted, admin, allow, caplog, rights, warning):
    create_topic(admin, restricted)
    allow(rights)
    open_log(restricted).close()
    assert [warning in record.message for record in caplog.records] == [True]


def test_the_documented_rights_are_needed_and_enough(restricted, allow):
    allow("READ WRITE")
    with pytest.raises(UnavailableError, match=r"lacks a right.*CREATE$"):
        open_log(restricted)
    allow("CREATE WRITE")
    with Service(restricted) as publisher:
        publisher.log.append(messages([POST]))
        publisher.log.check()
        assert publisher.metrics()["lag"] == 1
    for rights in ("READ", ""), ("DESCRIBE", "READ"):
        allow(*rights)
        with Service(restricted) as consumer, pytest.raises(UnavailableError, match="lacks a right"):
            drain(consumer)
    allow("READ", group="READ")
    with Service(restricted) as consumer:
        consumer.clear_store()
        drain(consumer)
        assert consumer.applied() == 1


@pytest.mark.parametrize(("ending", "posts"), [("commit_transaction", 5), ("abort_transaction", 4)])
def test_lag_counts_what_waits_behind_an_open_transaction(settings, broker, ending, posts):
    ours = messages([POST | {"resource": f"r{number}"} for number in range(5)])
    other = confluent_kafka.Producer({"bootstrap.servers": broker.address, "transactional.id": settings.name})
    other.init_transactions(30)
    with Service(settings) as service, closing(service.log.reader()) as reader:
        service.log.append(ours[:1])
        drain(service, reader)
        other.begin_transaction()
        other.produce(settings.topic, ours[1].value)
        assert other.flush(20) == 0
        service.log.append(ours[2:])
        assert service.metrics()["lag"] == 4
        service.clear_store()
        assert service.metrics()["lag"] == 5
        getattr(other, ending)(20)
        wait_until(lambda: service.log.ends() == {0: 6})  # with the transaction's marker
        drain(service, reader)
        assert (service.metrics()["lag"], service.metrics()["posts"]) == (0, posts)
