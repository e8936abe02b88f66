import json
from contextlib import closing
from copy import copy

import pytest
from confluent_kafka import Producer

from tagrec.domain.events import event_from
from tagrec.evaluation.replay import replay
from tagrec.generator import generate_posts
from tagrec.log.base import Batch, Message, Record
from tagrec.models.fusion import Fusion
from tagrec.service.backlog import PREFETCHED
from tagrec.service.consumer import Consumer
from tagrec.service.installation import Service
from tagrec.settings import Settings
from tagrec.state.cells import ONLY, PUBLIC
from tests.servers import wait_until
from tests.support import SMALL_WINDOWS, Memory, awkward_posts, changed, drain, messages, on_every_store

POSTS = awkward_posts(400)


def evaluated(settings, events=POSTS):
    return replay(settings, map(event_from, events))


def publish(service, events):
    """Into Kafka, by another client than tagrec's own."""
    if not service.settings.kafka:
        service.log.append(messages(events))
        return
    producer = Producer({"bootstrap.servers": service.settings.kafka[0], "enable.idempotence": True})
    for event in events:
        producer.produce(service.settings.topic, json.dumps(event), event["user"])
    assert producer.flush(30) == 0


@on_every_store
@pytest.mark.parametrize("batch", [1, 7, 1000])
def test_live_metrics_equal_evaluates(settings, batch):
    settings = changed(settings, batch=batch, **SMALL_WINDOWS)
    with Service(settings) as service:
        publish(service, POSTS)
        drain(service)
        metrics = service.metrics()
    assert metrics == evaluated(settings)
    assert metrics["duplicates"] > 10
    assert metrics["posts"] + metrics["duplicates"] == len(POSTS)
    assert all(means["f1_plus"] > 0.1 for means in metrics["models"].values())


def test_a_slow_batch_is_committed_in_parts(settings, monkeypatch):
    monkeypatch.setattr("tagrec.service.consumer.BATCH_SECONDS", 0)
    with Service(settings) as service, closing(service.log.reader()) as reader:
        publish(service, POSTS)
        consumer = Consumer(service)
        assert wait_until(lambda: consumer.step(reader)) == service.applied() == PREFETCHED
        drain(service, reader)
        assert service.metrics() == evaluated(settings)


def test_a_restart_loses_nothing_and_counts_nothing_twice(settings):
    settings = changed(settings, **SMALL_WINDOWS)
    for part in POSTS[:150], POSTS[150:151], POSTS[151:]:
        with Service(settings) as service:
            service.log.append(messages(part))
            drain(service)
            metrics = service.metrics()
    assert metrics == evaluated(settings)


def test_a_bad_record_is_set_aside_and_changes_nothing(settings):
    bad = [Message(b"x", b"{"), Message(b"x", b'{"user": "x", "resource": "r", "is_private": true}')]
    with Service(settings) as service:
        service.log.append([*messages(POSTS[:20]), *bad, *messages(POSTS[20:40])])
        drain(service)
        assert service.metrics() == evaluated(settings, POSTS[:40]) | {"rejected": 2}
        assert service.state().rejected.read((0, 21)) == "unknown field 'is_private'"


class Interrupted:
    """A store in which something else happens just before the first commit."""

    def __init__(self, store, meanwhile):
        self._store, self._meanwhile = store, [meanwhile]

    def __getattr__(self, name):
        return getattr(self._store, name)

    def commit(self, expected, writes):
        if self._meanwhile:
            self._meanwhile.pop()()
        return self._store.commit(expected, writes)


def interrupted(service, meanwhile):
    other = copy(service)
    other.store = Interrupted(service.store, meanwhile)
    return Consumer(other)


@on_every_store
def test_a_batch_that_another_consumer_finished_is_not_committed_again(settings):
    with Service(settings) as service, closing(service.log.reader()) as reader:
        service.log.append(messages(POSTS[:60]))
        rival = Consumer(service)

        def overtake():
            while service.behind(service.log.ends()):
                rival.step(reader)

        slow = interrupted(service, overtake)
        while service.behind(service.log.ends()):
            assert slow.step(reader) == 0
        assert service.metrics() == evaluated(settings, POSTS[:60])
        assert service.state().offsets.read(ONLY) == {0: 60}


def test_a_query_that_never_ends_does_not_stop_the_consumer(tmp_path):
    with Service(Settings(data=tmp_path, models="mpt")) as service, service.right_of_way.held:
        service.log.append(messages(POSTS[:3]))
        drain(service)
        assert service.applied() == 3


class Partition:
    """A reader whose turns a test can arrange exactly, as no broker lets it."""

    def __init__(self, number, events):
        self._number, self._values = number, [message.value for message in messages(events)]

    def poll(self, offsets, limit, timeout):
        start = offsets.get(self._number, 0)
        values = self._values[start : start + limit]
        records = [Record(self._number, at, 2 * 10**12, value) for at, value in enumerate(values, start)]
        return Batch(records, {self._number: start + len(records)} if records else {})

    def partitions(self):
        return [self._number]

    def acknowledge(self, offsets):
        pass


@on_every_store
def test_two_consumers_that_always_collide_lose_none_of_each_others_work(settings):
    settings, posts = changed(settings, batch=20, models="fusion"), list(generate_posts(600, users=12))
    users = sorted({post["user"] for post in posts})
    readers = [Partition(side, [post for post in posts if post["user"] in users[side::2]]) for side in (0, 1)]
    with Service(settings) as service:
        other = Consumer(service)
        while interrupted(service, lambda: other.step(readers[1])).step(readers[0]):
            pass
        while other.step(readers[1]):
            pass
        state, metrics, alone = service.state(), service.metrics(), Memory(*posts, models="fusion")
        assert metrics["posts"] == len(posts)
        assert state.tags.owned_by(PUBLIC) == alone.engine.state.tags.owned_by(PUBLIC)
        assert {id: window[0] for id, window in state.windows["word"].owned_by(PUBLIC).items()} == {
            id: window[0] for id, window in alone.engine.state.windows["word"].owned_by(PUBLIC).items()
        }
        assert state.cells.table("model-fusion", Fusion.codec).read(ONLY).posts == len(posts)
        assert (
            metrics["models"]["fusion"]["f1_plus"]
            > 0.9 * evaluated(settings, posts)["models"]["fusion"]["f1_plus"]
        )
