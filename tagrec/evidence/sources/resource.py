"""Evidence from the posts on the resource, and from how the user has taken up such offers before.

Its window is that of its page, and so has the posts on the page's other addresses too.
"""

import math

import numpy as np

from tagrec.domain.pages import page_id
from tagrec.evidence.context import Context
from tagrec.evidence.curves import curve, log1p
from tagrec.evidence.pool import Chosen, Pool, Posts, Records, company, record
from tagrec.evidence.source import Known, Source, WindowKind
from tagrec.kernels import step
from tagrec.kernels.index import index_of, row_of
from tagrec.state.windows import COUNT, places_of, snapshot_at

FEATURES = {
    "resource": {
        "offered": 0.0, "resource_count": 0.6, "resource_share": 1.8, "resource_linear": 0.0, "familiar": 0.4,
        "used_and_offered": 0.3, "used_by_share": -0.8, "medium_by_share": -1.0, "accepted": 0.0,
        "refused": -1.0, "needs_offer": -0.7,
    },
}  # fmt: skip
TOTALS = record(
    "count",  # the resource's posts with the tag
    "familiar",  # their share, counting more those that have the user's tags
    "offers",  # the user's recent posts on resources that already had the tag
    "accepts",  # those of them that took it
)
OFFERS_REMEMBERED = 100


@step
def propose(pool: Pool) -> int:
    counts, own, promise = pool.posts.resource.counts, pool.posts.user.counts, pool.promise
    per_post = 1 / max(len(pool.posts.resource.starts), 1)
    for row in range(len(promise) if len(pool.posts.resource.starts) else 0):
        promise[row] += (counts[row] * per_post + 0.01 * (counts[row] > 0)) * (2 if own[row] else 1)
    return 0


@step
def total(pool: Pool, chosen: Chosen, notes: int) -> Records:
    totals, posts = np.zeros(len(chosen.rows), TOTALS), pool.posts.resource
    if len(posts.starts):
        familiar = company(posts, np.minimum(pool.posts.user.counts, 1.0), 0.7)
        for candidate, row in enumerate(chosen.rows):
            totals[candidate].count, totals[candidate].familiar = posts.counts[row], familiar[row]
        _note_offers(totals, pool.posts.user, chosen)
    return totals


@step
def _note_offers(totals: Records, posts: Posts, chosen: Chosen) -> None:
    window, starts, bounds, rows, candidate_of = (
        posts.window,
        posts.starts,
        posts.bounds,
        posts.rows,
        chosen.of_row,
    )
    slots, known = index_of(chosen.tags)
    offers, accepts = np.zeros(len(totals) + 1), np.zeros(len(totals) + 1)
    offered_on, weight = np.zeros(len(totals) + 1, np.int64), 1.0
    for post in range(min(len(starts), OFFERS_REMEMBERED)):
        for at in snapshot_at(window, starts[post]):
            candidate = row_of(slots, known, window[np.uint64(at)])
            offers[candidate] += weight
            offered_on[candidate] = post + 1
        for use in range(bounds[post], bounds[post + 1]):
            candidate = candidate_of[rows[np.uint64(use)]]
            accepts[candidate] += weight * (offered_on[candidate] == post + 1)
        weight *= 0.97
    for candidate in range(len(totals)):
        totals[candidate].offers, totals[candidate].accepts = offers[candidate], accepts[candidate]


@step
def describe(features: Records, known: Known) -> None:
    totals, own, posts = known.totals.resource, known.totals.own, known.posts.resource
    for tag in range(len(features) if posts else 0):
        feature, total = features[tag], totals[tag]
        if total.count:
            feature.offered, feature.resource_count = 1, log1p(total.count) / 2
            feature.resource_linear = total.count / (posts + 1)
            feature.resource_share = curve(feature.resource_linear, 0.03)
            feature.familiar = math.sqrt(total.familiar)
            feature.used_and_offered = feature.used
            feature.used_by_share = feature.used * feature.resource_share
            feature.medium_by_share = feature.medium * feature.resource_share
            feature.accepted = total.accepts / (total.offers + 0.7)
            feature.refused = log1p(max(total.offers - total.accepts, 0)) / 2
        elif feature.used:
            feature.needs_offer = total.accepts / (0.1 + own[tag].slow / 0.03)


def counted_reasons(context: Context, tag: int) -> dict[str, str]:
    if not (places := places_of(context.resource_window, tag)):
        return {}
    posts = context.resource_window[COUNT]
    share = f"{len(places)} of this resource's {posts} posts" if posts > 1 else "this resource's one post"
    return {"resource": f"on {share}"}


WINDOW = WindowKind("resource", lambda subject: (page_id(subject.address),), keeps_snapshots=True)
SOURCE = Source("resource", FEATURES, describe, WINDOW, propose, total, counted_reasons)
