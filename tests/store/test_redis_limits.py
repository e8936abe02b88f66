"""A Redis that is full, busy or demoted."""

import socket
from contextlib import closing, suppress

import pytest
import redis

from tagrec.domain.errors import UnavailableError
from tagrec.settings import Settings
from tagrec.store import open_store
from tests.servers import RedisServer, free_port, wait_until
from tests.support import changed, serving

CELL = ("table", 0, 0)


@pytest.fixture
def server(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


@pytest.fixture
def operator(server):
    with redis.from_url(server.address) as client:
        yield client


@pytest.mark.parametrize("settings", ["servers"], indirect=True)
def test_suggestions_go_on_at_maxmemory_and_readiness_follows_them(settings, server, operator):
    with serving(changed(settings, redis=server.address, models="mptru")) as http:
        http.post("/v1/events?wait=true", json={"user": "ada", "resource": "r", "tags": ["a"]})
        operator.config_set("maxmemory", 1)
        assert [http.get(path).status_code for path in ("/v1/tags?user=ada", "/readyz")] == [200, 200]
        operator.execute_command("ACL", "SETUSER", "default", "-eval")
        assert [http.get(path).status_code for path in ("/v1/tags?user=bob", "/readyz")] == [503, 503]


def test_writers_and_readers_follow_the_address_after_a_failover(server, operator, tmp_path):
    def commit():
        with suppress(UnavailableError):
            return writer.commit(writer.read([]).version, {CELL: b"new"})

    with (
        closing(open_store(Settings(redis=server.address))) as writer,
        closing(open_store(Settings(redis=server.address))) as reader,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        writer.commit(b"", {CELL: b"old"})
        assert reader.read([CELL]).values == [b"old"]
        operator.config_set("port", free_port())  # gives up the address, and keeps open connections
        operator.replicaof(*silent.getsockname())  # so that it never learns of later commits
        with RedisServer(tmp_path / "heir", port=server.port):
            wait_until(commit, 5)
            wait_until(lambda: reader.read([CELL]).values == [b"new"], 5)
