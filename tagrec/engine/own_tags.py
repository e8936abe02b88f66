"""Each user's tags: how often they use each, and on which resources, so that a rename reads only those.

A tag's newest resources are in its own cell, and move from there to a page when it is full. A page is never
changed, so it may list a resource that has lost the tag. It goes when the tag does.
"""

from collections.abc import Sequence
from struct import Struct

from tagrec.domain.identity import digest
from tagrec.engine.tables import State
from tagrec.state.cells import PUBLIC
from tagrec.state.ledger import OwnUses

ID = Struct("<q")
PAGE_BYTES = 128 * ID.size


def count_use(state: State, user: int, tag: int, spelling: str, resource: int, change: int) -> None:
    own, listed = state.own_tags.read((user, tag)), ID.pack(resource)
    uses, pages = own.plus(spelling, change), own.pages
    resources = own.resources + listed if change > 0 else own.resources.replace(listed, b"", 1)
    if not (own.count and uses.count):
        state.habits.put((PUBLIC, user), state.habits.read((PUBLIC, user)).plus(spelling, change))
    if not uses.count:
        state.load((state.tag_pages, keys := [(user, page) for page in _pages(tag, pages)]))
        for key in keys:
            state.tag_pages.put(key, b"")
        resources, pages = b"", 0
    elif len(resources) == PAGE_BYTES:
        state.tag_pages.put((user, _page(tag, pages)), resources)
        resources, pages = b"", pages + 1
    state.own_tags.put((user, tag), OwnUses(uses.count, uses.spellings, 0, resources, pages))


def resources_with(state: State, user: int, tag: int) -> set[int]:
    """And perhaps some that had it once."""
    own = state.own_tags.read((user, tag))
    listed = b"".join([own.resources, *state.tag_pages.read_many(user, _pages(tag, own.pages))])
    return {resource for (resource,) in ID.iter_unpack(listed)}


def newest_resources(state: State, user: int, tags: Sequence[int], most: int) -> dict[int, list[int]]:
    """For each tag, the last of `resources_with`."""
    uses = dict(zip(tags, state.own_tags.read_many(user, tags), strict=True))
    pages = {tag: _page(tag, own.pages - 1) for tag, own in uses.items() if own.pages}
    older = dict(zip(pages, state.tag_pages.read_many(user, [*pages.values()]), strict=True))
    listed = {tag: (older.get(tag, b"") + own.resources)[-most * ID.size :] for tag, own in uses.items()}
    return {tag: [resource for (resource,) in ID.iter_unpack(its)] for tag, its in listed.items()}


def _pages(tag: int, count: int) -> list[int]:
    return [_page(tag, number) for number in range(count)]


def _page(tag: int, number: int) -> int:
    return digest(f"{tag} {number}")
