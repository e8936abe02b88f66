"""What more consumers, a steady flow of posts and a cluster cost, in CPU time, on Kafka and Redis.

python -m benchmarks.scaling FOLDER [--parts NAME...] [--cluster] [--models NAMES]

It needs Linux, whose /proc tells the CPU time of other processes.
"""

import argparse
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from urllib.parse import urlencode

import msgspec

from benchmarks.logs import print_markdown
from benchmarks.speed.bench import Bench, append, seconds
from benchmarks.speed.serving import for_a_while, rounds
from tagrec.service.installation import Service
from tagrec.state.stored_cells import Version
from tests.servers import KafkaServer, RedisCluster, RedisServer, wait_until
from tests.support import Running, drain

HISTORY, FLOW, SPAN_SECONDS = 30_000, 50, 8  # posts; posts a second
REBALANCE_SECONDS = 5
LIVE_POSTS, LIVE_FLOW = 12_000, 200


def cpu_of(processes: Sequence[Running]) -> float:
    fields = (Path(f"/proc/{one.process.pid}/stat").read_text().split() for one in processes)
    return sum(int(user) + int(system) for user, system in (its[13:15] for its in fields)) / os.sysconf(
        "SC_CLK_TCK"
    )


@contextmanager
def site(
    bench: Bench, models: str, consumers: int, partitions: int
) -> Iterator[tuple[Service, list[Running]]]:
    settings = bench.deployment("Redis", models=models, partitions=partitions)
    with Service(settings) as service, ExitStack() as started:
        running = [started.enter_context(Running("consume", settings=settings)) for _ in range(consumers)]
        time.sleep(REBALANCE_SECONDS)
        yield service, running


def catch_up(service: Service) -> None:
    ends = service.log.ends()
    wait_until(lambda: not service.behind(ends), 600)


def cost_of_import(service: Service, consumers: Sequence[Running], lines: Sequence[bytes]) -> float:
    before = cpu_of(consumers)
    append(service, lines)
    catch_up(service)
    return 1e6 * (cpu_of(consumers) - before) / len(lines)


def flow(service: Service, lines: Sequence[bytes], rate: float) -> None:
    start = time.monotonic()
    for number, line in enumerate(lines):
        time.sleep(max(0.0, start + number / rate - time.monotonic()))
        append(service, [line])


def more_consumers(bench: Bench, models: str) -> None:
    costs = {}
    for count in 1, 3, 6:
        with site(bench, models, count, partitions=6) as (service, consumers):
            costs[count] = cost_of_import(service, consumers, bench.lines("movielens"))
    for count in 3, 6:
        bench.compare(f"A post, with {count} consumers", costs[count], "µs", "one", costs[1])


def steady_flow(bench: Bench, models: str) -> None:
    lines = bench.lines("movielens")
    posts, later = map(msgspec.json.decode, lines[HISTORY - 1000 : HISTORY]), iter(lines[HISTORY:])
    asked = [{name: post.get(name, "") for name in ("user", "resource", "title")} for post in posts]
    paths = [f"/v1/tags?{urlencode(query)}" for query in asked]

    def cost_of_query(pause: float) -> float:
        before = cpu_of([api])
        queries = len(rounds(api.port, paths, 1, for_a_while(SPAN_SECONDS), pause))
        return 1e6 * (cpu_of([api]) - before) / queries

    with site(bench, models, 1, 1) as (service, consumers), Running("api", settings=service.settings) as api:
        full = cost_of_import(service, consumers, lines[:HISTORY])
        before = cpu_of(consumers)
        flow(service, some := [*islice(later, 2 * FLOW * SPAN_SECONDS)], FLOW)
        single = 1e6 * (cpu_of(consumers) - before) / len(some)
        bench.compare(f"A post, at {FLOW} posts/s", single, "µs", "in a full batch", full)
        rounds(api.port, paths, 1, for_a_while())
        for pace, pause in ("one after another", 0.0), ("200 a second", 1 / 200), ("50 a second", 1 / 50):
            quiet = cost_of_query(pause)
            with ThreadPoolExecutor(1) as thread:
                thread.submit(flow, service, [*islice(later, FLOW * SPAN_SECONDS)], FLOW)
                busy = cost_of_query(pause)
            bench.compare(f"A query at {FLOW} posts/s, {pace}", busy, "µs", "quiet store", quiet)


def serial_commits(bench: Bench, models: str) -> None:
    """No two commits overlap, so their time limits the posts of any number of consumers."""

    def timed(*arguments: Any) -> Version | None:
        start, version = time.perf_counter(), commit(*arguments)
        times.append(time.perf_counter() - start)
        return version

    with Service(bench.deployment("Redis", models=models)) as service:
        times, commit, lines = list[float](), service.store.commit, bench.lines("movielens")
        append(service, lines)
        with patch.object(service.store, "commit", timed):
            drain(service)
    bench.note("A post's share of its commit, wall time", 1e6 * sum(times) / len(lines), "µs")


def live_accuracy(bench: Bench, models: str) -> None:
    scores = []
    for consumers, partitions in (3, 6), (1, 1):
        with site(bench, models, consumers, partitions) as (service, _):
            flow(service, bench.lines("movielens", LIVE_POSTS), LIVE_FLOW)
            catch_up(service)
            scores.append(1000 * service.metrics()["models"][service.settings.models[0]]["f1_plus"])
    bench.compare(f"F1+ at {LIVE_FLOW} posts/s, six partitions", scores[0], "‰", "one", scores[1])


def long_edits(bench: Bench, models: str) -> None:
    def waits_during(edit: dict[str, str]) -> Iterator[float]:
        append(service, [msgspec.json.encode({"user": "big"} | edit)])
        while service.metrics()["lag"]:
            append(
                service, [msgspec.json.encode({"user": "other", "resource": time.time_ns(), "tags": ["a"]})]
            )
            ends = service.log.ends()
            yield seconds(lambda: wait_until(lambda: service.applied() >= sum(ends.values()), 600))  # noqa: B023

    posts = islice(cycle(map(msgspec.json.decode, bench.lines("movielens"))), 100_000)
    lines = [
        msgspec.json.encode(post | {"user": "big", "resource": at, "tags": [*chain(post["tags"], ["all"])]})
        for at, post in enumerate(posts)
    ]
    with site(bench, models, 1, 1) as (service, consumers):
        cost_of_import(service, consumers, lines)
        for edit in {"type": "rename", "from": "all", "to": "every"}, {"type": "forget"}:
            start, longest = time.monotonic(), max(waits_during(edit))
            bench.note(f"`{edit['type']}` of {len(lines):,} posts", time.monotonic() - start, "s")
            bench.note("The longest wait of another user's post meanwhile", longest, "s")


PARTS = {
    one.__name__: one for one in (more_consumers, steady_flow, serial_commits, live_accuracy, long_edits)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cluster", action="store_true", help="three masters in place of one Redis")
    parser.add_argument("--models", default="fusion")
    options = parser.parse_args()
    with (
        TemporaryDirectory() as name,
        KafkaServer((folder := Path(name)) / "kafka") as kafka,
        (RedisCluster if options.cluster else RedisServer)(folder / "redis") as store,
    ):
        bench = Bench(options.folder, folder, kafka.address, store.address)
        for part in options.parts:
            PARTS[part](bench, options.models)
    print_markdown("Scaling", ["Work", "Measured", "Beside", "Ratio"], bench.rows)


if __name__ == "__main__":
    main()
