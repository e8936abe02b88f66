"""`semantic` beside the bare encoder, on the same titles and cores, and beside `fusion`."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from statistics import fmean
from urllib.parse import urlencode

import msgspec

from benchmarks.speed.bench import Bench, append, catching_up, seconds
from tagrec import Recommender
from tagrec.encoder import load_encoder
from tagrec.service.installation import Service
from tagrec.settings import Settings
from tests.support import Running

LOGS = "delicious", "se-opendata", "se-beer-text"
ASKED = 200  # the last posts, which are not learned
KEYSTROKES = "", "d", "da"


def encoding(bench: Bench) -> None:
    for log in LOGS:
        _on_log(bench, log)


def _on_log(bench: Bench, log: str) -> None:
    lines, encoder = bench.lines(log), load_encoder(Settings().encoder)
    posts = [*map(msgspec.json.decode, lines)]
    texts = [f"{post.get('title', '')}\n{post.get('text', '')}" for post in posts]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        bare = len(texts[:-ASKED]) / seconds(lambda: [*threads.map(encoder.encode, texts[:-ASKED])])

    Recommender(models="semantic,fusion").learn(posts[:50])  # compiles
    alone, both = Recommender(models="semantic"), Recommender(models="semantic,fusion")
    learned = len(posts[:-ASKED]) / seconds(lambda: alone.learn(posts[:-ASKED]))
    bench.compare(f"`{log}`, `Recommender.learn`", learned, "posts/s", "the encoder", bare)
    both.learn(posts[:-ASKED])

    def queries(interface: str, ask: Callable[..., object]) -> None:
        encoded, new, later, fusion = [], [], [], []
        for post, text in zip(posts[-ASKED:], texts[-ASKED:], strict=True):
            query = partial(
                ask, **{name: post[name] for name in ("user", "resource", "title", "text") if name in post}
            )
            encoded.append(seconds(partial(encoder.encode, text)))
            new.append(seconds(query))
            query(model="fusion")
            later += [seconds(partial(query, prefix=prefix)) for prefix in KEYSTROKES]
            fusion += [seconds(partial(query, prefix=prefix, model="fusion")) for prefix in KEYSTROKES]
        for work, ours, rival, theirs in (
            ("a new title", new, "the encoder", encoded),
            ("a keystroke", later, "`fusion`", fusion),
        ):
            bench.compare(
                f"`{log}`, {work}, {interface}", 1e6 * fmean(ours), "µs", rival, 1e6 * fmean(theirs)
            )

    def get(**query: str) -> None:
        connection.request("GET", f"/v1/tags?{urlencode(query)}")
        answer = connection.getresponse()
        assert answer.read() and answer.status == 200

    queries("library", both.suggest)
    for models in "semantic", "semantic,fusion":
        settings = bench.deployment("SQLite", models=models, batch=250)
        with Service(settings) as service, Running("serve", settings=settings) as server:
            append(service, lines[:-ASKED])
            rate = catching_up(service)
            if models == "semantic":
                bench.compare(f"`{log}`, into SQLite", rate, "posts/s", "the encoder", bare)
            else:
                connection = HTTPConnection("127.0.0.1", server.port)
                queries("HTTP", get)
