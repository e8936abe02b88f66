"""Time every feature, and print Markdown tables. Nothing else should be running.

python -m benchmarks.speed FOLDER [--parts NAME...] [--posts N]
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import paper_models
from benchmarks.logs import print_markdown
from benchmarks.speed.bench import Bench
from benchmarks.speed.commands import commands
from benchmarks.speed.encoding import encoding
from benchmarks.speed.growing import growing
from benchmarks.speed.learning import learning
from benchmarks.speed.serving import serving
from tests.servers import KafkaServer, RedisServer

PARTS = "paper", "learning", "serving", "encoding", "commands", "growing"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--posts", type=int, default=1_000_000, help="how far `growing` goes")
    arguments = parser.parse_args()
    parts = {
        "paper": lambda bench: paper_models.report(bench.logs),
        "learning": learning,
        "serving": serving,
        "encoding": encoding,
        "commands": commands,
        "growing": partial(growing, most=arguments.posts),
    }
    with (
        TemporaryDirectory() as scratch,
        KafkaServer(Path(scratch, "kafka")) as kafka,
        RedisServer(Path(scratch, "redis")) as redis,
    ):
        for name in arguments.parts:
            bench = Bench(arguments.folder, Path(scratch), kafka.address, redis.address)
            parts[name](bench)
            if bench.rows:
                print_markdown(name.capitalize(), ["Work", "tagrec", "Beside", "Ratio"], bench.rows)


if __name__ == "__main__":
    main()
