"""The post's own words: whether they spell the tag, whole or in part, and what that has been worth."""

from math import log, log1p

from tagrec.domain.matching import loose
from tagrec.domain.text import HOST, PATH, TEXT, TITLE, tag_starts, tag_words
from tests.evidence.references import everyone
from tests.evidence.references.scene import family_of, last_level_family, loose_family
from tests.evidence.references.shares import count, curve


def as_phrase(scene, tag):
    """Where the tag, or else its last level, stands whole, whatever its accents, separators and number."""
    is_whole = any(family == loose_family(tag) for family, _ in scene.phrases)
    wanted = loose_family(tag) if is_whole else last_level_family(tag)
    found = {at: place for at, (family, place) in enumerate(scene.phrases) if family == wanted}
    places = list(found.values())
    return {
        "in_title": TITLE in places,
        "last_level": bool(found) and not is_whole,
        "in_compound": not found and wanted in scene.parts,
        "in_host": HOST in places,
        "in_path": PATH in places,
        "in_text": log1p(places.count(TEXT)),
        # The title's phrases come first. Positions count phrases, of which a word starts up to three.
        "early": 1 / (1 + min(found) / 6) if TITLE in places else 0,
    }


def as_stems(scene, tag):
    """How many of the tag's stems appear, and how often it was taken when the rarest of them did."""
    stems = tag_words(loose(tag))
    by_stem = {word.loose_stem: word for word in scene.words}
    found = [by_stem[stem] for stem in stems if stem in by_stem]
    cover = len(found) / max(len(stems), 1)
    title_cover = sum(word.place != TEXT for word in found) / max(len(stems), 1)  # the path counts too
    mentioned, whole = cover == 1, title_cover == 1
    rarest = min((word.posts for word in found), key=len, default=[])
    taken = (count(rarest, tag) + 0.2) / (len(rarest) + 1)
    same_starts = sum(start in scene.starts for start in tag_starts(loose(tag)))
    uses, literal_uses = scene.uses[tag], scene.literal_uses[tag]
    literal = (literal_uses + 0.3) / (uses + 1)
    return {
        "cover": cover,
        "title_cover": title_cover,
        "whole": whole,
        "phrase": whole and len(stems) > 1 and uses > 0,
        "novel_phrase": whole and len(stems) > 1 and not uses,
        "whole_popular": whole * everyone.overall(scene, tag),
        "taken": cover * curve(taken, 0.03),
        "taken_linear": taken if mentioned else 0,
        "rare_word": cover / (len(rarest) + 1),
        # Each of a tag's first two words has up to two starts.
        "same_start": (1 - cover) * same_starts / (2 * min(len(stems), 2) if stems else 1),
        "novel_length": 0 if uses else min(len(tag) / 12, 1),
        "whole_literal": literal if mentioned else 0,
        "needs_mention": 0 if mentioned else -log(1 - min(literal, 0.99)) / 2,
        "unmentioned": 0 if mentioned else log1p(uses - literal_uses) / 5,
    }


def promise(scene, tag):
    """A mention adds only to a tag that some window has."""
    is_phrase = any(family == family_of(tag) for family, _ in scene.phrases)
    mention = 0.2 * is_phrase + 0.1 * (family_of(tag) in scene.parts)
    in_a_window = mention and any(count(posts, tag) for posts in scene.windows)
    return mention * in_a_window + 0.03 * (tag in scene.spelled)


def features(scene, candidates):
    for tag in candidates:
        found = as_phrase(scene, tag) | as_stems(scene, tag)
        # Without words, that a tag is not mentioned says nothing.
        yield found if scene.words else dict.fromkeys(found, 0)
