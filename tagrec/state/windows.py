"""A window: the newest entries under one key, packed into one array of 64-bit integers.

    window = [number of entries, newest entry, ..., oldest entry]
    entry  = [time, order, sizes, tags..., snapshot..., words...]

An entry is a post. Its snapshot holds the tags that its resource had before it, and `order`, its place in
the log, tells it from all others. Windows are never changed in place, and kernels address an entry by the
position where it starts.
"""

from collections.abc import Sequence

import numpy as np

from tagrec.kernels import Floats, Ints, RowNumbers, kernel, step
from tagrec.kernels.index import enrol, new_index
from tagrec.kernels.top import top_rows

Window = Ints

COUNT, FIRST = 0, 1
TIME, ORDER, SIZES, HEADER = range(4)
SECOND = 1_000_000  # times are microseconds since 1970
SIZE_BITS = 20
SIZE_MASK = (1 << SIZE_BITS) - 1
OFFSET_BITS = 48

EMPTY: Window = np.zeros(1, np.int64)


def log_order(partition: int, offset: int) -> int:
    return partition << OFFSET_BITS | offset


def partition_and_offset(order: int) -> tuple[int, int]:
    return divmod(order, 1 << OFFSET_BITS)


def single(
    time: int,
    order: int,
    tags: Sequence[int],
    snapshot: Sequence[int] = (),
    words: Sequence[int] = (),
) -> Window:
    """A window of one entry."""
    sizes = len(tags) | len(snapshot) << SIZE_BITS | len(words) << 2 * SIZE_BITS
    return np.array([1, time, order, sizes, *tags, *snapshot, *words], np.int64)


@step
def tags_at(window: Window, entry: int) -> range:
    start = entry + HEADER
    return range(start, start + (window[entry + SIZES] & SIZE_MASK))


@step
def snapshot_at(window: Window, entry: int) -> range:
    start = tags_at(window, entry).stop
    return range(start, start + (window[entry + SIZES] >> SIZE_BITS & SIZE_MASK))


@step
def words_at(window: Window, entry: int) -> range:
    start = snapshot_at(window, entry).stop
    return range(start, start + (window[entry + SIZES] >> 2 * SIZE_BITS))


@step
def after(window: Window, entry: int) -> int:
    """Where the next older entry starts. That is where its words end, in fewer steps."""
    sizes: int = window[np.uint64(entry + SIZES)]
    return entry + HEADER + (sizes & SIZE_MASK) + (sizes >> SIZE_BITS & SIZE_MASK) + (sizes >> 2 * SIZE_BITS)


@kernel
def entries(window: Window) -> Ints:
    """Where each entry starts, newest first."""
    starts = np.empty(window[COUNT], np.int64)
    entry = FIRST
    for index in range(len(starts)):
        starts[index] = entry
        entry = after(window, entry)
    return starts


def places_of(window: Window, tag: int) -> list[int]:
    """The entries with the tag, counting from 1 for the newest."""
    return _places_of(window, tag).tolist()  # type: ignore[no-any-return]


@kernel
def _places_of(window: Window, tag: int) -> Ints:
    tags, entry_of, _ = tag_uses(window, entries(window))
    places: Ints = entry_of[tags == tag].astype(np.int64) + 1
    return places


def snapshots_of(window: Window, orders: Ints) -> dict[int, list[int]]:
    """The snapshot of each of these posts, by its order."""
    posts = _difference(window, without(window, orders))
    return {int(posts[at + ORDER]): posts[snapshot_at(posts, at)].tolist() for at in entries(posts).tolist()}


@step
def split(joined: Window) -> tuple[Ints, Ints]:
    """Where the entries of windows laid end to end start, and the bounds of each window among the entries."""
    starts, bounds = np.empty(len(joined) // HEADER, np.int64), np.empty(len(joined) + 1, np.int64)
    at = window = bounds[0] = 0
    while at < len(joined):
        count, at = joined[at + COUNT], at + FIRST
        bounds[window + 1] = bounds[window] + count
        for post in range(bounds[window], bounds[window + 1]):
            starts[post], at = at, after(joined, at)
        window += 1
    return starts[: bounds[window]], bounds[: window + 1]


@kernel
def all_tags(joined: Window) -> Ints:
    """Each use of a tag in windows laid end to end."""
    return tag_uses(joined, split(joined)[0])[0]


@step
def _copy(source: Window, start: int, stop: int, target: Window, at: int) -> int:
    source, target = source[start:stop], target[at:]
    for index in range(len(source)):  # compiles to a block copy, which slice assignment does not
        target[index] = source[index]
    return at + len(source)


@step
def _place(window: Window, entry: int) -> tuple[int, int]:
    return window[entry + TIME], window[entry + ORDER]


@kernel
def union(first: Window, second: Window, size: int) -> Window:
    """The `size` newest entries of two windows. An entry that is in both is taken from the first."""
    merged = np.empty(len(first) + len(second) - 1, np.int64)
    count, end, left, right = 0, FIRST, FIRST, FIRST
    while count < size and left < len(first):
        if right < len(second) and _place(second, right) > _place(first, left):
            end = _copy(second, right, after(second, right), merged, end)
            right = after(second, right)
        else:
            if right < len(second) and _place(second, right) == _place(first, left):
                right = after(second, right)
            end = _copy(first, left, after(first, left), merged, end)
            left = after(first, left)
        count += 1
    stop = right
    if right == FIRST and count + second[COUNT] <= size:  # all fit, so there is no end to look for
        stop, count = len(second), count + second[COUNT]
    while count < size and stop < len(second):
        stop = after(second, stop)
        count += 1
    end = _copy(second, right, stop, merged, end)
    merged[COUNT] = count
    return merged[:end]


@step
def _is_among(order: int, orders: Ints) -> bool:
    low, high = 0, len(orders)
    while low < high:  # numba takes long to compile `searchsorted`
        middle = (low + high) // 2
        low, high = (middle + 1, high) if orders[middle] < order else (low, middle)
    return bool(low < len(orders) and orders[low] == order)


@kernel
def without(window: Window, orders: Ints) -> Window:
    """The window less these posts. The orders are sorted."""
    kept = np.empty(len(window), np.int64)
    count, end = 0, FIRST
    for entry in entries(window):
        if not _is_among(window[entry + ORDER], orders):
            end = _copy(window, entry, after(window, entry), kept, end)
            count += 1
    kept[COUNT] = count
    return kept[:end]


@step
def tag_uses(window: Window, starts: Ints) -> tuple[Ints, RowNumbers, Ints]:
    """Each use of a tag, in the entries' order; the entry of each; and each entry's bounds among them.

    Loops over uses are quick. A loop over each entry's tags mispredicts its end, at every entry.
    """
    bounds = np.zeros(len(starts) + 1, np.int64)
    for entry in range(len(starts)):
        bounds[entry + 1] = bounds[entry] + len(tags_at(window, starts[entry]))
    entry_of, tags = np.zeros(bounds[-1] + 1, np.uint32), np.empty(bounds[-1], np.int64)
    for bound in bounds[1:]:
        entry_of[bound] += 1
    passed = np.uint32(0)
    for use in range(len(tags)):
        entry_of[use] = passed = np.uint32(passed + entry_of[use])
        tags[use] = window[np.uint64(starts[passed] + HEADER + use - bounds[passed])]
    return tags, entry_of[:-1], bounds


@kernel
def tally(window: Window, weights: Floats) -> tuple[Ints, Floats]:
    """Each tag, most recently used first, with the summed weights of the entries that have it."""
    tags, entry_of, _ = tag_uses(window, entries(window))
    index = new_index(len(tags))
    rows = enrol(index, tags)
    sums = np.zeros(index.size[0])
    for use in range(len(rows)):
        sums[rows[use]] += weights[entry_of[use]]
    return index.ids[: len(sums)], sums


@kernel
def counts(window: Window) -> tuple[Ints, Floats]:
    return tally(window, np.ones(window[COUNT]))


@kernel
def commonest(window: Window, k: int) -> Ints:
    tags, uses = counts(window)
    return tags[top_rows(uses, k)]


@kernel
def reconcile(base: Window, mine: Window, theirs: Window, size: int) -> Window:
    """Their window, with the entries that I added to `base` and without those that I took from it."""
    merged: Window = union(_difference(mine, base), _difference(theirs, _difference(base, mine)), size)
    return merged


@kernel
def _difference(window: Window, other: Window) -> Window:
    """The entries that the other does not have just so."""
    kept = np.empty(len(window), np.int64)
    count, end, twin = 0, FIRST, FIRST
    for entry in entries(window):
        while twin < len(other) and _place(other, twin) > _place(window, entry):
            twin = after(other, twin)
        length, equal = after(window, entry) - entry, 0
        while equal < length and twin + equal < len(other) and window[entry + equal] == other[twin + equal]:
            equal += 1
        if equal < length:
            end = _copy(window, entry, entry + length, kept, end)
            count += 1
    kept[COUNT] = count
    return kept[:end]
