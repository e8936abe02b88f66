"""What tests share: logs with every awkward case, and tagrec in a thread or as a process."""

import json
import os
import random
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, nullcontext

import httpx
import pytest
import uvicorn

from tagrec.api import create_app
from tagrec.cli.process import address, listen
from tagrec.domain.events import Query, event_from
from tagrec.domain.identity import user_id
from tagrec.engine import Engine, now, removals
from tagrec.generator import generate_posts
from tagrec.log.base import Message
from tagrec.service import backlog
from tagrec.service.consumer import Consumer
from tagrec.service.installation import Service
from tagrec.settings import Settings
from tests.servers import free_port, wait_until

TAGREC = [sys.executable, "-m", "tagrec"]
WITHOUT_ENCODER = "fusion", "trutr", "river", "mptru"
SMALL_WINDOWS = {"window": 12, "word_window": 4, "snapshot": 5}

on_every_store = pytest.mark.parametrize("settings", ["embedded", "servers", "cluster"], indirect=True)


def changed(settings, **changes):
    return Settings(**settings.model_dump(exclude_unset=True) | changes)


def awkward_posts(count, seed=0):
    """Repeated resources, duplicates, added tags, equal times, late posts and private ones."""
    rng, posts = random.Random(seed), []
    for post in generate_posts(count, seed, users=8):
        post["time"] = int(post["time"]) // 10 * 10
        match rng.randrange(12) if posts else None:
            case 0:
                post = rng.choice(posts)
            case 1:
                post |= {field: posts[-1][field] for field in ("user", "resource")}
            case 2:
                post["time"] -= rng.randrange(2000)
            case 3:
                post["private"] = True
        posts.append(post)
    return posts


def messages(events):
    return [Message(str(event["user"]).encode(), json.dumps(event).encode()) for event in events]


def write_lines(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def drain(service, reader=None):
    """Consume on this thread until nothing is left. A `reader` saves joining the Kafka group again."""
    consumer, ends = Consumer(service), service.log.ends()
    with nullcontext(reader) if reader else closing(service.log.reader()) as reader:
        while service.behind(ends):
            consumer.step(reader)


def shorten_turns(monkeypatch, pairs):
    """So that an edit of more pairs than this is long."""
    monkeypatch.setattr(removals, "PAGE_PAIRS", pairs)
    for name in "PAGE_PAIRS", "PAIRS_AT_ONCE", "PAIRS_A_TURN":
        monkeypatch.setattr(backlog, name, pairs)


def ledger(state, user):
    """A user's tags, title, text and privacy, by resource."""
    return {
        pair.resource: (
            {tag for step in pair.steps for tag in step.tags},
            pair.title,
            pair.text,
            pair.private,
        )
        for pair in state.ledger.owned_by(user_id(user)).values()
        if pair.resource
    }


class Memory:
    """The engine alone, on dictionaries."""

    def __init__(self, *events, **settings):
        self.engine, self.applied = Engine(Settings(**{"models": WITHOUT_ENCODER} | settings)), 0
        self.apply(*events)

    def apply(self, *events):
        for event in events:
            self.engine.apply(event_from(event), self.applied, now())
            self.applied += 1
        self.engine.settle()

    def suggest(self, user, resource="", k=50, **query):
        return self.engine.suggest(Query(user=user, resource=resource, k=k, **query))

    def tags(self, *subject, **query):
        return [suggestion.tag for suggestion in self.suggest(*subject, **query).tags]

    def count(self, outcome):
        return self.engine.state.sums[0, 0].get(outcome, 0)


@contextmanager
def serving(settings, consuming=True):
    """An HTTP client of the API and a consumer, which run on threads of this process."""
    stop, port = threading.Event(), settings.port if "port" in settings.model_fields_set else 0
    with Service(settings) as service, listen(Settings(port=port)) as listener:
        consumer = Consumer(service)
        server = uvicorn.Server(
            uvicorn.Config(create_app(service, consumer.problem, stopping=stop.is_set), log_config=None)
        )
        threads = [
            threading.Thread(target=consumer.run if consuming else None, args=[stop]),
            threading.Thread(target=server.run, args=[[listener]]),
        ]
        with httpx.Client(base_url=address(listener), timeout=120) as http:
            for thread in threads:
                thread.start()
            try:
                yield http
            finally:
                stop.set()
                server.should_exit = True
                for thread in threads:
                    thread.join()


def variables(settings):
    """The environment that gives a process these settings."""
    values = {name: getattr(settings, name) for name in settings.model_fields_set}
    return os.environ | {f"TAGREC_{name.upper()}": _as_text(value) for name, value in values.items() if value}


def _as_text(value):
    if isinstance(value, tuple):
        return ",".join(value)
    if isinstance(value, dict):
        return json.dumps(value)
    return value.get_secret_value() if hasattr(value, "get_secret_value") else str(value)


def run(*arguments, settings=None, input=None):
    command, environment = [*TAGREC, *map(str, arguments)], variables(settings or Settings())
    return subprocess.run(command, env=environment, input=input, capture_output=True, text=True, timeout=300)


class Running:
    """A long-running command, started on a free port and stopped by SIGTERM."""

    def __init__(self, *arguments, settings=None, port=None, program=TAGREC):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=120)
        command = [*program, *map(str, arguments), "--port", str(self.port)]
        self.process = subprocess.Popen(command, env=variables(settings or Settings()))

    def __enter__(self):
        try:
            wait_until(self._answers, 240)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *error):
        self.http.close()
        self.process.terminate()
        self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def settled_metrics(self):
        wait_until(lambda: self.http.get("/v1/metrics").json()["lag"] == 0, 120)
        return self.http.get("/v1/metrics").json()

    def _answers(self):
        assert self.process.poll() is None, "tagrec exited"
        try:
            return self.http.get("/healthz").is_success
        except httpx.TransportError:
            return False
