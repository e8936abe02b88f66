"""Pools every tag in sight, lets each source promote some, and totals the windows for the most promising."""

from collections import namedtuple
from operator import itemgetter
from typing import Any

import numpy as np
from msgspec import Struct

from tagrec.domain.text import Words
from tagrec.evidence.context import Context
from tagrec.evidence.pool import Chosen, Numbers, Pool, Posts, Records, count_rows, picked
from tagrec.evidence.post_features import describe_post
from tagrec.evidence.restriction import Restriction, permitted
from tagrec.evidence.sources import SOURCES, WINDOW_KINDS
from tagrec.kernels import ABSENT, Floats, Ints, Mask, RowNumbers, in_turn, kernel, step
from tagrec.kernels.index import enrol, new_index
from tagrec.kernels.top import top_rows
from tagrec.state.windows import Window, split, tag_uses

SURE_SEEDS = 16  # the first of the seeds are candidates, however promising the other tags are

ByWindowKind = namedtuple("ByWindowKind", [kind.name for kind in WINDOW_KINDS])  # type: ignore[misc]
_in_order = itemgetter(*(kind.name for kind in WINDOW_KINDS))


class Candidates(Struct, frozen=True, gc=False):
    tags: Ints  # the most promising first
    promise: Numbers  # the rough score that made each a candidate
    totals: tuple[Any, ...]  # of each source
    posts: tuple[int, ...]  # in each kind of window
    post_features: Records


def candidates_of(context: Context, most: int) -> Candidates:
    windows = _in_order(context.windows)
    lists = context.snapshot, context.seeds, context.given
    # As plain tuples, which numba takes in faster than named ones.
    return Candidates(
        *_candidates(context.time, windows, lists, context.wording.arrays[:], context.restriction[:], most)
    )


@step
def _posts(window: Window) -> Posts:
    """Without rows and counts, which wait for the pool."""
    starts, of_window = split(window)
    tags, post_of, bounds = tag_uses(window, starts)
    return Posts(window, starts, of_window, bounds, tags, post_of[:0], post_of, np.empty(0))


@step
def _post_count(posts: Posts) -> int:
    return len(posts.starts)


_posts_of_each, _count_each = (in_turn([function] * len(WINDOW_KINDS)) for function in (_posts, _post_count))
_propose, _total = in_turn([one.propose for one in SOURCES]), in_turn([one.total for one in SOURCES])


@kernel
def _candidates(
    time: int,
    windows: tuple[Window, ...],
    lists: tuple[Ints, Ints, Ints],
    wording: tuple[Any, ...],
    restriction: tuple[Any, ...],
    most: int,
) -> tuple[Ints, Numbers, tuple[Any, ...], tuple[int, ...], Records]:
    snapshot, seeds, given = lists
    posts, capacity = _posts_of_each((), windows), len(snapshot) + len(seeds) + len(given)
    for one in posts:
        capacity += len(one.tags)
    index = new_index(capacity)
    for one in posts:
        one.rows = enrol(index, one.tags)
    snapshot_rows, seed_rows, given_rows = enrol(index, snapshot), enrol(index, seeds), enrol(index, given)
    size = index.size[0]
    for one in posts:
        one.counts = count_rows(one.rows, size)
    tags, promise, words = index.ids[:size], np.zeros(size), Words(*wording)
    pool = Pool(tags, promise, ByWindowKind(*posts), snapshot_rows, seed_rows, given_rows, words, time)

    notes = _propose((pool,), ())
    chosen = _choose(tags, promise, permitted(tags, Restriction(*restriction)), seed_rows[:SURE_SEEDS], most)
    their_promise = np.empty(len(chosen.rows), np.float32)
    for candidate, row in enumerate(chosen.rows):
        their_promise[candidate] = promise[row]
    totals = _total((pool, chosen), notes)
    return chosen.tags, their_promise, totals, _count_each((), posts), describe_post(pool)


@step
def _choose(tags: Ints, promise: Floats, allowed: Mask, sure: RowNumbers, most: int) -> Chosen:
    scores, candidate_of, count = np.empty(len(promise)), np.empty(len(promise), np.int64), 0
    for row in range(len(promise)):
        scores[row], candidate_of[row] = promise[row] if allowed[row] else -1.0, ABSENT
        count += allowed[row]
    for row in sure:
        scores[row] = np.inf if allowed[row] else -1.0
    rows = top_rows(scores, min(count, most))
    if len(sure):
        rows = picked(rows, top_rows(picked(promise, rows), len(rows)))
    for candidate, row in enumerate(rows):
        candidate_of[row] = candidate
    return Chosen(picked(tags, rows), rows, candidate_of)
