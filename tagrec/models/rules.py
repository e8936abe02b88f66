"""From scores to a ranking."""

import numpy as np

from tagrec.domain.events import Query
from tagrec.domain.identity import tag_id
from tagrec.evidence.context import Context
from tagrec.evidence.pool import Records, picked
from tagrec.evidence.source import Evidence
from tagrec.evidence.sources import SOURCES, variants
from tagrec.kernels import ABSENT, Floats, Ints, kernel, step
from tagrec.kernels.top import top_rows
from tagrec.models.base import Ranking

VARIANTS = SOURCES.index(variants.SOURCE)


def best_allowed(context: Context, tags: Ints, scores: Floats, k: int) -> Ranking:
    """The k best of the tags that may be suggested. Of equal scores the earlier tag wins."""
    allowed = context.allows(tags)
    tags, scores = tags[allowed], scores[allowed]
    rows = top_rows(scores, k)
    return Ranking(tags[rows], scores[rows])


def best_candidates(
    context: Context, evidence: Evidence, scores: Floats, k: int, *, prefer_own_variants: bool
) -> Ranking:
    """Only tags that may be suggested become candidates, so that no barred one takes another's place.

    With `prefer_own_variants`, a family shows one tag, the user's own if they have one, and none if one is
    given. Tags that go together on posts are exempt, and so is one that the prefix spells in full.
    """
    relatives = evidence.totals[VARIANTS] if prefer_own_variants else evidence.totals[VARIANTS][:0]
    typed = tag_id(context.asked.prefix if isinstance(context.asked, Query) else "")
    tags, scores, withheld = _best(evidence.tags, evidence.features, relatives, typed, scores, k)
    return Ranking(tags, scores, withheld=withheld)


@kernel
def _best(
    tags: Ints, features: Records, relatives: Records, typed: int, scores: Floats, k: int
) -> tuple[Ints, Floats, Ints]:
    _prefer_own_variants(features, relatives, scores)
    repeats = np.zeros(len(tags), np.bool_)  # whether each would repeat a given or a ranked tag
    for pair in relatives:
        repeats[pair.candidate] |= pair.other >= len(tags) and not pair.go_together
    rows = top_rows(scores, min(k, len(scores)) + len(relatives))  # each pair withholds at most one
    withheld, ranked, passed = np.empty(len(rows), np.int64), 0, 0
    for row in rows:
        if ranked == k:
            break
        if repeats[row] and tags[row] != typed:
            withheld[passed], passed = tags[row], passed + 1
            continue
        rows[ranked], ranked = row, ranked + 1
        for pair in relatives:
            if row in (pair.candidate, pair.other) and pair.other < len(tags) and not pair.go_together:
                repeats[pair.candidate] = repeats[pair.other] = True
    return picked(tags, rows[:ranked]), picked(scores, rows[:ranked]), withheld[:passed]


@step
def _prefer_own_variants(features: Records, relatives: Records, scores: Floats) -> None:
    """The user's own tag takes the place of anyone's near-duplicate of it that would rank higher."""
    for pair in relatives:
        own, foreign = variants.own_and_foreign(features[: len(scores)], pair)
        if own != ABSENT and scores[own] < scores[foreign]:
            scores[own], scores[foreign] = scores[foreign], scores[own]
