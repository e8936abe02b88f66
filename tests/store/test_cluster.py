"""Commits that are cut short, and nodes that lose writes, on a real cluster."""

import uuid
from contextlib import closing

import pytest
import redis
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tagrec.domain.errors import IncompatibleError, UnavailableError
from tagrec.settings import Settings
from tagrec.state.cells import ONLY
from tagrec.store import agreement, open_store
from tagrec.store import store as store_module
from tagrec.store.redis import RedisShards
from tests.cluster_faults import STEPS, cut_short
from tests.servers import RedisCluster

CELLS = [
    ("offsets", *ONLY),
    *(("public", 0, id) for id in range(1, 97, 8)),
    ("owned", 7, 1),
    ("owned", 70, 1),
]


class Killed(BaseException):
    pass


def die():
    raise Killed


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Not the one that other tests share, as this one gets damaged."""
    with RedisCluster(tmp_path_factory.mktemp("cluster")) as cluster, pytest.MonkeyPatch.context() as patch:
        patch.setattr(agreement, "CLAIM_SECONDS", 0)
        yield cluster


def opened(cluster, name=None):
    return closing(open_store(Settings(redis=cluster.address, name=name or uuid.uuid4().hex)))


def everywhere(value):
    return dict.fromkeys(CELLS, value)


def keys_of(node, name):
    with redis.from_url(node.address) as client:
        return {key: client.dump(key) for key in client.scan_iter(f"{name}:*", 10_000)}


def take_back(node, name, earlier):
    """As a replica that lacks the last writes would have it."""
    with redis.from_url(node.address) as client, client.pipeline(transaction=False) as pipeline:
        for key in keys_of(node, name):
            pipeline.delete(key)
        for key, dump in earlier.items():
            pipeline.restore(key, 0, dump)
        pipeline.execute()


@pytest.mark.parametrize("then", ["read", "scan", "commit"])
@pytest.mark.parametrize("step", STEPS)
def test_a_commit_that_is_cut_short_counts_whole_or_not_at_all(cluster, step, then):
    with opened(cluster) as store:
        version = store.commit(b"", everywhere(b"old"))
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
            patch.setattr(RedisShards, "write", cut_short(RedisShards.write, step, die))
            store.commit(version, everywhere(b"new") | {("owned", 7, 1): None, ("owned", 7, 2): b"new"})
        landed = step == "head written"
        if then == "scan":
            assert dict(store.scan("owned", 7)) == ({2: b"new"} if landed else {1: b"old"})
        while then == "commit" and not store.commit(store.read([]).version, {CELLS[1]: b"next"}):
            pass
        assert set(store.read(CELLS[2:-2]).values) == {b"new" if landed else b"old"}


def test_a_writer_that_wakes_after_losing_its_claim_changes_nothing(cluster, monkeypatch):
    def freeze(shards, parts, write=RedisShards.write):
        if len(parts) > 1:
            monkeypatch.setattr(RedisShards, "write", write)
            while not store.commit(version, {CELLS[1]: b"other"}):
                pass
        return write(shards, parts)

    with opened(cluster) as store:
        version = store.commit(b"", everywhere(b"old"))
        monkeypatch.setattr(RedisShards, "write", freeze)
        assert store.commit(version, dict.fromkeys(CELLS[2:], b"late")) is None
        assert store.read(CELLS).values == [b"old", b"other", *[b"old"] * len(CELLS[2:])]


commits = st.lists(st.dictionaries(st.sampled_from(CELLS), st.sampled_from([None, b"a", b"b"])), max_size=6)


@hypothesis_settings(max_examples=25)
@given(commits, st.tuples(*[st.integers(0, 6)] * 3))
def test_after_any_nodes_lose_their_last_writes_the_store_is_as_it_once_was(cluster, commits, kept):
    with opened(cluster, name := uuid.uuid4().hex) as store:
        version, cells, history, copies = b"", everywhere(None), {}, []
        for writes in everywhere(b"first"), *commits:
            version = store.commit(version, writes)
            history[version] = [*(cells := cells | writes).values()]
            copies.append([keys_of(node, name) for node in cluster.nodes])
        for number, node in enumerate(cluster.nodes):
            take_back(node, name, copies[: kept[number] + 1][-1][number])
        store.audit()
        version, values = store.read(CELLS)
        assert values == history[version]
        assert [*history].index(version) >= min(*kept, len(commits))
        assert store.commit(version, everywhere(b"next"))


@pytest.mark.parametrize("number", range(3))
def test_a_loss_beyond_what_is_kept_names_the_way_forward(cluster, monkeypatch, number):
    monkeypatch.setattr(store_module, "UNDO_SECONDS", -1)
    with opened(cluster, name := uuid.uuid4().hex) as store:
        store.commit(b"", everywhere(b"old"))
        store.audit()
        assert not [key for node in cluster.nodes for key in keys_of(node, name) if key.endswith(b"undo")]
        take_back(cluster.nodes[number], name, {})
        for use in store.audit, lambda: store.read(CELLS):
            with pytest.raises(IncompatibleError, match="tagrec rebuild"):
                use()
        store.clear({CELLS[0]: b"first"})
        assert store.read(CELLS).values == [b"first", *[None] * len(CELLS[1:])]


@pytest.mark.parametrize("number", range(3))
def test_a_full_node_refuses_commits_whole_and_reads_go_on(cluster, number):
    with opened(cluster) as store:
        version = store.commit(b"", everywhere(b"old"))
        cluster.nodes[number].ask("CONFIG SET", "maxmemory", 1)
        try:
            with pytest.raises(UnavailableError, match="maxmemory"):
                store.commit(version, everywhere(b"new"))
            assert store.read(CELLS) == (version, [b"old"] * len(CELLS))
        finally:
            cluster.nodes[number].ask("CONFIG SET", "maxmemory", 0)
        assert store.commit(version, everywhere(b"new"))


def test_a_scan_while_a_slot_moves_is_refused_and_never_short(cluster):
    source, target = cluster.nodes[:2]
    with opened(cluster) as store:
        store.commit(b"", everywhere(b"old"))
        source.ask("CLUSTER", "SETSLOT", 0, "MIGRATING", target.ask("CLUSTER MYID"))
        try:
            with pytest.raises(UnavailableError, match="moved slots"):
                [*store.scan("public", 0)]
        finally:
            source.ask("CLUSTER", "SETSLOT", 0, "STABLE")
        assert len([*store.scan("public", 0)]) == 12
