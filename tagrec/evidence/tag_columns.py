"""What is known of a tag apart from any window: its counts, and the stems of its spelling."""

from tagrec.domain.identity import fold
from tagrec.domain.matching import loose, mention_families
from tagrec.domain.text import TAG_WORDS, tag_starts, tag_words

USES, LITERAL, COUNT_COLUMNS = range(3)  # a use is literal if its post's words spelled the tag
LETTERS, WHOLE, LAST_LEVEL, WORD_COUNT, WORDS = range(5)  # see `mention_families` for the second and third
STARTS = WORDS + TAG_WORDS
STEM_COLUMNS = STARTS + 4


def stems_of(tag: str) -> tuple[int, ...]:
    """The same for all of a tag's spellings."""
    plain = loose(folded := fold(tag))
    words, zeros = tag_words(plain), (0,) * STEM_COLUMNS
    row = (
        len(folded),
        *mention_families(plain),
        len(words),
        *(words + zeros)[:TAG_WORDS],
        *tag_starts(plain),
        *zeros,
    )
    return row[:STEM_COLUMNS]
