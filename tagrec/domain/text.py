"""The words of a post's title, address and text, and the tags that they could spell."""

import threading
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
import regex
import Stemmer
from msgspec import Struct

from tagrec.domain.addresses import host_and_path, title_and_address
from tagrec.domain.identity import WEB_URL, digest, family, fold
from tagrec.domain.keywords import Keywords, keywords_of
from tagrec.domain.matching import COMPOUND_LETTERS, UNSPACED, compound_parts, loose, split
from tagrec.domain.stop_words import STOP_WORDS
from tagrec.kernels import NO_IDS, Floats, Ints, ids

TITLE, HOST, PATH, TEXT = range(4)  # where a word stands
PLACE_WEIGHTS = np.array([1.0, 1.0, 0.6, 0.4])
MOST_WORDS = {TITLE: 24, HOST: 1, PATH: 12, TEXT: 48}
MOST_TOKENS = {TITLE: 64, HOST: 8, PATH: 24, TEXT: 400}
PHRASE_WORDS, PHRASE_CHARACTERS = 3, 8
START_LETTERS = 4, 5  # `german` and `germany` have different stems, and the same starts
TAG_WORDS = 4

NUMBER = regex.compile(r"\b\d+\b")
IS_UNSPACED = regex.compile(rf"[{UNSPACED}]").match

_stemmer, _stemming = Stemmer.Stemmer("english", 0), threading.Lock()


class Token(Struct, frozen=True, gc=False):
    spelling: str
    stem: int
    family: int
    starts: tuple[int, ...]
    unspaced: bool
    telling: bool  # worth a word window


class Passage(Struct, frozen=True, gc=False):
    """The words of one place, before they join those of the others."""

    words: dict[int, str]
    loosened: dict[int, int]  # what to compare with a tag's words in place of each, where that differs
    phrases: list[int]
    starts: list[int]
    parts: list[int]


class Words(NamedTuple):
    """A wording as kernels read it."""

    ids: Ints
    loose_ids: Ints  # of the same words, to compare with a tag's
    places: Ints
    weights: Floats
    phrases: Ints  # the family of each short run of tokens, as if it were a tag; loose, then as written
    phrase_places: Ints
    starts: Ints  # the first letters of the words of title and address
    parts: Ints  # the families of the starts and ends of the title's long words


class Wording(NamedTuple):
    words: tuple[int, ...]  # hashed stems, each once
    spellings: tuple[str, ...]
    keywords: Keywords
    arrays: Words


NO_WORDING = Wording((), (), Keywords(), Words(NO_IDS, NO_IDS, NO_IDS, np.empty(0), *[NO_IDS] * 4))


@lru_cache(1 << 12)
def wording_of(resource: str, title: str, text: str) -> Wording:
    if not (title or text or WEB_URL.match(resource)):
        return NO_WORDING
    title, address = title_and_address(title, resource)
    host, path = host_and_path(address)
    keywords = keywords_of(title, host, path)
    words: dict[int, str] = {}
    places: list[int] = []
    phrases: list[int] = []
    phrase_places: list[int] = []
    starts: list[int] = []
    parts: list[int] = []
    loosened: dict[int, int] = {}
    for place, prose in (TITLE, title), (HOST, host), (PATH, path and NUMBER.sub(" ", path)), (TEXT, text):
        if not prose:
            continue
        passage = _passage(place, prose, keywords.particles)
        words.update([pair for pair in passage.words.items() if pair[0] not in words][: MOST_WORDS[place]])
        places += [place] * (len(words) - len(places))
        phrases += passage.phrases
        phrase_places += [place] * len(passage.phrases)
        starts += passage.starts
        parts += passage.parts
        loosened |= passage.loosened
    word_ids, word_places = ids(words), ids(places)
    arrays = Words(
        word_ids,
        ids([loosened.get(word, word) for word in words]) if loosened else word_ids,
        word_places,
        PLACE_WEIGHTS[word_places],
        ids(phrases),
        ids(phrase_places),
        ids(starts),
        ids(parts),
    )
    return Wording(tuple(words), tuple(words.values()), keywords, arrays)


@lru_cache(1 << 9)  # hosts recur, and so do paths without their numbers
def _passage(place: int, prose: str, particles: tuple[str, ...]) -> Passage:
    folded, loosened = fold(prose), dict[int, int]()
    tokens = plain = [*map(_token, split(folded)[: MOST_TOKENS[place]])]
    if not folded.isascii():
        plain = [_token(loose(token.spelling)) for token in tokens]
        loosened = {token.stem: its.stem for token, its in zip(tokens, plain, strict=True)}
    phrases = _phrases(plain)
    if plain != tokens:
        phrases += sorted({*_phrases(tokens)}.difference(phrases))
    if particles:  # they keep their word windows, but mention no tag
        mute = {one for particle in particles for one in (particle, loose(particle))}
        families = {*map(family, mute)}
        phrases = [phrase for phrase in phrases if phrase not in families]
        loosened |= {token.stem: ~token.stem for token in tokens if token.spelling in mute}
        plain = [token for token in plain if token.spelling not in mute]
    starts = [start for token in plain if token.telling for start in token.starts] if place != TEXT else []
    long = [one.spelling for one in plain if len(one.spelling) in COMPOUND_LETTERS] if place == TITLE else []
    words = {digest(f"//{prose}"): prose} if place == HOST else _words(tokens)
    return Passage(words, loosened, phrases, starts, [part for word in long for part in compound_parts(word)])


@lru_cache(1 << 17)
def tag_words(tag: str) -> tuple[int, ...]:
    """A tag's words, as a title would have them."""
    return tuple(_words([*map(_token, split(fold(tag)))]))[:TAG_WORDS]


def tag_starts(folded: str) -> tuple[int, ...]:
    """The first letters of a tag's first two words."""
    return tuple([start for spelling in split(folded)[:2] for start in _token(spelling).starts])


def is_mentioned(tag: str, words: Collection[int]) -> bool:
    """A removal subtracts what this once added to a stored count, so its answers must never change."""
    stems = tag_words(tag) if words else ()
    return bool(stems) and all(stem in words for stem in stems)


@lru_cache(1 << 17)
def _token(spelling: str) -> Token:
    with _stemming:  # a stemmer serves one thread at a time
        stem = _stemmer.stemWord(spelling)
    unspaced, telling = not spelling.isascii() and bool(IS_UNSPACED(spelling)), spelling not in STOP_WORDS
    starts = tuple(
        [crc32(spelling[:letters].encode()) for letters in START_LETTERS if len(spelling) >= letters]
    )
    return Token(spelling, digest(stem), family(spelling), starts, unspaced, telling)


def _words(tokens: list[Token]) -> dict[int, str]:
    words = {token.stem: token.spelling for token in tokens if token.telling and not token.unspaced}
    if characters := [token.spelling for token in tokens if token.unspaced]:
        pairs = map("".join, pairwise(characters)) if len(characters) > 1 else characters
        words |= {digest(pair): pair for pair in pairs}
    return words


def _phrases(tokens: list[Token]) -> list[int]:
    families = []
    for start, token in enumerate(tokens):
        families.append(token.family)
        if not token.telling:
            continue
        joined, longest = token.spelling, PHRASE_CHARACTERS if token.unspaced else PHRASE_WORDS
        for following in tokens[start + 1 : start + longest]:
            joined += following.spelling
            if following.telling:
                families.append(family(joined))
    return families
