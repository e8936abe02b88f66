"""The words of a post's title and address."""

from functools import lru_cache

import regex

from tagrec.identity import digest, fold

MOST_WORDS = 32
WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")


@lru_cache(1 << 12)
def words_of(resource: str, title: str, text: str) -> tuple[int, ...]:
    return tuple(map(digest, dict.fromkeys(WORD.findall(fold(title)))))[:MOST_WORDS]
