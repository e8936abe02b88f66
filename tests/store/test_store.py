"""One suite for all stores."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tagrec.domain.errors import IncompatibleError
from tagrec.store import changes, open_store, versions
from tests.support import changed, on_every_store

pytestmark = on_every_store

A, B, C = ("window", 0, 1), ("window", -(2**63), 2**63 - 1), ("ledger", 0, 1)


@pytest.fixture
def store(settings):
    with closing(open_store(settings)) as store:
        yield store


def test_an_empty_store_has_no_version(store):
    assert store.read([A]) == (b"", [None])


def test_a_commit_is_read_back_in_the_order_asked(store):
    version = store.commit(b"", {A: b"a", B: b"\0" * 100_000, C: b"c"})
    assert store.read([C, A, B, A]) == (version, [b"c", b"a", b"\0" * 100_000, b"a"])
    store.commit(version, {A: None, C: b"d"})
    assert store.read([A, C]).values == [None, b"d"]


def test_a_commit_from_an_old_version_writes_nothing(store):
    first = store.commit(b"", {A: b"1"})
    second = store.commit(first, {A: b"2"})
    assert store.commit(first, {A: b"3", B: b"3"}) is None
    assert store.commit(b"", {A: b"3"}) is None
    assert store.read([A, B]) == (second, [b"2", None])


def test_a_scan_gives_one_owners_cells(store):
    own = {id: b"%d" % id for id in [*range(-1500, 1500), -(2**63), 2**63 - 1]}
    store.commit(
        b"", {("ledger", 7, id): value for id, value in own.items()} | {C: b"c", ("tag", 7, 1): b"t"}
    )
    assert sorted(store.scan("ledger", 7)) == sorted(own.items())


def test_a_scan_of_a_public_table_gives_all_its_cells(store):
    own = {id: b"%d" % id for id in [*range(-600, 600), -(2**63), 2**63 - 1]}
    others = {("tag", 7, 1): b"private", ("own-tag", 0, 1): b"own", ("tags", 0, 1): b"longer"}
    store.commit(b"", {("tag", 0, id): value for id, value in own.items()} | others)
    assert sorted(store.scan("tag", 0)) == sorted(own.items())


@pytest.mark.parametrize("size", [1, changes.LARGE_CELLS + 1])
def test_it_tells_which_cells_changed_for_as_long_as_it_can(store, size):
    kept = changes.KEPT - changes.READ_AHEAD if size == 1 else changes.LARGE_KEPT
    history = [b""]
    for number in range(kept + 1):
        history.append(store.commit(history[-1], {("table", number, id): b"x" for id in range(size)}))
    for behind in 0, 1, 5, kept:
        expected = [("table", number, [*range(size)]) for number in range(kept + 1 - behind, kept + 1)]
        assert store.changes_since(history[-1 - behind]) == (
            history[-1],
            history[::-1][:behind][::-1],
            expected,
        )
    for unknown in history[0], history[-2] + b"of another past", versions.after(history[-1]):
        assert store.changes_since(unknown).places is None


def test_a_long_read_among_commits_sees_one_version(store):
    def commit_always():
        version = b""
        while not done.wait(0.002):
            value = version or b"first"
            version = store.commit(version, {cells[0]: value, cells[-1]: value})
            written[version] = value

    cells, written, done = [("table", owner, 0) for owner in range(1, 3000)], {b"": None}, threading.Event()
    with ThreadPoolExecutor() as pool:
        committing = pool.submit(commit_always)
        try:
            readings = [store.read(cells) for _ in range(10)]
        finally:
            done.set()
        committing.result()
    assert len({version for version, _ in readings}) > 1
    assert all(values[0] == values[-1] == written[version] for version, values in readings)


def test_no_increment_is_lost_among_threads(store):
    def increment(_):
        while True:
            version, (value,) = store.read([A])
            if store.commit(version, {A: b"%d" % (int(value or 0) + 1)}):
                return

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(increment, range(100)))
    assert store.read([A]).values == [b"100"]


def test_cells_outlast_the_connection_and_belong_to_one_name(settings, store):
    store.commit(b"", {A: b"a"})
    with closing(open_store(settings)) as same, closing(open_store(changed(settings, name="other"))) as other:
        other.clear({})
        assert (same.read([A]).values, other.read([A]).values) == ([b"a"], [None])


def test_an_unknown_format_is_refused(settings, store, monkeypatch):
    with monkeypatch.context() as later_release:
        later_release.setattr(versions, "FORMAT", b"99")
        store.commit(b"", {A: b"a"})
    with pytest.raises(IncompatibleError, match=r"format '99'.*upgrade"):
        store.read([A])
    store.clear({B: b"first"})
    assert store.read([A, B]).values == [None, b"first"]
