"""Faults that strike real processes, at any size. The store must then equal a calm replay of the log."""

import json
import os
import random
import signal
import socket
import sqlite3
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import count

import httpx
import numpy as np
import redis
from confluent_kafka import Consumer, TopicPartition
from msgspec.structs import replace

from tagrec.domain.events import decode_event
from tagrec.engine import Engine
from tagrec.evidence.sources import WINDOW_KINDS
from tagrec.generator import generate_posts
from tagrec.log.base import Message, Record
from tagrec.metrics.scoreboard import COUNTS, summary
from tagrec.service.installation import Service
from tagrec.settings import Settings
from tagrec.state.cells import ONLY
from tagrec.state.ledger import OwnUses, Pair
from tagrec.state.windows import log_order
from tagrec.store import redis_scripts as scripts
from tests.servers import free_port, wait_until
from tests.support import TAGREC, Running, changed

PATIENCE = 240  # seconds
REQUEST_EVENTS = 25
COUNTED = (
    "pairs",
    "profiles",
    "renames",
    "own-tags",
    "tag",
    "waiting",
    "backlog",
    "unerased",
    "vectors",
    "meanings",
)
ORDERED = (*(f"@{kind.name}" for kind in WINDOW_KINDS), "tag-pages")


def eventful(size, seed):
    """`size` posts, some private, with edits, deletes, renames and four forgets among them. No two alike."""
    rng, posts, events = random.Random(seed), [], []
    for number, post in enumerate(generate_posts(size, seed), 1):
        posts.append(post | {"private": rng.random() < 0.05})
        events.append(posts[-1])
        old = rng.choice(posts)
        edit = {"user": old["user"], "time": post["time"]}
        if number % (size // 4) == size // 8:
            events.append(edit | {"type": "forget"})
        elif number % 500 == 100:
            events.append(edit | {"type": "rename", "from": old["tags"][0], "to": post["tags"][0]})
        elif number % 50 == 0:
            events.append(edit | {"type": "delete", "resource": old["resource"]})
        elif number % 50 == 25:
            events.append(edit | {"resource": old["resource"], "tags": post["tags"], "replace": True})
    return events


def unnumbered(cell):
    """The events of a user who is on several partitions arrive in no fixed order."""
    if isinstance(cell, OwnUses):
        return replace(cell, resources=b"")
    return (
        replace(cell, steps=[replace(step, number=0) for step in cell.steps])
        if isinstance(cell, Pair)
        else cell
    )


class Site(ExitStack):
    """An installation, its processes by name, and a publisher who retries until acknowledged."""

    def __init__(self, folder, kafka=None, store=None, seed=0, **settings):
        super().__init__()
        self.kafka, self.redis, self.rng = kafka, store, random.Random(seed)
        self.settings = Settings(name=f"site{time.time_ns()}", data=folder, models="fusion,mptru", batch=200)
        servers = {"kafka": kafka.address, "redis": store.address} if kafka else {}
        self.settings = changed(self.settings, train_every=86_400, **servers, **settings)
        self.service = self.enter_context(Service(self.settings))
        self.http = self.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{free_port()}", timeout=60))
        self.running, self.tally, self.acknowledged, self.unanswered = {}, Counter(), Counter(), Counter()
        self.callback(lambda: [self.kill(name) for name in [*self.running]])
        if not kafka:  # a forget erases records, so keep a copy of all that the log ever took
            self._sql("CREATE TABLE taken AS SELECT offset, timestamp_ms, value FROM records")
            copy = "INSERT INTO taken VALUES (new.offset, new.timestamp_ms, new.value)"
            self._sql(f"CREATE TRIGGER witness AFTER INSERT ON records BEGIN {copy}; END")

    def start(self, name, program=TAGREC, **changes):
        """`name` is a command, perhaps with a number."""
        command = name.split()[0]
        port = None if command == "consume" else self.http.base_url.port
        self.running[name] = Running(
            command, settings=changed(self.settings, **changes), port=port, program=program
        )
        return self.running[name]

    def kill(self, name):
        running = self.running.pop(name)
        running.kill()
        running.http.close()

    def publish(self, events):
        for start in range(0, len(events), REQUEST_EVENTS):
            wait_until(partial(self.offer, events[start : start + REQUEST_EVENTS]), PATIENCE)

    def offer(self, events):
        lines = [json.dumps(event).encode() for event in events]
        body, headers = b"[%b]" % b",".join(lines), {"Content-Type": "application/json"}
        try:
            status = self.http.post("/v1/events", content=body, headers=headers).status_code
        except httpx.ConnectError:
            return False
        except httpx.TransportError:
            status = None
        assert status in (202, 503, None)
        (self.acknowledged if status == 202 else self.unanswered).update(lines)
        return status == 202

    def endure(self, events, faults):
        """Publish an equal share of the events for each fault, which strikes while they are on their way."""
        publisher = ThreadPoolExecutor(1)  # after a failure, it ends when its client is closed
        for fault, share in zip(faults, np.array_split(events, len(faults)), strict=True):
            self.catch_up()
            self.strike_at = self.acknowledged.total() + self.rng.randrange(len(share) * 3 // 4)
            published = publisher.submit(self.publish, list(share))
            fault(self)
            published.result()

    def await_moment(self, progress):
        deadline = time.monotonic() + PATIENCE
        while progress() <= self.strike_at and time.monotonic() < deadline:
            time.sleep(0.002)
        time.sleep(self.rng.uniform(0, 0.02))

    def catch_up(self):
        def done():
            for name, one in self.running.items():
                assert one.process.poll() is None, f"{name} ended with status {one.process.returncode}"
            return self.service.metrics()["lag"] == 0

        wait_until(done, PATIENCE)

    def verify(self):
        """Returns what happened, in figures."""
        self.catch_up()
        records = self._records()
        taken = Counter(record.value for record in records)
        assert not self.acknowledged - taken, "an acknowledged event is not in the log"
        assert not taken - self.acknowledged - self.unanswered, "no retry explains a record"
        calm, state = Engine(self.settings), self.service.state()
        for partition, offset, timestamp_ms, value in records:
            calm.apply(decode_event(value), log_order(partition, offset), timestamp_ms * 1000)
        calm.settle()
        in_order = self.settings.partitions == 1
        for name in COUNTED + ORDERED * in_order:
            table, found = calm.state.cells.tables[name], state.cells.tables[name]
            expected = {key: cell for key in table if (cell := table.codec.encode(table[key]))}
            for owner in {owner for owner, _ in table}:
                for id, value in found.scan(owner):
                    assert (owner, id) in expected, f"{name} has a cell too many"
                    assert np.array_equal(*map(unnumbered, (value, table[owner, id]))), f"{name} differs"
                    del expected[owner, id]
            assert not expected, f"{name} lacks cells"
        got, wanted = (summary(one.sums.read(ONLY), self.settings.models) for one in (state, calm.state))
        counts = {name: got[name] for name in COUNTS}
        assert counts == {name: wanted[name] for name in COUNTS}
        means = [(got["models"][model], wanted["models"][model]) for model in self.settings.models]
        gap = max(abs(mine[name] - theirs[name]) for mine, theirs in means for name in mine)
        assert gap < 0.0001 or not in_order
        repeats = len(records) - self.acknowledged.total()
        return {
            **self.tally,
            "records": len(records),
            "repeats": repeats,
            **counts,
            "measures differ by": gap,
        }

    def _records(self):
        if not self.kafka:
            return [*map(Record._make, self._sql("SELECT 0, * FROM taken ORDER BY offset"))]
        records, ends = [], self.service.log.ends()
        with closing(Consumer({"bootstrap.servers": self.kafka.address, "group.id": "witness"})) as witness:
            witness.assign([TopicPartition(self.settings.topic, partition, 0) for partition in ends])
            while len(records) < sum(ends.values()):
                found = witness.poll(PATIENCE)
                records.append(Record(found.partition(), found.offset(), found.timestamp()[1], found.value()))
        return records

    def _sql(self, statement):
        with closing(sqlite3.connect(self.settings.data_file("log.sqlite"))) as db:
            return db.execute(statement).fetchall()


class Proxy:
    """Stands before Redis on loopback, to hold up a commit or to lose its reply."""

    def __init__(self, store):
        self._target, self._listener = ("127.0.0.1", store.port), socket.create_server(("127.0.0.1", 0))
        self.address = f"redis://127.0.0.1:{self._listener.getsockname()[1]}/0"
        self._hold, self._held, self._release = (threading.Event() for _ in range(3))
        self._lose_reply = False
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def holding_a_commit(self, lose_reply=False):
        self._lose_reply = lose_reply
        self._held.clear()
        self._release.clear()
        self._hold.set()
        try:
            yield partial(wait_until, self._held.is_set, PATIENCE)
        finally:
            self._release.set()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._requests, args=self._listener.accept()[:1], daemon=True).start()

    def _requests(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            deaf = threading.Event()
            replies = threading.Thread(target=self._replies, args=[server, client, deaf], daemon=True)
            replies.start()
            while data := client.recv(1 << 16):
                if self._hold.is_set() and scripts.WRITE.encode() in data:
                    self._hold.clear()
                    self._held.set()
                    self._release.wait()
                    if self._lose_reply:
                        deaf.set()
                server.sendall(data)
            server.shutdown(socket.SHUT_WR)
            replies.join()

    def _replies(self, server, client, deaf):
        with suppress(OSError):
            while (data := server.recv(1 << 16)) and not deaf.is_set():
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)


def kill(name, site):
    """While it is writing to the log or to the store."""
    writes = {"api": [site.acknowledged.total], "consume": [site.service.applied]}
    site.await_moment(site.rng.choice(writes.get(name, writes["api"] + writes["consume"])))
    site.kill(name)
    site.tally[f"kills of {name}"] += 1
    site.start(name)


def restart_kafka(site):
    site.await_moment(site.acknowledged.total)
    site.kafka.kill()
    site.kafka.start()


def restart_redis(site, lost_share=0.0):
    site.await_moment(site.service.applied)
    site.redis.kill()
    newest = max(site.redis.folder.glob("appendonlydir/*.incr.aof"), key=os.path.getmtime)
    os.truncate(newest, int(newest.stat().st_size * (1 - lost_share)))  # most likely inside a commit
    site.redis.start()


def empty_redis(site):
    site.await_moment(site.service.applied)
    with redis.Redis.from_url(site.redis.address) as client:
        client.flushall()


def fill_redis(site):
    with redis.Redis.from_url(site.redis.address) as client:
        client.config_resetstat()
        client.config_set("maxmemory", 1)
        try:
            wait_until(lambda: "errorstat_OOM" in client.info("errorstats"), PATIENCE)
        finally:
            client.config_set("maxmemory", 0)


def crashes_embedded(folder, size, kills, seed=0):
    with Site(folder, seed=seed) as site:
        site.start("serve")
        site.endure(eventful(size, seed), [partial(kill, "serve")] * kills)
        return site.verify()


def crashes_and_outages(folder, kafka, store, size, kills, seed=0):
    """One partition. Each server fails in each way, then API and consumer are killed in turn."""
    with Site(folder, kafka, store, seed) as site:
        site.start("api")
        site.start("consume")
        crashes = [partial(kill, ("api", "consume")[turn % 2]) for turn in range(kills)]
        outages = [
            restart_redis,
            empty_redis,
            partial(restart_redis, lost_share=0.3),
            fill_redis,
            restart_kafka,
        ]
        site.endure(eventful(size, seed), outages + crashes)
        return site.verify()


def rebalances(folder, kafka, store, size, seed=0):
    """Three consumers on six partitions join, lose a commit's reply, freeze and leave."""
    numbers = count()

    def scatter_a_user(site):
        """As a producer with other keys would. Posts on different resources commute."""
        posts = [{"user": "split", "resource": f"r{next(numbers)}", "tags": ["a", "b"]} for _ in range(40)]
        lines = [json.dumps(post).encode() for post in posts]
        assert len(site.service.log.append([Message(line, line) for line in lines])) > 1
        site.acknowledged.update(lines)

    def join(site):
        site.start("consume 2").__enter__()
        site.start("consume 3").__enter__()
        scatter_a_user(site)

    def lose_a_reply(site):
        with proxy.holding_a_commit(lose_reply=True) as held:
            scatter_a_user(site)
            held()

    def freeze(site):
        with proxy.holding_a_commit() as held:
            scatter_a_user(site)
            held()
            frozen = site.running["consume 1"].process
            frozen.send_signal(signal.SIGSTOP)
            ends = site.service.log.ends()
            wait_until(lambda: not site.service.behind(ends), PATIENCE)  # the others have done its batch
            frozen.send_signal(signal.SIGCONT)

    def leave(name, site):
        scatter_a_user(site)
        site.running[name].process.terminate()
        assert site.running[name].process.wait(60) == 0
        site.kill(name)

    with (
        Site(folder, kafka, store, seed, partitions=6, models="semantic,fusion") as site,
        closing(Proxy(store)) as proxy,
    ):
        site.start("api")
        site.start("consume 1", redis=proxy.address)
        faults = [join, scatter_a_user, lose_a_reply, freeze, scatter_a_user]
        site.endure(eventful(size, seed), faults + [partial(leave, f"consume {n}") for n in (2, 3)])
        return site.verify()
