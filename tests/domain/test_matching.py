"""The loose form, and what stored counts need to stay as it is."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagrec.domain.identity import digest, fold
from tagrec.domain.matching import TOKEN, Fit, fit, loose, split
from tagrec.domain.text import is_mentioned, wording_of


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Éditeur", "editeur"),
        ("İstanbul", "istanbul"),
        ("IŞIK", "ışık"),
        ("Ёлка", "елка"),
        ("Łódź", "lodz"),
        ("Ελλάδα", "ΕΛΛΑΔΑ"),
        ("كِتَاب", "كتاب"),
    ],
)
def test_optional_marks_do_not_count(one, other):
    assert loose(fold(one)) == loose(fold(other))


@pytest.mark.parametrize("word", ["がっこう", "パン", "हिन्दी", "कुल", "ข้าว", "한국어", "мой", "їжак"])
def test_marks_that_make_letters_stay(word):
    assert loose(word) == word


@given(st.text(st.characters(categories=["L"], max_codepoint=0x4FF), min_size=1), st.integers(1, 9))
def test_any_start_of_a_tag_completes_to_it(tag, letters):
    typed = unicodedata.normalize("NFD", tag[:letters])
    assert fit(loose(fold(typed)), tag) is Fit.WORD_START


@given(st.text("aZ9+#_-. /"))
def test_ascii_splits_as_all_else_does(text):
    assert split(fold(text)) == TOKEN.findall(fold(text))


def test_stored_words_and_literal_uses_keep_their_meaning():
    words = wording_of("https://www.example.org/dev/12", "The Éditeur of webfonts, how?", "").words
    assert words == tuple(map(digest, ["éditeur", "webfont", "how", "//example.org", "dev"]))
    assert all(is_mentioned(tag, words) for tag in ("éditeur", "dev/webfont", "how"))
    assert not any(is_mentioned(tag, words) for tag in ("editeur", "font", "css/webfonts", "the"))
