"""The fault scenarios of the tests, at length. Each prints its figures, or fails where a promise broke."""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests import cluster_faults, faults
from tests.servers import KafkaServer, RedisCluster, RedisServer

SCENARIOS = ("embedded", "servers", "rebalances", "cluster")
EMBEDDED_SHARE = 0.4  # of the kills


def run(scenario: str, folder: Path, posts: int, kills: int, seed: int) -> object:
    embedded_kills = round(kills * EMBEDDED_SHARE)
    if scenario == "embedded":
        return faults.crashes_embedded(folder, posts, embedded_kills, seed)
    if scenario == "cluster":
        with KafkaServer(folder / "kafka") as kafka, RedisCluster(folder / "redis", replicas=1) as cluster:
            return cluster_faults.crashes_failovers_and_moves(
                folder, kafka, cluster, posts, rounds=3, seed=seed
            )
    with KafkaServer(folder / "kafka") as kafka, RedisServer(folder / "redis") as redis:
        if scenario == "servers":
            return faults.crashes_and_outages(folder, kafka, redis, posts, kills - embedded_kills, seed)
        return faults.rebalances(folder, kafka, redis, posts, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    parser.add_argument("--posts", type=int, default=100_000, help="in each scenario")
    parser.add_argument("--kills", type=int, default=100, help="in all")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for scenario in options.scenarios:
        with TemporaryDirectory() as folder:
            start = time.monotonic()
            figures = run(scenario, Path(folder), options.posts, options.kills, options.seed)
            print(f"{scenario}, {time.monotonic() - start:.0f} s: {json.dumps(figures)}", flush=True)


if __name__ == "__main__":
    main()
