"""Evidence from near-duplicates: tags of one family, which differ only in separators or a plural."""

import numpy as np

from tagrec.domain.identity import FAMILY_SHIFT
from tagrec.evidence.pool import Chosen, Pool, Records, picked
from tagrec.evidence.source import Known, Source
from tagrec.kernels import ABSENT, Ints, Mask, step
from tagrec.kernels.index import enrol, index_of, new_index, row_of
from tagrec.state.windows import ORDER

FEATURES = {
    "base": {"has_own_variant": -0.8},
    "resource": {"variant_offered": 1.5},
    "given": {"variant_given": -1.0},
}
# Two tags of one family. Each is a place among the candidates, which the given tags follow.
RELATIVES = np.dtype([("candidate", np.int64), ("other", np.int64), ("go_together", np.bool_)], align=True)
# They go together if this many of the posts in sight have both, and this share of those with the rarer one.
LEAST_POSTS, LEAST_SHARE = 3, 1 / 3


@step
def propose(pool: Pool) -> int:
    """A tag of the user's is at least as promising as anyone's near-duplicate of it."""
    tags, promise, own = pool.tags, pool.promise, pool.posts.user.counts
    own_rows, families, found = np.empty(len(tags), np.int64), np.empty(len(tags), np.int64), 0
    for row in range(len(tags)):
        own_rows[found], families[found] = row, tags[row] >> FAMILY_SHIFT
        found += own[row] > 0
    slots, known = index_of(families[:found])
    for row in range(len(tags)):
        variant = row_of(slots, known, tags[row] >> FAMILY_SHIFT)
        if variant != ABSENT and not own[row]:
            promise[own_rows[variant]] = max(promise[own_rows[variant]], promise[row])
    return 0


@step
def total(pool: Pool, chosen: Chosen, notes: int) -> Records:
    """Each pair of a candidate and a later candidate, or a given tag, of its family."""
    rows = np.empty(len(chosen.rows) + len(pool.given), np.int64)
    for place, row in enumerate(chosen.rows):
        rows[place] = row
    for place, typed in enumerate(pool.given):
        rows[len(chosen.rows) + place] = typed
    pairs = _relatives(picked(pool.tags, rows), len(chosen.rows))
    if len(pairs):
        posts_with = _posts_with(pool, rows, pairs)
        for pair in pairs:
            pair.go_together = _go_together(posts_with[pair.candidate], posts_with[pair.other])
    return pairs


@step
def _relatives(tags: Ints, candidates: int) -> Records:
    counts, found = np.empty(candidates, np.int64), 0
    for tag in range(candidates):  # counting is quicker than searching, and nearly always finds none
        count = 0
        for later in tags[tag + 1 :]:
            count += (tags[tag] ^ later) >> FAMILY_SHIFT == 0
        counts[tag] = count
        found += count
    pairs, found = np.zeros(found, RELATIVES), 0
    for tag in range(candidates):
        for other in range(tag + 1, len(tags) if counts[tag] else 0):
            if (tags[tag] ^ tags[other]) >> FAMILY_SHIFT == 0:
                pairs[found].candidate, pairs[found].other = tag, other
                found += 1
    return pairs


@step
def _posts_with(pool: Pool, rows: Ints, pairs: Records) -> Mask:
    """Whether a post has a tag of the pairs, by place and post. A post in several windows is there once."""
    place_of, room = np.full(len(pool.tags), ABSENT), 0
    for pair in pairs:
        place_of[rows[pair.candidate]], place_of[rows[pair.other]] = pair.candidate, pair.other
    for posts in pool.posts:
        room += len(posts.rows)
    places, orders, found = np.empty(room, np.int64), np.empty(room, np.int64), 0
    for posts in pool.posts:
        window, starts, post_of = posts.window, posts.starts, posts.post_of
        for use, row in enumerate(posts.rows):
            if place_of[row] != ABSENT:
                places[found], orders[found] = place_of[row], window[starts[post_of[use]] + ORDER]
                found += 1
    distinct = new_index(found)
    columns = enrol(distinct, orders[:found])
    posts_with = np.zeros((len(rows), distinct.size[0]), np.bool_)
    for use in range(found):
        posts_with[places[use], columns[use]] = True
    return posts_with


@step
def _go_together(one: Mask, other: Mask) -> bool:
    with_one = with_other = with_both = 0
    for post in range(len(one)):
        with_one += one[post]
        with_other += other[post]
        with_both += one[post] & other[post]
    return with_both >= max(LEAST_POSTS, LEAST_SHARE * min(with_one, with_other))


@step
def own_and_foreign(features: Records, pair: Records) -> tuple[int, int]:
    """The user's own of two candidates, then the other. Both are ABSENT unless just one is theirs."""
    if pair.other >= len(features) or features[pair.candidate].used == features[pair.other].used:
        return ABSENT, ABSENT
    return (pair.candidate, pair.other) if features[pair.candidate].used else (pair.other, pair.candidate)


@step
def describe(features: Records, known: Known) -> None:
    for pair in known.totals.variants:
        own, foreign = own_and_foreign(features, pair)
        if own != ABSENT:
            features[foreign].has_own_variant = 1
            offered = max(features[own].variant_offered, features[foreign].resource_share)
            features[own].variant_offered = offered
        if pair.other >= len(features):
            features[pair.candidate].variant_given = 1


SOURCE = Source("variants", FEATURES, describe, propose=propose, total=total)
