"""Whole commands: starting up, and reading each kind of file."""

import csv
import io
import json
import os
from collections.abc import Callable
from html import escape
from statistics import median
from typing import Any
from unittest.mock import patch

from benchmarks.speed.bench import Bench, seconds
from tagrec.generator import generate_posts
from tests.support import Running, run

Posts = list[dict[str, Any]]
POSTS = 50_000


def _table(header: list[str], rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue()


def _netscape(posts: Posts) -> str:
    link = '<DT><A HREF="{}" ADD_DATE="{:.0f}" TAGS="{}">{}</A>\n'
    links = (
        link.format(one["resource"], one["time"], escape(",".join(one["tags"])), escape(one["title"]))
        for one in posts
    )
    return f"<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL><p>\n{''.join(links)}</DL><p>\n"


def _stack_exchange(posts: Posts) -> str:
    row = '<row Id="{}" PostTypeId="1" OwnerUserId="1" CreationDate="2020-01-01" Title="{}" Tags="|{}|" />\n'
    rows = (
        row.format(at, escape(one["title"]), escape("|".join(one["tags"]))) for at, one in enumerate(posts)
    )
    return f"<posts>\n{''.join(rows)}</posts>\n"


FILES: dict[str, Callable[[Posts], str]] = {
    "event lines": lambda posts: "".join(json.dumps(one) + "\n" for one in posts),
    "a JSON array": json.dumps,
    "CSV, a row a post": lambda posts: _table(
        ["user", "url", "tags", "time"],
        [[one["user"], one["resource"], ",".join(one["tags"]), one["time"]] for one in posts],
    ),
    "CSV, a row a tag": lambda posts: _table(
        ["user", "url", "tag", "time"],
        [[one["user"], one["resource"], tag, one["time"]] for one in posts for tag in one["tags"]],
    ),
    "bookmark HTML": _netscape,
    "`Posts.xml`": _stack_exchange,
}


def first_answer() -> None:
    with Running("demo") as demo:
        assert demo.http.get("/v1/tags?user=ada").json()["tags"]
        demo.kill()


def commands(bench: Bench) -> None:
    bench.note("`tagrec --help`", 1000 * median(seconds(lambda: run("--help")) for _ in range(5)), "ms")
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(bench.scratch / "kernels"), TMPDIR=str(bench.scratch)):
        for start in "first ever", "later":
            bench.note(f"`tagrec demo` to its first answer, {start}", seconds(first_answer), "s")
    posts, path = list(generate_posts(POSTS)), bench.scratch / "posts"
    for kind, write in FILES.items():
        path.write_text(write(posts))
        bench.note(
            f"`convert`, {kind}", POSTS / seconds(lambda: run("convert", path).check_returncode()), "posts/s"
        )
