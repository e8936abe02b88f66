"""Caches that outlast commits, keys that stay small, and the move to a cluster."""

from collections import Counter
from contextlib import closing

import pytest
import redis

from tagrec.domain.events import Query
from tagrec.engine import Engine
from tagrec.generator import generate_posts
from tagrec.log import kafka_reader
from tagrec.service.export import export
from tagrec.service.installation import Service
from tagrec.service.items.model_store import Lease
from tagrec.service.items.training import train_in_store
from tagrec.state.stored_cells import StoredCells
from tests.faults import eventful
from tests.servers import RedisCluster, RedisServer, wait_until
from tests.support import changed, drain, messages, on_every_store, run

EVENTS = eventful(600, seed=2)
QUERIES = [
    Query(user=post["user"], resource=post["resource"], title=post["title"], time=post["time"], k=20)
    for post in EVENTS[::25]
    if "title" in post
]
KEYSTROKES = [query.model_copy(update={"prefix": letter}) for query in QUERIES for letter in "ps"]


def answers(engine, queries=QUERIES):
    engine.state.cells.refresh()
    return [*map(engine.suggest, queries)]


def fresh(service):
    return Engine(service.settings, StoredCells(service.store))


@on_every_store
def test_a_cache_that_follows_the_commits_answers_as_an_empty_one(settings):
    with (
        Service(changed(settings, models="fusion", batch=8)) as service,
        closing(service.log.reader()) as reader,
    ):
        warm = fresh(service)
        for start in range(0, len(EVENTS), 60):
            service.log.append(messages(EVENTS[start : start + 60]), awaited=True)
            drain(service, reader)
            assert answers(warm) == answers(fresh(service))
            assert answers(warm, KEYSTROKES) == answers(fresh(service), KEYSTROKES)


def test_later_keystrokes_do_not_read_a_users_tags_again(settings):
    with Service(changed(settings, models="fusion")) as service:
        service.log.append(messages(EVENTS))
        drain(service)
        first = answers(warm := fresh(service), KEYSTROKES)
        service.store.scan = None
        assert any(answer.tags for answer in first) and answers(warm, KEYSTROKES) == first


@on_every_store
def test_a_post_costs_a_cache_only_its_own_cells_and_a_lease_none(settings):
    def read(addresses):
        reads.update(table for table, _, _ in addresses if table != "changes")
        return unwatched(addresses)

    with Service(changed(settings, models="fusion")) as service, closing(service.log.reader()) as reader:
        service.log.append(messages(EVENTS))
        drain(service, reader)
        answers(warm := fresh(service))
        reads, unwatched, service.store.read = Counter(), service.store.read, read
        assert Lease(service.store).take()
        reads.clear()
        answers(warm)
        assert not reads
        service.log.append(messages([{"user": "new", "resource": "new", "tags": ["new"]}]))
        drain(service, reader)
        reads.clear()
        answers(warm)
        assert reads.keys() - {"own-tags"} == {"@everyone", "model-fusion", "tag"} and reads["tag"] < 5


@pytest.mark.parametrize("settings", ["cluster"], indirect=True)
def test_no_key_grows_with_the_site_and_the_masters_share_the_bytes(settings):
    posts = [post | {"user": f"u{at // 3}"} for at, post in enumerate(generate_posts(3000))]
    with Service(changed(settings, models="mpt")) as service:
        service.log.append(messages(posts))
        drain(service)
        train_in_store(service.settings, service.store)
    with redis.RedisCluster.from_url(settings.redis.get_secret_value()) as client:
        keys = [*client.scan_iter(f"{settings.name}:*", count=10_000)]
        assert max(client.hlen(key) for key in keys if key.endswith(b":")) < 30
        shares = Counter(client.get_node_from_key(key).name for key in keys)
    assert len(shares) == 3 and max(shares.values()) < 0.4 * len(keys)


@pytest.mark.parametrize("settings", ["servers"], indirect=True)
def test_a_site_moves_from_one_redis_to_a_cluster(settings, tmp_path):
    with RedisServer(tmp_path / "lone") as lone, RedisCluster(tmp_path / "cluster") as cluster:
        before, after = (changed(settings, redis=one.address, models="fusion") for one in (lone, cluster))
        with Service(before) as old, closing(old.log.reader()) as reader:
            old.log.append(messages(EVENTS[:400]))
            drain(old, reader)
            source = "--cluster-from", f"127.0.0.1:{lone.port}", "--cluster-copy"
            cluster.manage("import", f"127.0.0.1:{cluster.nodes[0].port}", *source)
            with Service(after) as new:
                assert new.metrics() == old.metrics()
                old.log.append(messages(EVENTS[400:]))
                for service in old, new:
                    drain(service, reader)
                assert new.metrics() == old.metrics() and answers(fresh(new)) == answers(fresh(old))
            exported = b"".join(line + b"\n" for line in export(old.state())).decode()
        for command in "train", "rebuild":
            assert run(command, settings=after).returncode == 0
            assert run("export", settings=after).stdout == exported


@pytest.mark.parametrize("settings", ["servers"], indirect=True)
@pytest.mark.parametrize("awaited", [False, True])
def test_a_trickle_is_gathered_unless_someone_waits_for_it(settings, monkeypatch, awaited):
    monkeypatch.setattr(kafka_reader, "GATHER_SECONDS", 60)
    with Service(settings) as service, closing(service.log.reader()) as reader:
        for offset in range(2):
            service.log.append(messages(EVENTS[:1]), awaited)
            wait_until(lambda start={0: offset}: reader.poll(start, 10, 0.1).records)
        monkeypatch.setattr(kafka_reader.time, "sleep", (pauses := []).append)
        reader.poll({0: 2}, 10, 0.1)
    assert (pauses[0] == 0) == awaited
