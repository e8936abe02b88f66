"""Requests to a running service, from a client that costs next to nothing."""

import re
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from statistics import median, quantiles
from urllib.parse import urlencode

import msgspec

from benchmarks.speed.bench import BACK_ENDS, Bench, append, seconds
from tagrec import Client
from tagrec.service.installation import Service
from tests.servers import wait_until
from tests.support import Running, run

HISTORY, IMPORTED = 20_000, 43_000  # posts of `movielens`
CONNECTIONS, SECONDS, TAIL_SECONDS = 4, 4.0, 12.0


def _receive(connection: socket.socket) -> None:
    answer = b""
    while not (length := re.search(rb"content-length: (\d+)\r\n(?s:.*?)(?<=\r\n)\r\n", answer)) or (
        len(answer) < length.end() + int(length[1])
    ):
        answer += connection.recv(1 << 16)
    assert answer.startswith(b"HTTP/1.1 200"), answer


def _request(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def _exchange(connections: Sequence[socket.socket], requests: Iterator[bytes]) -> None:
    for connection in connections:
        connection.sendall(next(requests))
    for connection in connections:
        _receive(connection)


def rounds(
    port: int, paths: Sequence[str], connections: int, more: Callable[[], bool], pause: float = 0
) -> list[float]:
    """The seconds for each round of one request on every connection."""
    requests, times = cycle(map(_request, paths)), []
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(connections)
        ]
        while more():
            times.append(seconds(lambda: _exchange(sockets, requests)))
            time.sleep(pause)
    return times


def for_a_while(span: float = SECONDS) -> Callable[[], bool]:
    end = time.monotonic() + span
    return lambda: time.monotonic() < end


def rate(port: int, paths: Sequence[str]) -> float:
    times = rounds(port, paths, CONNECTIONS, for_a_while())
    return CONNECTIONS * len(times) / sum(times)


def p99(port: int, paths: Sequence[str]) -> float:
    return 1000 * quantiles(rounds(port, paths, 1, for_a_while(TAIL_SECONDS), pause=0.002), n=100)[-1]


def serving(bench: Bench) -> None:
    for back_end in BACK_ENDS:
        settings = bench.deployment(back_end, models="fusion,trutr,river,mptru")
        with ExitStack() as running, Service(settings) as service:
            if settings.kafka:
                running.enter_context(Running("consume", settings=settings))
            server = running.enter_context(Running("api" if settings.kafka else "serve", settings=settings))
            _measure(bench, back_end, service, server, running.enter_context(Client(server.url)))


def _measure(bench: Bench, back_end: str, service: Service, server: Running, client: Client) -> None:
    lines = bench.lines("movielens", HISTORY + IMPORTED)
    append(service, lines[:HISTORY])
    server.settled_metrics()
    posts = [msgspec.json.decode(line) for line in lines[:HISTORY]]
    authors = [post["user"] for post in posts]
    full = cycle(user for user in sorted(set(authors)) if authors.count(user) >= service.settings.window)
    queries = [
        {"user": next(full), "resource": post["resource"], "title": post.get("title", "")}
        for post in posts[-1000:]
    ]
    paths = [f"/v1/tags?{urlencode(query)}" for query in queries]

    empty = rate(server.port, ["/healthz"])
    bench.compare(f"`GET /v1/tags`, {back_end}", rate(server.port, paths), "requests/s", "`/healthz`", empty)
    bench.note(
        f"`POST /v1/tags`, {back_end}",
        len(queries) / seconds(lambda: client.suggest_many(queries)),
        "queries/s",
    )
    visible, cold = [], []
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        for post, path in zip(posts[:100], paths, strict=False):
            visible.append(seconds(partial(client.publish, post | {"user": "new"}, wait=True)))
            cold.append(seconds(partial(_exchange, [connection], iter([_request(path)]))))
    bench.note(f"From publishing to visible, {back_end}, median", 1000 * median(visible), "ms")
    bench.note(f"The first query after a commit, {back_end}, median", 1000 * median(cold), "ms")
    client.train()
    client.items(authors[0])  # compiles
    items = [f"/v1/items?{urlencode({'user': user})}" for user in authors[::20]]
    bench.note(f"`GET /v1/items`, {back_end}", rate(server.port, items), "requests/s")
    if back_end == "SQLite":
        commands = (seconds(lambda: run("suggest", authors[0], "--url", server.url)) for _ in range(5))
        bench.note("`tagrec suggest`", 1000 * median(commands), "ms")

    idle = p99(server.port, paths)
    (file := bench.scratch / "import.jsonl").write_bytes(b"\n".join(lines[HISTORY:]))
    to = (
        ["--kafka", bench.kafka, "--name", service.settings.name]
        if back_end == "Redis"
        else ["--url", server.url]
    )
    end = sum(service.log.ends().values()) + IMPORTED
    with ThreadPoolExecutor(1) as thread:  # the command goes on to wait until its posts are applied
        command = thread.submit(run, "publish", file, *to)
        sending = seconds(lambda: wait_until(lambda: sum(service.log.ends().values()) >= end, 120))
        way = "to Kafka" if "--kafka" in to else "over HTTP"
        bench.note(f"`tagrec publish`, {way}, until all is in the log", IMPORTED / sending, "posts/s")
        bench.compare(f"p99 during an import, {back_end}", p99(server.port, paths), "ms", "idle", idle)
        assert service.behind(service.log.ends()), "the import ended before the measurement"
        command.result().check_returncode()
