"""Crashes, outages and rebalances. `python -m benchmarks.faults` runs the first three at length."""

import resource
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import redis
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from tagrec.domain.errors import IncompatibleError, UnavailableError
from tagrec.engine.history import History
from tagrec.log.kafka_reader import KafkaReader
from tagrec.service import consumer as consumer_module
from tagrec.service.consumer import Consumer
from tagrec.service.installation import Service
from tagrec.settings import Settings
from tagrec.store import open_store, redis_nodes
from tests import cluster_faults, faults
from tests.faults import Proxy, Site, eventful
from tests.servers import KafkaServer, RedisCluster, RedisServer, wait_until
from tests.support import changed, drain, messages, run, serving, shorten_turns

EVENTS = eventful(400, seed=1)


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    """Not the one that other tests share, as this one gets killed."""
    with KafkaServer(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture
def store(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


@pytest.fixture
def site(tmp_path, kafka, store):
    with Site(tmp_path, kafka, store) as site:
        yield site


def test_killing_serve_changes_nothing(tmp_path):
    assert faults.crashes_embedded(tmp_path, size=1500, kills=3)["kills of serve"] == 3


def test_kills_and_failing_servers_change_nothing(tmp_path, kafka, store):
    assert faults.crashes_and_outages(tmp_path, kafka, store, size=2000, kills=2)["forgets"] >= 4


def test_consumers_that_join_freeze_and_leave_change_nothing(tmp_path, kafka, store, encoder):
    assert faults.rebalances(tmp_path, kafka, store, size=1500)["forgets"] == 4


def test_kills_failovers_and_moving_slots_on_a_cluster_change_nothing(tmp_path, kafka):
    with RedisCluster(tmp_path / "redis", replicas=1) as cluster:
        happened = cluster_faults.crashes_failovers_and_moves(tmp_path, kafka, cluster, size=2500, rounds=1)
    assert happened["failovers that lost writes"] == 1 and happened["kills within a commit"] == 3


def test_sigterm_finishes_the_batch(site):
    site.service.take_over()  # so that the consumer's first commit is a batch
    site.service.log.append(messages(EVENTS))
    with closing(Proxy(site.redis)) as proxy:
        with proxy.holding_a_commit() as held:
            process = site.start("consume", redis=proxy.address).process
            held()
            process.terminate()
            time.sleep(0.5)
            assert (process.poll(), site.service.applied()) == (None, 0)
        assert process.wait(30) == 0
    assert 0 < site.service.applied() <= site.settings.batch


def test_a_full_disk_gets_a_503_and_serve_goes_on_once_there_is_room(tmp_path):
    def limit_files(size):
        resource.prlimit(serve.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Site(tmp_path) as site:
        serve = site.start("serve")
        site.publish(EVENTS[:200])
        site.catch_up()
        limit_files(1)
        assert not site.offer(EVENTS[200:225])
        assert site.http.get("/v1/tags", params={"user": "ada"}).json()["tags"]
        site.service.log.append(waiting := messages(EVENTS[225:250]))
        site.acknowledged.update(message.value for message in waiting)
        time.sleep(0.5)
        assert site.service.metrics()["lag"] == 25
        limit_files(resource.RLIM_INFINITY)
        site.publish(EVENTS[250:])
        assert site.verify()["records"] == len(EVENTS) - 25


def test_a_second_serve_on_a_folder_is_refused(tmp_path):
    with Site(tmp_path) as site, site.start("serve"):
        second = run("serve", "--port", 0, settings=site.settings)
        assert (second.returncode > 0, "another tagrec is using" in second.stderr) == (True, True)


def test_while_the_log_is_down_every_publisher_soon_gets_a_503_and_suggestions_go_on(site):
    with serving(site.settings) as http, ThreadPoolExecutor(90) as crowd:
        assert http.post("/v1/events?wait=true", json=EVENTS).status_code == 200
        site.kafka.process.send_signal(signal.SIGSTOP)
        try:
            refusals = [crowd.submit(http.post, "/v1/events", json=EVENTS[0]) for _ in range(90)]
            time.sleep(1)
            tags, ready = http.get("/v1/tags", params={"user": "ada"}), http.get("/readyz")
            assert tags.json()["tags"]
            assert (ready.status_code, ready.json()) == (200, {"store": "ok", "log": "unavailable"})
            assert max(tags.elapsed, ready.elapsed).total_seconds() < 2.5
            assert {refusal.result().status_code for refusal in refusals} == {503}
            assert max(refusal.result().elapsed.total_seconds() for refusal in refusals) < 8
            assert http.get("/healthz").is_success
        finally:
            site.kafka.process.send_signal(signal.SIGCONT)


def test_health_shows_a_consumer_that_is_stuck_or_cannot_use_its_store(site, monkeypatch):
    def health():
        return http.get("/healthz").text

    monkeypatch.setattr(consumer_module, "STUCK_SECONDS", 1)
    monkeypatch.setattr(consumer_module, "FAILING_SECONDS", 0.2)
    with closing(Proxy(site.redis)) as proxy, serving(changed(site.settings, redis=proxy.address)) as http:
        with proxy.holding_a_commit() as held:
            http.post("/v1/events", json=EVENTS[0])
            held()
            wait_until(lambda: "stuck" in health())
        wait_until(lambda: '"ok"' in health())
        site.redis.kill()
        wait_until(lambda: "cannot use" in health())
        assert [http.get(path).status_code for path in ("/healthz", "/readyz")] == [503, 503]
        site.redis.start()
        wait_until(lambda: '"ok"' in health())


@pytest.mark.parametrize("edit", [{"type": "forget"}, {"type": "rename", "from": "a", "to": "b"}])
def test_a_long_edit_is_not_taken_for_a_stuck_consumer(tmp_path, monkeypatch, edit):
    def slowly(function, seconds):
        def slow(*arguments):
            time.sleep(seconds)
            problems.append(consumer.problem())
            return function(*arguments)

        return slow

    with Service(Settings(data=tmp_path, models="mpt")) as service, closing(service.log.reader()) as reader:
        monkeypatch.setattr(service.store, "scrub", slowly(service.store.scrub, 0.6))
        consumer, problems = Consumer(service), []
        service.log.append(messages({"user": "ada", "resource": at, "tags": ["a"]} for at in range(100)))
        consumer.step(reader)
        shorten_turns(monkeypatch, pairs=5)
        monkeypatch.setattr(consumer_module, "STUCK_SECONDS", 0.5)
        monkeypatch.setattr(History, "revise", slowly(History.revise, 0.01))
        service.log.append(messages([edit | {"user": "ada"}]))
        while service.behind(service.log.ends()):
            consumer.step(reader)
    assert len(problems) >= 100 and not any(problems)


def test_a_forget_whose_rewrite_of_the_log_fails_is_finished_later(tmp_path):
    settings = Settings(data=tmp_path, models="mpt")
    log_file = settings.data_file("log.sqlite")
    with Service(settings) as service, closing(sqlite3.connect(log_file, isolation_level=None)) as other:
        service.log.append(
            messages([{"user": "~ada~", "resource": "r"}, {"type": "forget", "user": "~ada~"}])
        )
        other.execute("BEGIN")
        other.execute("SELECT * FROM records").fetchall()
        with pytest.raises(UnavailableError, match="another program reads it"):
            drain(service)
        other.execute("COMMIT")
        drain(service)
        assert b"~ada~" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize("refill", [0, 50])
def test_a_topic_made_again_under_a_running_consumer_stops_it(site, refill):
    admin, topic = AdminClient({"bootstrap.servers": site.kafka.address}), site.settings.topic
    consumer = Consumer(site.service)
    site.service.log.append(messages(EVENTS[:20]))
    with closing(site.service.log.reader()) as reader:
        wait_until(lambda: consumer.step(reader) is not None and site.service.applied() == 20)
        admin.delete_topics([topic])[topic].result()
        admin.create_topics([NewTopic(topic, 1)])[topic].result()
        wait_until(lambda: topic in admin.list_topics().topics)
        with Service(site.settings) as other:
            other.log.append(messages(EVENTS[20 : 20 + refill]))
        with pytest.raises(IncompatibleError, match=r"made again.*tagrec export"):
            wait_until(lambda: consumer.step(reader))
    assert site.service.applied() == 20


def test_a_reader_whose_rebalance_ends_between_two_polls_goes_on(site):
    admin, topic = AdminClient({"bootstrap.servers": site.kafka.address}), site.settings.topic
    site.service.log.append(messages(EVENTS[:1]))
    with closing(KafkaReader(changed(site.settings, kafka_options={"metadata_max_age_ms": 200}))) as reader:
        wait_until(lambda: reader.poll({}, 1, 0.25).records)
        admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
        for _ in range(8):
            reader.poll({0: 1}, 1, 0.001)
            time.sleep(0.25)
        wait_until(lambda: reader.poll({}, 1, 0.25).records, 15)


def test_a_consumer_that_cannot_go_on_ends_its_process_and_says_why(site, capfd):
    with site.start("serve") as serve, redis.Redis.from_url(site.redis.address) as client:
        client.config_set("maxmemory-policy", "allkeys-lru")
        time.sleep(redis_nodes.CHECK_SECONDS)
        site.service.log.append(messages(EVENTS[:1]))
        assert serve.process.wait(30) > 0
    assert "set it to noeviction" in capfd.readouterr().err
    assert site.service.applied() == 0


def test_only_a_redis_that_may_evict_our_keys_is_refused(store, caplog):
    settings = Settings(redis=store.address)
    with redis.Redis.from_url(store.address) as client:
        client.config_set("maxmemory-policy", "volatile-lru")
        open_store(settings).close()
        assert not caplog.records
        client.config_set("maxmemory-policy", "allkeys-lfu")
        client.execute_command("ACL", "SETUSER", "default", "-config")
        with pytest.raises(IncompatibleError, match="allkeys-lfu"):
            open_store(settings)
        client.execute_command("ACL", "SETUSER", "default", "-info")
        with closing(open_store(settings)) as trusted:
            assert trusted.commit(b"", {("table", 0, 0): b"value"})
        assert "does not tell" in caplog.text
