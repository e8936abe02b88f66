from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagrec.state import packing, windows

ids = st.lists(st.integers(-4, 4), max_size=4, unique=True)
posts = st.lists(st.tuples(st.integers(-3, 3), ids, ids, ids), max_size=25)
sizes = st.integers(1, 12)


def numbered(drawn):
    return [(time, order, *rest) for order, (time, *rest) in enumerate(drawn)]


def pack(entries, size):
    window = windows.EMPTY
    for entry in entries:
        window = windows.union(windows.single(*entry), window, size)
    return window


def unpack(window):
    parts = windows.tags_at, windows.snapshot_at, windows.words_at
    return [
        (*window[at : at + windows.SIZES].tolist(), *(window[part(window, at)].tolist() for part in parts))
        for at in windows.entries(window).tolist()
    ]


def newest(entries, size):
    return sorted(entries, reverse=True)[:size]


@given(posts, sizes)
def test_a_window_holds_the_newest_entries_in_whatever_order_they_came(drawn, size):
    assert unpack(pack(numbered(drawn), size)) == newest(numbered(drawn), size)


any_number = st.integers(-(2**63), 2**63 - 1)


@given(st.lists(st.tuples(any_number, any_number, st.lists(any_number), ids, ids), max_size=9))
def test_a_window_comes_back_from_its_bytes(entries):
    assert unpack(packing.unpack(packing.pack(window := pack(entries, 9)))) == unpack(window)


@pytest.mark.parametrize("distinct", [256, 257, 2**16, 2**16 + 1])
def test_so_does_one_with_many_ids(distinct):
    window = windows.single(1, 2, range(distinct), [0, distinct - 1])
    assert np.array_equal(packing.unpack(packing.pack(window)), window)


@given(posts, sizes)
def test_a_union_holds_a_shared_entry_once(drawn, size):
    entries = numbered(drawn)
    assert unpack(windows.union(pack(entries[:15], 99), pack(entries[5:], 99), size)) == newest(entries, size)


@given(posts, st.sets(st.integers(0, 25)))
def test_posts_leave_a_window_whole_and_give_their_snapshots(drawn, leaving):
    entries, orders = numbered(drawn), np.array(sorted(leaving), np.int64)
    others = [entry for entry in entries if entry[1] not in leaving]
    assert unpack(windows.without(pack(entries, 99), orders)) == newest(others, 99)
    snapshots = {order: snapshot for _, order, _, snapshot, _ in entries if order in leaving}
    assert windows.snapshots_of(pack(entries, 99), orders) == snapshots


@given(posts)
def test_counts_come_most_recently_used_first(drawn):
    expected = Counter(tag for entry in newest(numbered(drawn), 99) for tag in entry[2])
    tags, counts = windows.counts(pack(numbered(drawn), 99))
    assert list(zip(tags, counts, strict=True)) == list(expected.items())


@given(posts)
def test_two_consumers_insertions_and_removals_both_stand(drawn):
    entries = numbered(drawn)
    shared, added_by_me, added_by_them = entries[::3], entries[1::3], entries[2::3]
    mine, theirs = shared[1:] + added_by_me, shared[:-1] + added_by_them
    merged = windows.reconcile(pack(shared, 99), pack(mine, 99), pack(theirs, 99), 8)
    assert unpack(merged) == newest(shared[1:-1] + added_by_me + added_by_them, 8)


def test_order_follows_partition_then_offset():
    assert windows.log_order(0, 5) < windows.log_order(0, 10**12) < windows.log_order(1, 0)
