"""What the benchmarks on real logs share: reading them, the command line, workers and tables."""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from tagrec.domain.events import Post
from tagrec.domain.identity import fold, resource_id
from tagrec.evaluation.replay import start_of_last
from tagrec.readers import read_events

Result = TypeVar("Result")

LOGS = ("bibsonomy", "movielens", "lastfm", "delicious", "se-opendata", "se-beer", "se-beer-text")
WORKERS = 2
LAST_SHARE = 0.2


class Case(NamedTuple):
    """A post with its folded tags: those that it adds, and those that its pair had before."""

    post: Post
    new: list[str]
    had: frozenset[str]


def cases_of(posts: Iterable[Post]) -> list[Case]:
    cases, pairs = [], defaultdict[tuple[str, int], frozenset[str]](frozenset)
    for post in posts:
        pair = post.user, resource_id(post.resource)
        new = [tag for tag in dict.fromkeys(map(fold, post.tags)) if tag not in pairs[pair]]
        cases.append(Case(post, new, pairs[pair]))
        pairs[pair] = pairs[pair].union(new)
    return cases


def read_cases(path: Path) -> list[Case]:
    return cases_of(event for event in read_events(path) if isinstance(event, Post))


def last_fifth(cases: Sequence[Case]) -> list[int]:
    """The places of its posts that add a tag."""
    return [index for index in range(start_of_last(LAST_SHARE, len(cases)), len(cases)) if cases[index].new]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--logs", nargs="+", default=LOGS, metavar="NAME")
    return parser


def log_paths(arguments: argparse.Namespace) -> dict[str, Path]:
    paths = {name: arguments.folder / f"{name}.jsonl" for name in arguments.logs}
    if missing := [str(path) for path in paths.values() if not path.is_file()]:
        sys.exit(f"missing {', '.join(missing)}: see benchmarks/README.md, or choose logs with --logs")
    return paths


def run_all(jobs: dict[tuple[str, str], Callable[[], Result]]) -> dict[tuple[str, str], Result]:
    """Run jobs, each named by (task, log), on the workers."""
    results, start = {}, time.monotonic()
    with ProcessPoolExecutor(WORKERS) as pool:
        for name, future in {name: pool.submit(job) for name, job in jobs.items()}.items():
            results[name] = future.result()
            print(f"{time.monotonic() - start:4.0f} s  done: {', '.join(name)}", file=sys.stderr)
    return results


def print_markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"## {title}\n")
    for row in header, ["---"] * len(header), *rows:
        print(f"| {' | '.join(row)} |")
    print()
