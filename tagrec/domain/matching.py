"""When a text mentions a tag, or a prefix completes to it. This is looser than when two tags are the same."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache

import regex

from tagrec.domain.identity import FAMILY_SHIFT, family, fold, tag_id

# In these scripts spaces do not set words apart, so a token is one character and a word is two.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
SPACED_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
TOKEN = regex.compile(rf"(?V1)[[{UNSPACED}]&&\p{{L}}]\p{{M}}*|{SPACED_LETTER}+(?:\+\+|#)?")
ASCII_TOKEN = re.compile(r"[a-z0-9]+(?:\+\+|#)?")  # the same for folded ASCII, and several times as fast

# Marks that writers leave out. Any other makes a different letter, as in й, が, or a vowel of Hindi or Thai.
OPTIONAL_MARKS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{Mn}+"
    r"|(?<=\N{CYRILLIC SMALL LETTER IE})\N{COMBINING DIAERESIS}"
)
PLAIN_LETTERS = str.maketrans({"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe"})
LAST_LEVEL = re.compile(r"[/:>]\s*([^\W\d][^/:>]*)$")
COMPOUND_LETTERS = range(8, 41)
HEAD_LETTERS, TAIL_LETTERS, REST_LETTERS = 6, 4, 3  # the least of a compound's part, and of what that leaves
INSIDE_LETTERS, ENDING_LETTERS = 4, 3  # a shorter prefix is in too many words to mean any of them


class Fit(IntEnum):
    """How a prefix fits a tag, worst first."""

    NONE = 0
    INSIDE_WORD = 1
    WORD_START = 2


def split(folded: str) -> list[str]:
    """Into tokens."""
    tokens: list[str] = (ASCII_TOKEN if folded.isascii() else TOKEN).findall(folded)
    return tokens


def loose(folded: str) -> str:
    """Without the accents and strokes that people often do not type."""
    return folded if folded.isascii() else _unmarked(folded)


@lru_cache(1 << 15)
def _unmarked(folded: str) -> str:
    bare = OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", folded))
    return unicodedata.normalize("NFC", bare).translate(PLAIN_LETTERS)


def mention_families(plain: str) -> tuple[int, int]:
    """Of a loose tag, and of its last level if it has levels as `dev/python` does."""
    if plain.isalnum():
        return (whole := family(plain)), whole
    last, whole = LAST_LEVEL.search(plain), tag_id(plain) >> FAMILY_SHIFT
    return whole, tag_id(last[1]) >> FAMILY_SHIFT if last else whole


@lru_cache(1 << 16)
def compound_parts(word: str) -> tuple[int, ...]:
    """The family of each start and end of a loose word that could be a word itself."""
    beyond = len(word) - REST_LETTERS + 1
    heads = [family(word[:size]) for size in range(HEAD_LETTERS, beyond)]
    return *heads, *[family(word[-size:]) for size in range(TAIL_LETTERS, beyond)]


@lru_cache(1 << 16)  # each keystroke goes through all the tags in the windows
def loose_name(tag: str) -> str:
    return loose(fold(tag))


def fit(prefix: str, tag: str) -> Fit:
    """`prefix` is folded and loose."""
    if prefix not in (name := loose_name(tag)):
        return Fit.NONE
    if name.startswith(prefix) or any(name.startswith(prefix, word.start()) for word in TOKEN.finditer(name)):
        return Fit.WORD_START
    is_long = len(prefix) >= (ENDING_LETTERS if name.endswith(prefix) else INSIDE_LETTERS)
    return Fit.INSIDE_WORD if is_long else Fit.NONE
