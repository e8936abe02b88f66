"""The pool of every tag in sight, and windows rewritten to name their tags by row in it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagrec.kernels import ABSENT, Floats, Ints, new_slots, slot_of, step
from tagrec.windows import Window, tags_at

Numbers = NDArray[np.float32]
Records = Any  # an array of records whose fields are all float32


def record(*fields: str) -> np.dtype[np.void]:
    return np.dtype([(field, np.float32) for field in fields])


class Pool(NamedTuple):
    slots: NDArray[np.int32]
    tags: Ints
    size: Ints  # one number


class Posts(NamedTuple):
    """Post i starts at `starts[i]` of its window, and has the tags `rows[bounds[i]:bounds[i + 1]]`."""

    window: Window
    starts: Ints
    bounds: Ints
    rows: Ints


@step
def count_uses(window: Window, starts: Ints) -> int:
    uses = 0
    for entry in starts:
        uses += len(tags_at(window, entry))
    return uses


@step
def new_pool(capacity: int) -> Pool:
    return Pool(new_slots(capacity), np.empty(capacity, np.int64), np.zeros(1, np.int64))


@step
def enrol(pool: Pool, tags: Ints) -> Ints:
    """Each tag's row, which is a new one for a tag that is not in the pool yet."""
    slots, known, size = pool.slots, pool.tags, pool.size[0]
    rows = np.empty(len(tags), np.int64)
    for index in range(len(tags)):
        slot = slot_of(slots, known, tags[index])
        if slots[slot] == ABSENT:
            slots[slot], known[size] = size, tags[index]
            size += 1
        rows[index] = slots[slot]
    pool.size[0] = size
    return rows


@step
def enrol_posts(pool: Pool, window: Window, starts: Ints) -> Posts:
    bounds, tags = np.zeros(len(starts) + 1, np.int64), np.empty(count_uses(window, starts), np.int64)
    use = 0
    for post in range(len(starts)):
        for at in tags_at(window, starts[post]):
            tags[use] = window[at]
            use += 1
        bounds[post + 1] = use
    return Posts(window, starts, bounds, enrol(pool, tags))


@step
def add_to_tags(totals: Floats, posts: Posts, amounts: Floats) -> None:
    """Add each post's amount to the total of each of its tags."""
    bounds, rows = posts.bounds, posts.rows
    for post in range(len(amounts)):
        for use in range(bounds[post], bounds[post + 1]):
            totals[rows[use]] += amounts[post]


@step
def sum_over_tags(posts: Posts, values: Floats) -> Floats:
    """For each post, the sum of its tags' values."""
    bounds, rows, sums = posts.bounds, posts.rows, np.zeros(len(posts.starts))
    for post in range(len(sums)):
        for use in range(bounds[post], bounds[post + 1]):
            sums[post] += values[rows[use]]
    return sums


@step
def shares(likenesses: Floats, doubt: float) -> Floats:
    """Squared likenesses, scaled to sum to 1 with that of one more post, of likeness `doubt` and no tags."""
    weights, total = np.empty(len(likenesses)), doubt * doubt
    for post in range(len(weights)):
        weights[post] = likenesses[post] * likenesses[post]
        total += weights[post]
    for post in range(len(weights)):
        weights[post] /= total
    return weights


@step
def table(records: Records) -> Numbers:
    """The same memory, with a column for each field."""
    numbers: Numbers = records.view(np.float32).reshape(len(records), records.itemsize // 4)
    return numbers


@step
def spread(votes: Numbers, posts: Posts, candidate_of: Ints, totals: Numbers) -> None:
    """Add each post's votes to the totals of those of its tags that are candidates."""
    bounds, rows = posts.bounds, posts.rows
    for post in range(len(votes)):
        for use in range(bounds[post], bounds[post + 1]):
            candidate = candidate_of[rows[use]]
            if candidate != ABSENT:
                for column in range(votes.shape[1]):
                    totals[candidate, column] += votes[post, column]
