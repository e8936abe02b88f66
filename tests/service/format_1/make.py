"""Writes this folder's samples. Run it with the Python of a checkout of commit d3118d8, from that checkout.

Each holds what `tagrec serve` stored for the same events, and what it then exported, measured and answered.
"""

import json
import lzma
import subprocess
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import redis

from tagrec.generator import generate_posts
from tagrec.settings import Settings
from tests.servers import KafkaServer, RedisServer
from tests.support import Running, run

HERE = Path(__file__).parent
TABLE = "url,tags,title\nhttps://example.org/kept,kept,Theirs\nhttps://example.org/dropped,dropped,\n"
QUERIES = [{"user": user, "title": "Python testing", "time": 2_000_000, "k": 8} for user in ("ada", "new")]


def post(user, resource, tags, time, **fields):
    return {"user": user, "resource": resource, "tags": tags.split(), "time": time, **fields}


EVENTS = [
    *({**one, "time": 1_000_000 + at} for at, one in enumerate(generate_posts(40, users=4))),
    post("eve", "hidden", "secret", 1, private=False),
    post("eve", "hidden", "", 2, private=True),
    post("eve", "hidden", "", 3, private=False),
    post("eve", "hidden", "", 4, private=True),
    post("eve", "retitled", "a", 1, title="Old"),
    post("eve", "retitled", "a", 2, title="New"),
    post("eve", "edited", "kept regret", 1),
    post("eve", "edited", "kept", 2, replace=True),
    post("eve", "edited", "added", 5),
    post("eve", "deleted", "a", 3),
    {"type": "delete", "user": "eve", "resource": "deleted", "time": 3},
    post("eve", "untagged", "", 7, text="Notes"),
    post("kay", "shown", "a", None, private=False),
    post("kay", "shown", "secret", 1, private=True),
    post("kay", "deleted", "a", 1),
    post("kay", "deleted", "b", 2),
    {"type": "delete", "user": "kay", "resource": "deleted", "time": 1},
    post("kay", "edited", "a", 1),
    post("kay", "edited", "regret", 2),
    post("kay", "edited", "a", 1, replace=True),
    post("kay", "renamed", "old", 1),
    {"type": "rename", "user": "kay", "from": "old", "to": "new", "time": 2},
    post("kay", "renamed", "old", 1),
    post("me", "https://example.org/kept", "mine", None, replace=True, title="Mine"),
    post("gone", "r", "a", 8),
    {"type": "forget", "user": "gone", "time": 8},
    {"type": "delete", "user": "me", "resource": "https://example.org/dropped"},
    *(post(user, "https://example.org/a?utm_source=x", "", 9, title=user[0]) for user in ("x", "y1", "y2")),
    post("pat", "http://www.example.org/page#top", "kite", 10),
    post("quin", "https://example.org/page", "sail", 11),
    post("pat", "http://example.org/page", "wind", 12),
    post("quin", "http://example.org/page", "rope", 13),
    post("ros", "http://example.org/page", "hush", 14, private=True),
    post("ros", "https://www.example.org/page", "quiet", 15, private=True),
    post("pat", "https://example.org/page#/route", "apart", 16),
]


def record(settings, folder):
    (table := folder / "table.csv").write_text(TABLE)
    with Running(
        "serve", table, "--window", 600, "--models", "fusion,river,mptru", settings=settings
    ) as serve:
        serve.http.post("/v1/events?wait=true", json=EVENTS).raise_for_status()
        serve.http.post("/v1/train", json={}).raise_for_status()
        return {
            "table": TABLE,
            "events": EVENTS,
            "queries": QUERIES,
            "metrics": serve.settled_metrics(),
            "tags": serve.http.post("/v1/tags", json=QUERIES).json(),
            "items": serve.http.get("/v1/items?user=ada").json(),
            "export": run("export", settings=settings).stdout,
        }


def main():
    assert subprocess.check_output(["git", "rev-parse", "HEAD"]).startswith(b"d3118d8"), __doc__
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        seen = record(Settings(data=folder / "data"), folder)
        (folder / "data/seen.json").write_text(json.dumps(seen))
        with tarfile.open(HERE / "embedded.tar.xz", "w:xz") as archive:
            for file in sorted((folder / "data").iterdir()):
                archive.add(file, file.name)
        with KafkaServer(folder / "kafka") as kafka, RedisServer(folder / "redis") as store:
            seen = record(Settings(data=folder / "other", kafka=kafka.address, redis=store.address), folder)
            client = redis.from_url(store.address)
            seen["dumps"] = {key.decode(): client.dump(key).hex() for key in client.scan_iter()}
        (HERE / "redis.json.xz").write_bytes(lzma.compress(json.dumps(seen).encode()))


if __name__ == "__main__":
    main()
