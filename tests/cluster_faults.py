"""Faults of a Redis Cluster, and of commits to it. As a program, tagrec that dies within a commit."""

import os
import signal
import sys
import time
from functools import partial
from itertools import islice

from tagrec.cli import main
from tagrec.state.cells import ONLY
from tagrec.store.base import HEAD
from tagrec.store.redis import RedisShards
from tests.faults import PATIENCE, Site, eventful
from tests.servers import wait_until

STEPS = "claimed", "some shards written", "all shards written", "head written"
SLOTS_MOVED = 1500


def cut_short(write, step, end):
    """`RedisShards.write`, which calls `end` after that step of a commit that moves the offsets."""

    def writing(self, parts):
        if HEAD not in parts and not any(("offsets", *ONLY) in part.cells for part in parts.values()):
            return write(self, parts)
        if HEAD not in parts:
            share = {"claimed": 0, "some shards written": len(parts) // 2}.get(step, len(parts))
            done = write(self, dict(islice(parts.items(), share)))
            begun.append(True)
            return done if step == "head written" else end()
        done = write(self, parts)
        return end() if begun else done

    begun = []
    return writing


def die_within_a_commit(step, site):
    site.running["consume"].process.terminate()
    site.running["consume"].process.wait(60)
    site.kill("consume")
    doomed = site.start("consume", program=[sys.executable, "-m", __name__, step])
    assert doomed.process.wait(PATIENCE) == -signal.SIGKILL
    site.kill("consume")
    site.tally["kills within a commit"] += 1
    site.start("consume")


def lose_a_master(number, site):
    """Its replica is cut off first, and so takes over without the last writes."""
    cluster = site.redis
    master = sorted(cluster.masters(), key=lambda node: node.port)[number % 3]
    (heir,) = (node for node in cluster.nodes if node.ask("INFO").get("master_port") == master.port)
    master.ask("WAIT", 1, 5000)
    heir.ask("CONFIG SET", "masterauth", "wrong")  # with which it cannot connect again
    heir.ask("CONFIG SET", "masteruser", "nobody")
    master.ask("CLIENT KILL", "TYPE", "replica")
    site.await_moment(site.service.applied)
    lost = master.ask("INFO")["master_repl_offset"] - heir.ask("INFO")["slave_repl_offset"]
    master.kill()
    site.tally["failovers that lost writes"] += lost > 1000
    wait_until(lambda: heir.ask("INFO")["role"] == "master", PATIENCE)
    heir.ask("CONFIG SET", "masteruser", "", "masterauth", "")
    master.start()
    cluster.await_health()


def move_slots(site):
    source, target = site.rng.sample(site.redis.masters(), 2)
    ends = (
        "--cluster-from",
        source.ask("CLUSTER MYID").decode(),
        "--cluster-to",
        target.ask("CLUSTER MYID").decode(),
    )
    time.sleep(0.05)
    site.redis.manage("reshard", f"127.0.0.1:{source.port}", *ends, "--cluster-slots", SLOTS_MOVED)
    site.tally["slots moved"] += SLOTS_MOVED


def crashes_failovers_and_moves(folder, kafka, cluster, size, rounds, seed=0):
    """One partition. Each round kills a consumer after each step, then a master, and then moves slots."""
    with Site(folder, kafka, cluster, seed) as site:
        site.start("api")
        site.start("consume")
        faults = []
        for number in range(rounds):
            steps = STEPS if rounds > 1 else STEPS[1:]
            faults += [
                *(partial(die_within_a_commit, step) for step in steps),
                partial(lose_a_master, number),
                move_slots,
            ]
        site.endure(eventful(size, seed), faults)
        return site.verify()


if __name__ == "__main__":
    RedisShards.write = cut_short(
        RedisShards.write, sys.argv.pop(1), partial(os.kill, os.getpid(), signal.SIGKILL)
    )
    main()
