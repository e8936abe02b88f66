"""Evidence from the user's own posts. Each post votes for its tags, once in each way of weighing posts."""

import math

import numpy as np

from tagrec.kernels import ABSENT, Floats, Ints, index_of, slot_of, step
from tagrec.models.evidence.pool import Posts, Records, record, shares
from tagrec.windows import SECOND, TIME, snapshot_at, tags_at, words_at

VOTES = record(
    "count",
    "fast",  # by position, forgetting at three speeds
    "medium",
    "slow",
    "timely",  # by a power of the age
    "session",  # the last hour or so
    "like_words",  # by likeness to this post, in words or in the resources' earlier tags
    "by_words",
    "like_snapshot",
    "by_snapshot",
    "like_lately",
)
USAGE = record(
    "posts_ago",  # 1 for the user's latest post, 0 for never
    "seconds_ago",
    "first_ago",
    "repeats",  # uses that directly followed a use
    "offers",  # recent posts on resources that already had the tag
    "accepts",  # those of them that took it
)
HOUR = 3600.0
FLOOR = 1e-9  # keeps decays out of the subnormal range, where arithmetic is slow
OFFERS_REMEMBERED = 100


@step
def vote_by_recency(votes: Records, posts: Posts, time: int) -> None:
    window, starts = posts.window, posts.starts
    fast, medium, slow, timely, session = 0.5, 0.15, 0.03, FLOOR, 0.2
    for post in range(len(votes)):
        vote, age = votes[post], max(time - window[starts[post] + TIME], 0) / SECOND
        vote.count, vote.fast, vote.medium, vote.slow = 1, fast, medium, slow
        vote.timely, vote.session = 1 / math.sqrt(age + 1), 1 / (1 + (age / HOUR) ** 2)
        timely += vote.timely
        session += vote.session
        fast, medium, slow = max(fast * 0.5, FLOOR), max(medium * 0.85, FLOOR), max(slow * 0.97, FLOOR)
    for post in range(len(votes)):
        votes[post].timely /= timely
        votes[post].session /= session


@step
def vote_by_likeness(
    votes: Records, posts: Posts, words: Ints, word_weights: Floats, snapshot: Ints, snapshot_shares: Floats
) -> None:
    in_words, by_words = _likeness(posts, np.bool_(True), words, word_weights)
    in_snapshot, by_snapshot = _likeness(posts, np.bool_(False), snapshot, snapshot_shares)
    lately = np.empty(len(votes))
    for post in range(len(votes)):
        lately[post] = (in_words[post] + in_snapshot[post] + 0.05) * math.sqrt(votes[post].medium)
    like_words, like_snapshot, like_lately = (
        shares(in_words, 0.2),
        shares(in_snapshot, 0.2),
        shares(lately, 0.03),
    )
    for post in range(len(votes)):
        vote = votes[post]
        vote.like_words, vote.by_words = like_words[post], by_words[post]
        vote.like_snapshot, vote.by_snapshot = like_snapshot[post], by_snapshot[post]
        vote.like_lately = like_lately[post]


@step
def _likeness(posts: Posts, in_words: np.bool_, ids: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """How like `ids` each post's words or snapshot are, in two ways.

    The first is a cosine in which rare ids count more. Summed over the posts with a tag, the second is the
    mean over `ids` of P(tag given id). A snapshot's commonest tags, which come first, count most.
    """
    window, starts, slots = posts.window, posts.starts, index_of(ids)
    cosine, conditional = np.zeros(len(starts)), np.zeros(len(starts))
    if not len(ids):
        return cosine, conditional

    matches, strengths = np.empty(len(window), np.int32), np.empty(len(window), np.float32)
    bounds, lengths, found = np.zeros(len(starts) + 1, np.int64), np.empty(len(starts)), 0
    for post in range(len(starts)):
        span = words_at(window, starts[post]) if in_words else snapshot_at(window, starts[post])
        for at in span:
            match = slots[slot_of(slots, ids, window[at])]
            matches[found], strengths[found] = match, 1.0 if in_words else 2.0 / (2 + at - span.start)
            found += match != ABSENT
        bounds[post + 1] = found
        lengths[post] = len(span) + 2.0 if in_words else 2.6 * len(span) / (len(span) + 1.6) + 0.1

    having, rarity, length, total = np.zeros(len(ids)), np.empty(len(ids)), FLOOR, FLOOR
    for at in range(found):
        having[matches[at]] += strengths[at]
    for match in range(len(ids)):
        rarity[match] = weights[match] * math.log(1 + len(starts) / (having[match] + 1))
        length += rarity[match] ** 2
        total += rarity[match]
    for post in range(len(starts)):
        for at in range(bounds[post], bounds[post + 1]):
            shared = rarity[matches[at]] * strengths[at]
            cosine[post] += shared
            conditional[post] += shared / (having[matches[at]] + 0.5)
        cosine[post] /= math.sqrt(length * lengths[post])
        conditional[post] /= total
    return cosine, conditional


@step
def note_uses(usage: Records, posts: Posts, candidate_of: Ints, time: int) -> None:
    window, starts, bounds, rows = posts
    for post in range(len(starts)):
        for use in range(bounds[post], bounds[post + 1]):
            if candidate_of[rows[use]] != ABSENT:
                tag = usage[candidate_of[rows[use]]]
                tag.repeats += post > 0 and tag.first_ago == post
                tag.first_ago = post + 1
                if not tag.posts_ago:
                    tag.posts_ago = post + 1
                    tag.seconds_ago = max(time - window[starts[post] + TIME], 0) / SECOND


@step
def note_offers(usage: Records, posts: Posts, candidates: Ints) -> None:
    window, slots, weight = posts.window, index_of(candidates), 1.0
    for entry in posts.starts[:OFFERS_REMEMBERED]:
        for at in snapshot_at(window, entry):
            candidate = slots[slot_of(slots, candidates, window[at])]
            if candidate != ABSENT:
                usage[candidate].offers += weight
                for own in tags_at(window, entry):
                    usage[candidate].accepts += weight * (window[own] == window[at])
        weight *= 0.97
