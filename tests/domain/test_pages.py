"""Which resources are one page."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagrec.domain.identity import canonical, resource_id
from tagrec.domain.pages import page_id, page_of

# Stores hold windows under these addresses, so a change here needs a migration.
PAGES = {
    "https://example.org/a?x=1": [
        "http://example.org/a?x=1",
        "HTTP://WWW.Example.org:80/a/?utm_source=feed&x=1",
        "https://www.example.org/a?x=1#comments",
        "https://example.org/a?x=1#Story_(1984)",
        "https://example.org/a?x=1#top:~:text=either/or",
        "https://example.org/a?x=1#page=3",
        "https://example.org/a?x=1#?utm_source=feed",
    ],
    "https://example.org/a#/inbox": ["http://www.example.org/a/#/inbox"],
    "https://youtube.com/watch?v=dQw4w9WgXcQ": [
        "https://youtu.be/dQw4w9WgXcQ?si=abc&t=42",
        "http://www.youtube.com/watch?feature=share&v=dQw4w9WgXcQ#t=1m",
        "https://m.youtube.com/watch?v=dQw4w9WgXcQ&list=PL1",
        "https://www.youtube.com/shorts/dQw4w9WgXcQ",
        "https://www.youtube-nocookie.com/embed/dQw4w9WgXcQ/",
    ],
    "https://arxiv.org/abs/1706.03762": [
        "http://arxiv.org/abs/1706.03762v5",
        "https://arxiv.org/pdf/1706.03762",
        "https://www.arxiv.org/pdf/1706.03762v2.pdf#page=4",
        "https://export.arxiv.org/abs/1706.03762?context=cs",
    ],
    "https://arxiv.org/abs/hep-th/9901001": ["https://arxiv.org/pdf/hep-th/9901001v3.pdf"],
    "https://doi.org/10.1000/ab%3C1%3E%23c": [
        "10.1000/ab<1>#c",
        "doi:10.1000/AB<1>#C",
        "DOI: 10.1000/Ab<1>#c",
        "http://dx.doi.org/10.1000%2FAB%3C1%3E%23c",
        "https://www.doi.org/10.1000/AB<1>%23c#abstract",
    ],
}
OTHER_PAGES = [
    *(f"https://example.org/a{rest}" for rest in ("", "?x=2", "/b", "#/sent", "#!inbox", "#!sent", "#@ada")),
    *(f"https://example.org/a#{route}" for route in ("inbox/1", "inbox/2", "gid=1", "gid=2", "%21x")),
    *("https://example.org/A", "https://example.org:8080/a", "https://m.example.org/a", "example.org/a"),
    *("https://www.org", "https://org", "ftp://example.org/a"),
    *("https://youtu.be/DQW4W9WGXCQ", "https://youtube.com/watch?rv=dQw4w9WgXcQ"),
    *(f"https://youtube.com/{path}?list={one}" for path in ("playlist", "embed/videoseries") for one in "AB"),
    *("https://youtu.be.example.org/dQw4w9WgXcQ", "https://notyoutube.com/watch?v=dQw4w9WgXcQ"),
    *("https://arxiv.org/abs/1706.0376", "https://example.org/abs/1706.03762", "https://arxiv.org/list/cs"),
    *("10.1000/ab", "https://doi.org/About", "https://doi.org/about", "10.5/A", "10.5/a"),
]
PARTS = [
    "http://", "https://", "www.", "example.org", "youtu.be/", "doi.org/", "10.1000/", "arxiv.org/abs/",
    *"/?#!=&%[@: aAé", "%2F", ":80", "..",
]  # fmt: skip


@pytest.mark.parametrize("page", PAGES)
def test_variants_are_one_page_and_still_other_resources(page):
    assert {page_of(variant) for variant in [page, *PAGES[page]]} == {page}
    assert all(resource_id(variant) != resource_id(page) for variant in PAGES[page])


def test_other_pages_stay_apart():
    assert not [pair for pair in combinations([*PAGES, *OTHER_PAGES], 2) if len({*map(page_id, pair)}) == 1]


@pytest.mark.parametrize("resource", ["", "42", "Book #1", "www.example.org", "10.0.0.1/Admin", "doi:none"])
def test_what_is_no_address_or_doi_keeps_its_id(resource):
    assert page_id(resource) == resource_id(resource)


@given(st.sampled_from(["", "http://", "HTTPS://"]), st.lists(st.sampled_from(PARTS), max_size=8))
def test_equal_resources_are_one_page(scheme, parts):
    written = scheme + "".join(parts)
    for other in canonical(written), f"{written}/", f"{written}#":
        assert resource_id(other) != resource_id(written) or page_id(other) == page_id(written)
