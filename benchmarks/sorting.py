"""Peak memory and time of `tagrec convert` on generated posts in random order of time.

usage: python -m benchmarks.sorting [--posts 10000000] [--rows]
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

TAGS_A_POST = 3


def generated(posts: int, as_rows: bool) -> Iterator[str]:
    draw = random.Random(0).randrange
    if as_rows:
        yield "user,resource,tag,time\n"
    for number in range(posts):
        user, url, moment = f"user{draw(100_000)}", f"https://example.org/{number}", draw(10**9, 17 * 10**8)
        tags = [f"tag{draw(50_000)}" for _ in range(TAGS_A_POST)]
        if as_rows:
            yield from (f"{user},{url},{tag},{moment}\n" for tag in tags)
        else:
            title = f"A page with a title of the usual length, number {number}"
            yield (
                json.dumps({"user": user, "resource": url, "tags": tags, "time": moment, "title": title})
                + "\n"
            )


def convert(path: Path) -> int:
    """How many posts came out, having checked their order."""
    posts, latest = 0, ""
    with subprocess.Popen([sys.executable, "-m", "tagrec", "convert", path], stdout=subprocess.PIPE) as run:
        for line in run.stdout or ():
            if (moment := json.loads(line)["time"]) < latest:
                sys.exit(f"post {posts} is out of order")
            posts, latest = posts + 1, moment
    return posts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--posts", type=int, default=10_000_000)
    parser.add_argument("--rows", action="store_true", help="a CSV with one row a tag, not event lines")
    arguments = parser.parse_args()
    with TemporaryDirectory(prefix="tagrec-sorting-") as folder:
        path = Path(folder, "posts")
        with path.open("w") as file:
            file.writelines(generated(arguments.posts, arguments.rows))
        size, start = path.stat().st_size, time.monotonic()
        posts = convert(path)
        seconds = time.monotonic() - start
    if posts != arguments.posts:
        sys.exit(f"{posts:,} of {arguments.posts:,} posts came out")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    print(
        f"{posts:,} posts, {size >> 20:,} MiB: {seconds:.0f} s"
        f" ({usage.ru_utime + usage.ru_stime:.0f} s of CPU), at most {peak:,} MiB of memory"
    )


if __name__ == "__main__":
    main()
