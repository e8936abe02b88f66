"""Who has each resource in public, tagged or not. It tells which items may be recommended."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from operator import itemgetter

from tagrec import limits, windows
from tagrec.engine.ledger import Holders, Pair
from tagrec.engine.state import ONLY, PUBLIC, State

POPULAR_KEPT = limits.SUGGESTIONS


def note_change(state: State, user: int, resource: int, old: Pair, new: Pair) -> None:
    if old.is_public() == new.is_public():
        return
    before = state.holders[PUBLIC, resource]
    holders = before.joined_by(user) if new.is_public() else before.left_by(user)
    state.holders.put((PUBLIC, resource), holders)
    popular = state.popular.edit(ONLY)
    popular[resource] = holders.count
    if not holders.count:
        del popular[resource]
    # A resource that is cut comes back, with its whole count, at its next post.
    if len(popular) > 2 * POPULAR_KEPT:
        state.popular.put(ONLY, dict(nlargest(POPULAR_KEPT, popular.items(), key=itemgetter(1))))


def public_pairs(state: State, resources: Sequence[int]) -> list[Pair | None]:
    """In few trips to the store. A resource's first holder mostly has a title, and then no other is read."""
    held = list(zip(resources, state.holders.many_of(PUBLIC, resources), strict=True))
    firsts = {(user, resource): holders for resource, holders in held for user in holders.users[:1]}
    state.load((state.ledger, firsts))
    untitled = [(first[1], holders) for first, holders in firsts.items() if not state.ledger[first].title]
    state.load((state.ledger, [(user, resource) for resource, holders in untitled for user in holders.users]))
    return [_public_pair(state, resource) for resource in resources]


def _public_pair(state: State, resource: int) -> Pair | None:
    """Someone's public post on the resource, with a title if one of the first few has any."""
    untitled = None
    for tried, user in enumerate(_users(state, resource, state.holders[PUBLIC, resource])):
        pair = state.ledger[user, resource]
        if pair.is_public() and pair.title:
            return pair
        untitled = untitled or (pair if pair.is_public() else None)
        if untitled and tried + 1 >= len(state.holders[PUBLIC, resource].users):
            break
    return untitled


def _users(state: State, resource: int, holders: Holders) -> Iterator[int]:
    if holders.count:
        yield from holders.users
        window = state.resource_windows[PUBLIC, resource]
        yield from window[windows.entries(window) + windows.USER].tolist()
