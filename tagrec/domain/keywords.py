"""The few words and phrases of a title that would make tags, though nobody has used them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex
from msgspec import Struct

from tagrec.domain.addresses import slug
from tagrec.domain.identity import fold
from tagrec.domain.matching import SPACED_LETTER, loose
from tagrec.domain.stop_words import (
    ENGLISH,
    GERMAN,
    NO_LANGUAGES,
    STOP_WORDS,
    WIDELY_WRITTEN,
    listing_languages,
    stopping_languages,
)

MOST_LEADING, MOST_LESSER = 8, 8
TITLE_CHARACTERS, WORD_CHARACTERS, PARTICLE_CHARACTERS = 400, 32, 4

WORD_OR_BREAK = regex.compile(rf"(?V1)({SPACED_LETTER}+(?:[-.']{SPACED_LETTER}+)*(?:\+\+|#)?)|.")
SECTION_GAP = re.compile(r"( [-–—·•»/]+ |::|\|)")
NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
# Numbers, though not `3d`; keys such as `k4vbhk8e`, though not `css3` or `i18n`; initials; hosts and files.
NO_WORD = re.compile(
    r"^\d(?![a-z]$)|\d{4}|\d[a-z]+\d|\d[a-z]{3}|^\w(?:\.|\d[\d.]*$)|\.(?:com|org|gov|edu|html?|php|pdf|jpe?g|png|gif)\b"
)
RANDOM_LETTERS = re.compile(r"[^aeiouyAEIOUY\x80-\U0010ffff]{6,}$|.*?(?:[a-z][A-Z]+[a-z]?){3}")
NO_GERUND = re.compile(r"[^aeiouy]*ing")  # such as `spring`
TURKISH_LETTER = regex.compile("[ğışĞİŞ]")
UNSPACED_NOUN = regex.compile(r"\p{Han}{2,}|\p{Katakana}[\p{Katakana}ー]{1,19}")
KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
NOUN_CHARACTERS = 4
SHORT_NAMES = frozenset({"C", "R", "Go"})  # which only their capital tells from a stop word
ONLY_ENGLISH = frozenset({ENGLISH})


class Keywords(NamedTuple):
    """The words of a phrase have a space between them."""

    leading: tuple[str, ...] = ()
    lesser: tuple[str, ...] = ()  # the words of those phrases, and the site's name
    particles: tuple[str, ...] = ()  # short stop words of a title not in English, such as the German `mit`


class Word(Struct, frozen=True, gc=False):
    spelling: str  # empty if it makes no tag in any language
    capital: bool = False
    listed_in: frozenset[str] = NO_LANGUAGES
    stopped_in: frozenset[str] = NO_LANGUAGES


BREAK = Word("")


def keywords_of(title: str, host: str, path: str) -> Keywords:
    """Of the title or, if it has no keywords, of the path."""
    title, site = _without_site(unicodedata.normalize("NFKC", title[:TITLE_CHARACTERS]), host, path)
    leading, lesser, particles = _keywords(title)
    if not leading and path:
        leading, lesser, _ = _keywords(slug(path))
    if site:
        lesser += _keywords(site)[0]
    return Keywords(_first(leading, MOST_LEADING), _first(lesser, MOST_LESSER), particles)


def _first(keywords: list[str], most: int) -> tuple[str, ...]:
    return (*dict.fromkeys(keywords),)[:most]


def _without_site(title: str, host: str, path: str) -> tuple[str, str]:
    """A last section names the site if it starts with a word of the host, or if the path names the rest."""
    *sections, last = SECTION_GAP.split(title)
    if not (host and sections):
        return title, ""
    rest, name = "".join(sections[:-1]), _letters(last)
    is_host = any(
        len(label) > 3 and name.startswith(label.replace("-", "")) for label in host.split(".")[:-1]
    )
    return (rest, last) if is_host or _letters(rest) == _letters(path.rpartition("/")[2]) else (title, "")


def _letters(text: str) -> str:
    return NOT_ALPHANUMERIC.sub("", loose(text.casefold()))


def _keywords(title: str) -> tuple[list[str], list[str], tuple[str, ...]]:
    words = [
        word for chunk in (title.title() if _is_shouted(title) else title).split() for word in _words(chunk)
    ]
    is_ascii = title.isascii()
    languages = _languages(words, is_ascii)
    particles = () if ENGLISH in languages else _particles(words, languages)
    if GERMAN in languages and any(word.capital for word in words[1:]):  # then only nouns have capitals
        words = [word if word.capital else BREAK for word in words]
    leading, lesser = list[str](), list[str]()
    for run in _runs(words, languages):
        if len(run) == 1:
            leading += run
        elif ENGLISH in languages and (is_ascii or "".join(run).isascii()):
            _add_english(run, leading, lesser)
        else:  # nothing tells a phrase from a verb and its object, so its words count as much
            leading += [" ".join(run), *run] if len(run) == 2 else run
    if not is_ascii:
        leading += _unspaced_nouns(title)
    return leading, lesser, particles


def _particles(words: list[Word], languages: frozenset[str]) -> tuple[str, ...]:
    stopped = (word.spelling for word in words if languages <= word.stopped_in)
    return tuple(fold(word) for word in stopped if 0 < len(word) <= PARTICLE_CHARACTERS)


def _is_shouted(title: str) -> bool:
    return title.isupper() and " " in title and title.isascii()


def _languages(words: list[Word], is_ascii: bool) -> frozenset[str]:
    """Those that list most of the words. A tie goes to English, as `war` and `hat` are German stop words."""
    listed = [word.listed_in for word in words if word.listed_in]
    english = sum([ENGLISH in languages for languages in listed])
    if english == len(listed):
        return ONLY_ENGLISH
    votes = Counter([language for languages in listed for language in languages])
    if (most := max(votes.values())) == english:
        return ONLY_ENGLISH
    best = frozenset([language for language, count in votes.items() if count == most])
    if most > 1 or not is_ascii:
        return best
    # One word is a weak sign, unless it is short and links two others.
    linking = (word for word in words[1:-1] if not word.capital and len(word.spelling) <= PARTICLE_CHARACTERS)
    return best if any(word.listed_in & WIDELY_WRITTEN for word in linking) else ONLY_ENGLISH


def _runs(words: list[Word], languages: frozenset[str]) -> Iterator[list[str]]:
    """Neighbours with no stop word or punctuation between them, and no change from a name to a plain word."""
    run, capital = list[str](), False
    for at, word in enumerate(words):
        usable = word.spelling and languages.isdisjoint(word.stopped_in)
        if run and not (usable and (word.capital == capital or (at == 1 and capital))):
            yield run
            run = []
        if usable:
            run.append(word.spelling)
            capital = word.capital
    if run:
        yield run


def _add_english(run: list[str], leading: list[str], lesser: list[str]) -> None:
    """A word in -ing is a verb at the start of a run, and later ends a phrase. Else the first two are one."""
    gerunds = [at for at, word in enumerate(run) if word.endswith("ing") and not NO_GERUND.fullmatch(word)]
    if gerunds and gerunds[0] == 0:
        leading.append(run[0])
        run, gerunds = run[1:], [at - 1 for at in gerunds if at > 1]
    end = gerunds[0] + 1 if gerunds else 2 if len(run) == 2 else 0
    if end:
        leading += [*run[: end - 2], " ".join(run[end - 2 : end]), *run[end:]]
        lesser += run[end - 2 : end]
    else:  # a guess, beside which its words stand
        leading += [" ".join(run[:2]), *run]


@lru_cache(1 << 16)
def _words(chunk: str) -> tuple[Word, ...]:
    """Of what stands between two spaces."""
    if chunk.isascii() and chunk.isalpha():
        return (_word(chunk),)
    words = []
    for found in WORD_OR_BREAK.findall(chunk.replace("’", "'")):
        if "'" in found and not listing_languages(fold(found)):  # an elided article, or an ending
            stem = max(found.split("'"), key=len)
            words += [_word(stem), BREAK] if found.startswith(stem) else [BREAK, _word(stem)]
        else:
            words.append(_word(found) if found else BREAK)
    return tuple(words)


def _word(written: str) -> Word:
    spelling = _lower_case(written)
    folded, capital = spelling.casefold(), written[0].isupper()
    if written in SHORT_NAMES or (written.isupper() and 1 < len(written) < 5 and _is_usable(written, folded)):
        return Word(spelling, capital)  # an acronym such as `MIT` is no stop word
    listed_in, stopped_in = listing_languages(folded), stopping_languages(folded)
    if "-" in folded and not listed_in:
        listed_in = stopped_in = frozenset.intersection(*map(stopping_languages, folded.split("-")))
    return Word(spelling if _is_usable(written, folded) else "", capital, listed_in, stopped_in)


def _is_usable(written: str, folded: str) -> bool:
    if folded in STOP_WORDS:
        return written in ("HTML", "PHP")
    if not 1 < len(folded) <= WORD_CHARACTERS or RANDOM_LETTERS.match(written):
        return False
    return folded.isalpha() or not (
        NO_WORD.search(folded) or any(len(part) > 1 and part in STOP_WORDS for part in folded.split("-"))
    )


def _lower_case(written: str) -> str:
    if not written.isascii() and TURKISH_LETTER.search(written):
        written = written.replace("I", "ı").replace("İ", "i")
    return written.lower()


def _unspaced_nouns(title: str) -> Iterator[str]:
    """Runs of katakana, and short ones of Han. In Japanese a longer one is mostly words of two characters."""
    for run in UNSPACED_NOUN.findall(title):
        if len(run) <= NOUN_CHARACTERS or KANA.match(run):
            nouns = [run]
        elif len(run) % 2 == 0 and KANA.search(title):
            nouns = [run[at : at + NOUN_CHARACTERS] for at in range(0, len(run), NOUN_CHARACTERS)]
        else:
            continue
        yield from (noun for noun in nouns if not stopping_languages(noun))
