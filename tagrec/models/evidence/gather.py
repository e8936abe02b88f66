"""Picks the candidates from the pool and totals the evidence for each."""

from typing import NamedTuple

import numpy as np

from tagrec.identity import FAMILY_SHIFT
from tagrec.kernels import ABSENT, Floats, Ints, Mask, index_of, kernel, slot_of, step, top_rows
from tagrec.models.evidence import own, shared
from tagrec.models.evidence.own import USAGE, VOTES
from tagrec.models.evidence.pool import (
    Numbers,
    Posts,
    Records,
    add_to_tags,
    count_uses,
    enrol,
    enrol_posts,
    new_pool,
    record,
    spread,
    table,
)
from tagrec.models.evidence.situation import describe_situation
from tagrec.models.restriction import Restriction, permitted
from tagrec.windows import Window, entries

CANDIDATES = 64
TOTALS = record(
    "promise",  # the rough score that made it a candidate
    "resource",  # the resource's posts with it
    "familiar",  # their share, counting more those that have the user's tags
    "everyone",
    "with_own",  # its share beside the given tags, in each kind of window
    "with_resource",
    "with_words",
    "with_everyone",
)
SEED_PROMISE, MENTION_PROMISE = 0.03, 0.2


class Sight(NamedTuple):
    """A context as plain arrays."""

    time: int
    user_window: Window
    resource_window: Window
    everyone_window: Window
    word_windows: Window  # laid end to end
    words: Ints
    word_weights: Floats
    phrases: Ints
    snapshot: Ints
    seeds: Ints
    given: Ints


class Totals(NamedTuple):
    tags: Ints  # the candidates; the next four have a row for each
    votes: Records
    usage: Records
    shared: Records
    word_uses: Numbers  # with a column for each word: the posts of its window that have the tag
    word_posts: Floats
    situation: Records
    given_posts: int  # uses of the given tags in all the windows


@kernel
def gather(sight: Sight, restriction: Restriction) -> Totals:
    own_starts, resource_starts = entries(sight.user_window), entries(sight.resource_window)
    everyone_starts = entries(sight.everyone_window)
    word_starts, of_word = shared.split_windows(sight.word_windows, len(sight.words))
    capacity = len(sight.seeds) + len(sight.given) + count_uses(sight.word_windows, word_starts)
    capacity += count_uses(sight.user_window, own_starts) + count_uses(sight.resource_window, resource_starts)
    pool = new_pool(capacity + count_uses(sight.everyone_window, everyone_starts))
    mine = enrol_posts(pool, sight.user_window, own_starts)
    own_tags = pool.size[0]  # the user's tags are the pool's first rows
    resource = enrol_posts(pool, sight.resource_window, resource_starts)
    words = enrol_posts(pool, sight.word_windows, word_starts)
    everyone = enrol_posts(pool, sight.everyone_window, everyone_starts)
    seed_rows, given_rows = enrol(pool, sight.seeds), enrol(pool, sight.given)
    size = pool.size[0]
    tags = pool.tags[:size]

    on_resource, by_everyone = shared.count_tags(resource, size), shared.count_tags(everyone, size)
    votes = np.zeros(len(own_starts), VOTES)
    own.vote_by_recency(votes, mine, sight.time)
    snapshot_shares = _pick(on_resource, enrol(pool, sight.snapshot))
    own.vote_by_likeness(votes, mine, sight.words, sight.word_weights, sight.snapshot, snapshot_shares)

    promise = shared.by_words(words, of_word, sight.word_weights, size)
    add_to_tags(promise, mine, _own_promise(votes))
    for row in range(size):
        offered = on_resource[row] / max(len(resource_starts), 1) + 0.01 * (on_resource[row] > 0)
        promise[row] += offered * (2 if row < own_tags else 1) + 0.2 * by_everyone[row] / (
            len(everyone_starts) + 1
        )
    company, given_posts = np.zeros((4, size if len(given_rows) else 0)), 0
    if len(given_rows):
        given = _marked(given_rows, size)
        for kind, posts in enumerate((mine, resource, words, everyone)):
            for row in posts.rows:
                given_posts += given[row] > 0
            for row, share in enumerate(shared.company(posts, given, 0.5)):
                company[kind, row] = share
                promise[row] += share
    _promote_mentions(promise, tags, sight.phrases)
    for row in seed_rows:
        promise[row] += SEED_PROMISE
    _promote_own_variants(promise, tags, own_tags)
    rows, candidate_of = _choose(promise, permitted(tags, restriction))

    totals = Totals(
        np.empty(len(rows), np.int64),
        np.zeros(len(rows), VOTES),
        np.zeros(len(rows), USAGE),
        np.zeros(len(rows), TOTALS),
        np.zeros((len(rows), len(sight.words)), np.float32),
        np.zeros(len(sight.words)),
        describe_situation(mine, own_tags, len(resource_starts), sight.time),
        given_posts,
    )
    familiar = shared.company(resource, _marked(mine.rows, size), 0.7)
    for candidate, row in enumerate(rows):
        totals.tags[candidate], total = tags[row], totals.shared[candidate]
        total.promise, total.everyone = promise[row], by_everyone[row]
        total.resource, total.familiar = on_resource[row], familiar[row]
        if len(given_rows):
            total.with_own, total.with_resource, total.with_words, total.with_everyone = company[:, row]
    spread(table(votes), mine, candidate_of, table(totals.votes))
    own.note_uses(totals.usage, mine, candidate_of, sight.time)
    if len(resource_starts):
        own.note_offers(totals.usage, mine, totals.tags)
    _count_by_word(totals.word_uses, totals.word_posts, words, of_word, candidate_of)
    return totals


@step
def _pick(values: Floats, rows: Ints) -> Floats:
    picked = np.empty(len(rows))
    for index, row in enumerate(rows):
        picked[index] = values[row]
    return picked


@step
def _marked(rows: Ints, size: int) -> Floats:
    marks = np.zeros(size)
    for row in rows:
        marks[row] = 1
    return marks


@step
def _own_promise(votes: Records) -> Floats:
    amounts = np.empty(len(votes))
    for post in range(len(votes)):
        vote = votes[post]
        amounts[post] = 0.5 * (1 / len(votes) + vote.timely + vote.like_words + vote.by_snapshot)
        amounts[post] += vote.medium + vote.like_snapshot
    return amounts


@step
def _promote_mentions(promise: Floats, tags: Ints, phrases: Ints) -> None:
    slots = index_of(phrases)
    for row in range(len(tags) if len(phrases) else 0):
        if promise[row] and slots[slot_of(slots, phrases, tags[row] >> FAMILY_SHIFT)] != ABSENT:
            promise[row] += MENTION_PROMISE


@step
def _promote_own_variants(promise: Floats, tags: Ints, own_tags: int) -> None:
    """A tag of the user's is at least as promising as anyone's near-duplicate of it."""
    families = np.empty(own_tags, np.int64)
    for row in range(own_tags):
        families[row] = tags[row] >> FAMILY_SHIFT
    slots = index_of(families)
    for row in range(own_tags, len(tags)):
        variant = slots[slot_of(slots, families, tags[row] >> FAMILY_SHIFT)]
        if variant != ABSENT:
            promise[variant] = max(promise[variant], promise[row])


@step
def _choose(promise: Floats, allowed: Mask) -> tuple[Ints, Ints]:
    """The candidates' rows in the pool, and each row's candidate or ABSENT."""
    scores, candidate_of, count = np.empty(len(promise)), np.empty(len(promise), np.int64), 0
    for row in range(len(promise)):
        scores[row], candidate_of[row] = promise[row] if allowed[row] else -1.0, ABSENT
        count += allowed[row]
    rows = top_rows(scores, min(count, CANDIDATES))
    for candidate, row in enumerate(rows):
        candidate_of[row] = candidate
    return rows, candidate_of


@step
def _count_by_word(uses: Numbers, posts: Floats, words: Posts, of_word: Ints, candidate_of: Ints) -> None:
    bounds, rows = words.bounds, words.rows
    for word in range(len(posts)):
        posts[word] = of_word[word + 1] - of_word[word]
        for use in range(bounds[of_word[word]], bounds[of_word[word + 1]]):
            if candidate_of[rows[use]] != ABSENT:
                uses[candidate_of[rows[use]], word] += 1
