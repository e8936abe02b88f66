"""Bytes for each post in Redis, Kafka and the embedded files, and how evenly three masters share them.

python -m benchmarks.sizing FOLDER [--logs NAME...]
"""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.logs import log_paths, parser_for, print_markdown
from tagrec.domain.events import encode_event
from tagrec.log.base import Message
from tagrec.readers import read_events
from tagrec.service.installation import Service
from tagrec.settings import Settings
from tagrec.store.redis_scripts import PASSING_SECONDS
from tagrec.store.store import UNDO_SECONDS
from tests.servers import KafkaServer, RedisCluster, RedisServer
from tests.support import drain


def size_of(folder: Path, pattern: str) -> int:
    return sum(path.stat().st_size for path in folder.rglob(pattern))


def fill(settings: Settings, messages: Sequence[Message], nodes: Sequence[RedisServer] = ()) -> list[int]:
    """The memory that each node has gained, once it has dropped what it keeps of recent commits."""

    def used(node: RedisServer) -> int:
        memory = node.ask("INFO", "memory")
        return memory["used_memory"] - memory["mem_aof_buffer"]

    empty = [*map(used, nodes)]
    with Service(settings) as service:
        if not any(service.log.ends().values()):
            service.log.append(messages)
        drain(service)
        time.sleep(max(PASSING_SECONDS, UNDO_SECONDS) + 2 if nodes else 0)
        service.store.audit()
    return [used(node) - before for node, before in zip(nodes, empty, strict=True)]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--models", default="fusion")
    parser.set_defaults(logs=["movielens", "bibsonomy", "delicious"])
    options, rows = parser.parse_args(), []
    for log, path in log_paths(options).items():
        messages = [Message(event.user.encode(), encode_event(event)) for event in read_events(path)]
        with (
            TemporaryDirectory() as name,
            KafkaServer((folder := Path(name)) / "kafka") as kafka,
            RedisServer(folder / "lone") as lone,
            RedisCluster(folder / "cluster") as cluster,
        ):
            fill(Settings(models=options.models, data=folder / "data"), messages)
            (alone,), masters = (
                fill(Settings(models=options.models, kafka=kafka.address, redis=address), messages, nodes)
                for address, nodes in ((lone.address, [lone]), (cluster.address, cluster.nodes))
            )
            files = "tagrec.posts-*/*.log", "*.store.sqlite", "*.log.sqlite"
            sizes = alone, sum(masters), *(size_of(folder, pattern) for pattern in files)
        each = (f"{size / len(messages):,.0f}" for size in sizes)
        rows.append([f"`{log}`", *each, f"{max(masters) / sum(masters):.0%}"])
    headers = "Log", "Redis", "Three masters", "Kafka", "SQLite store", "SQLite log", "On the fullest master"
    print_markdown("Bytes for each post", headers, rows)


if __name__ == "__main__":
    main()
