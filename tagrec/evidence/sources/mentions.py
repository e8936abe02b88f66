"""Evidence from the post's own words: where they spell a tag, and how often that tag was then taken."""

from tagrec.domain.identity import FAMILY_SHIFT
from tagrec.domain.text import HOST, PATH, TEXT, TITLE, Words
from tagrec.evidence.context import Context
from tagrec.evidence.curves import curve, log1p
from tagrec.evidence.pool import Pool, Records
from tagrec.evidence.source import Finding, Known, Source
from tagrec.evidence.sources.words import ALL_POSTS
from tagrec.evidence.tag_columns import LAST_LEVEL, LETTERS, LITERAL, STARTS, USES, WHOLE, WORD_COUNT, WORDS
from tagrec.kernels import ABSENT, Floats, Ints, step
from tagrec.kernels.index import index_of, row_of

FEATURES = {
    "mention": {
        "in_title": 0.8, "in_host": -0.3, "in_path": 0.1, "in_text": 0.7, "early": 0.1, "title_cover": 0.2,
        "whole": 0.6, "cover": 0.2, "taken": 1.4, "taken_linear": 0.0, "phrase": 0.0, "rare_word": 0.4,
        "whole_popular": -0.3, "whole_literal": -0.3, "same_start": 2.0, "in_compound": 1.5,
        "last_level": 1.5,
    },
    "popular": {"unmentioned": 0.2, "needs_mention": -0.7},
    "base": {"novel_length": -0.2, "novel_phrase": 0.2},
}  # fmt: skip
SEED_PROMISE, MENTION_PROMISE, PART_PROMISE = 0.03, 0.2, 0.1


@step
def propose(pool: Pool) -> int:
    """Promotes the mentioned among the tags that earlier sources proposed, and proposes the seeds."""
    promise = pool.promise
    _promote(pool.tags, promise, pool.words.phrases, MENTION_PROMISE)
    _promote(pool.tags, promise, pool.words.parts, PART_PROMISE)
    for row in pool.seeds:
        promise[row] += SEED_PROMISE
    return 0


@step
def _promote(tags: Ints, promise: Floats, families: Ints, amount: float) -> None:
    slots, known = index_of(families)
    for row in range(len(tags) if len(families) else 0):
        if row_of(slots, known, tags[row] >> FAMILY_SHIFT) != ABSENT and promise[row]:
            promise[row] += amount


@step
def describe(features: Records, known: Known) -> None:
    if len(known.words.ids):
        _phrases(features, known.stems, known.words)
        _stems(features, known)


@step
def _phrases(features: Records, stems: Ints, words: Words) -> None:
    """Where the tag or its last level stands whole, whatever its accents, separators and number."""
    phrases, places = words.phrases, words.phrase_places
    (slots, known), (part_slots, parts) = index_of(phrases), index_of(words.parts)
    for tag in range(len(features)):
        feature, family, in_text = features[tag], stems[tag, WHOLE], 0
        if row_of(slots, known, family) == ABSENT:
            family = stems[tag, LAST_LEVEL]
            feature.last_level = row_of(slots, known, family) != ABSENT
            feature.in_compound = not feature.last_level and row_of(part_slots, parts, family) != ABSENT
        for phrase in range(row_of(slots, known, family) + 1):
            if phrases[phrase] == family:
                if places[phrase] == TITLE and not feature.in_title:
                    feature.in_title, feature.early = 1, 1 / (1 + phrase / 6)
                feature.in_host = feature.in_host or places[phrase] == HOST
                feature.in_path = feature.in_path or places[phrase] == PATH
                in_text += places[phrase] == TEXT
        if in_text:
            feature.in_text = log1p(in_text)


@step
def _stems(features: Records, known: Known) -> None:
    """How many of the tag's stems appear, and how often it was taken when the rarest of them did."""
    by_word, counts, stems, places = known.totals.words, known.counts, known.stems, known.words.places
    (slots, words), (start_slots, starts) = index_of(known.words.loose_ids), index_of(known.words.starts)
    posts = by_word[ALL_POSTS]
    for tag in range(len(features)):
        feature, count, rarest = features[tag], stems[tag, WORD_COUNT], ABSENT
        for column in range(WORDS, WORDS + count):
            word = row_of(slots, words, stems[tag, column])
            if word != ABSENT:
                feature.cover += 1 / count
                feature.title_cover += (places[word] != TEXT) / count
                rarest = word if rarest == ABSENT or posts[word] < posts[rarest] else rarest
        same_starts = 0
        for column in range(STARTS, stems.shape[1]):
            same_starts += row_of(start_slots, starts, stems[tag, column]) != ABSENT
        if same_starts:
            feature.same_start = same_starts * (1 - feature.cover) / (2 * min(count, 2) or 1)
        feature.novel_length = feature.novel * min(stems[tag, LETTERS], 12) / 12
        literal = (counts[tag, LITERAL] + 0.3) / (counts[tag, USES] + 1)
        if rarest != ABSENT:
            taken = (by_word[tag, rarest] + 0.2) / (posts[rarest] + 1)
            feature.taken = feature.cover * curve(taken, 0.03)
            feature.rare_word = feature.cover / (1 + posts[rarest])
            feature.taken_linear, feature.whole = taken * (feature.cover > 0.99), feature.title_cover > 0.99
            feature.novel_phrase = feature.whole * (count > 1) * feature.novel
            feature.phrase = feature.whole * (count > 1) * (1 - feature.novel)
            feature.whole_popular = feature.whole * feature.overall
        if feature.cover > 0.99:
            feature.whole_literal = literal
        else:
            feature.needs_mention = -log1p(-min(literal, 0.99)) / 2
            feature.unmentioned = log1p(max(counts[tag, USES] - counts[tag, LITERAL], 0)) / 5


def reasons(context: Context, finding: Finding) -> dict[str, str]:
    feature = finding.feature
    places = {
        "in the title": feature["in_title"],
        "in the address": feature["in_host"] or feature["in_path"],
        "in the text": feature["in_text"],
        "its words are in the post": feature["cover"] > 0.99,
        "part of a word in the title": feature["in_compound"],
        "part of it is in the post": feature["cover"],
    }
    return next(({"mention": place} for place, found in places.items() if found), {})


SOURCE = Source("mentions", FEATURES, describe, propose=propose, reasons=reasons)
