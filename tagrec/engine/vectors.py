"""Keeps the vectors of posts and tags in step with the ledger, and reads those that a user may see."""

import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from tagrec.domain.addresses import title_and_address
from tagrec.domain.events import Post, Query, details_of
from tagrec.domain.identity import fold, resource_id, tag_id, user_id
from tagrec.encoder import Encoder
from tagrec.engine.encodings import Encodings
from tagrec.engine.own_tags import newest_resources
from tagrec.engine.tables import State
from tagrec.evidence.context import Context
from tagrec.evidence.meaning import Meanings, closest
from tagrec.state.cells import PUBLIC, Wanted
from tagrec.state.ledger import Pair
from tagrec.state.meanings import ALL_POSTS, SUM, Meaning

SEPARATORS = re.compile(r"[-_/:]+")
COMPARED_POSTS = 32  # a user's newest with a tag, for a reason


class Share(NamedTuple):
    """What a pair adds to the meanings."""

    owner: int
    vector: bytes
    tags: dict[int, str]


class Vectors:
    def __init__(self, state: State, encoder: Encoder) -> None:
        self._state, self._encodings, self._dimensions = state, Encodings(encoder), encoder.dimensions

    def start(self, asked: Post | Query) -> Future[bytes] | None:
        """After the first fetch, begins to encode what it will need. Returns what a query must wait for."""
        state, user = self._state, user_id(asked.user)
        pair = state.ledger.read((user, resource_id(asked.resource)))
        if isinstance(asked, Query):
            return self._encodings.start(_text(pair.details() | details_of(asked)))
        had = set(pair.tag_ids())
        if new := {tag: spelling for spelling in asked.tags if (tag := tag_id(spelling)) not in had}:
            self._encodings.start(_text(pair.details() | details_of(asked)))
        for tag, spelling in new.items():
            if not (state.tags.read((PUBLIC, tag)).count or state.own_tags.read((user, tag)).count):
                self._encodings.start(_name(spelling))
        return None

    def cells_of(self, user: int, resource: int, pair: Pair) -> Iterator[Wanted]:
        """What revising the pair will need."""
        yield self._state.vectors, [(user, resource)]
        yield self._state.meanings, product([user if pair.private else PUBLIC], [ALL_POSTS, *pair.tag_ids()])

    def revise(self, user: int, resource: int, old: Pair, new: Pair) -> None:
        """A pair's vector is kept, so that what is taken back is what was added, on whatever machine."""
        state, key, text = self._state, (user, resource), _text(new.details()) if new.postings() else ""
        state.cells.load_all(wanted for pair in (old, new) for wanted in self.cells_of(user, resource, pair))
        had = state.vectors[key]
        has = had if had and text == _text(old.details()) else self._encodings.vector(text)
        if has != had:
            state.vectors.put(key, has)
        before, after = _share(user, old, had), _share(user, new, has)
        is_alike = (before.owner, before.vector) == (after.owner, after.vector)
        same = before.tags.keys() & after.tags.keys() if is_alike else set()
        for (owner, vector, tags), change in (after, +1), (before, -1):
            for tag in tags.keys() - same:
                meaning = state.meanings[owner, tag]
                if change > 0 and not meaning.uses:
                    meaning = replace(meaning, name=self._encodings.vector(_name(tags[tag])))
                state.meanings.put((owner, tag), meaning.plus(change, vector))

    def meanings(self, context: Context, tags: Sequence[int], owners: Sequence[int]) -> Meanings:
        """Of tags that were fetched."""
        first, *others = (self._state.meanings.read_many(owner, [ALL_POSTS, *tags]) for owner in owners)
        for more in others:
            first = [*map(Meaning.joined, first, more)]
        no_name, no_total = bytes(self._dimensions), bytes(self._dimensions * SUM.itemsize)
        names = b"".join([one.name or no_name for one in first])
        totals = b"".join([one.total or no_total for one in first])
        return Meanings(
            np.frombuffer(self._encodings.vector(_text(context.details)), np.int8),
            np.frombuffer(names, np.int8).reshape(len(first), -1),
            np.frombuffer(totals, SUM).reshape(len(first), -1),
            np.array([one.posts for one in first]),
        )

    def similar_titles(self, context: Context, tags: Sequence[int]) -> dict[int, str]:
        """For each tag, that of the user's own post with it that is most like this one, if any is close."""
        state, user, nearest = self._state, context.user, dict[int, int]()
        if not (post := self._encodings.vector(_text(context.details))):
            return {}
        resources = newest_resources(state, user, tags, COMPARED_POSTS)
        state.load((state.vectors, ((user, resource) for its in resources.values() for resource in its)))
        for tag, its in resources.items():
            by_vector = {state.vectors[user, one]: one for one in its if one != context.resource}
            if vector := closest(post, [*filter(None, by_vector)]):
                nearest[tag] = by_vector[vector]
        pairs = zip(nearest, state.ledger.read_many(user, [*nearest.values()]), strict=True)
        return {tag: _readable(pair.title) for tag, pair in pairs if tag in pair.tag_ids()}


def _share(user: int, pair: Pair, vector: bytes) -> Share:
    tags = {tag_id(tag): tag for step in pair.steps for tag in step.tags}
    if vector:
        tags[ALL_POSTS] = ""
    return Share(user if pair.private else PUBLIC, vector, tags)


def _text(details: Mapping[str, str]) -> str:
    return f"{_readable(details.get('title', ''))}\n{details.get('text', '')}".strip()


def _readable(title: str) -> str:
    """An address in it would make all such posts alike."""
    return title_and_address(title, "")[0]


def _name(tag: str) -> str:
    """The same for all of a tag's spellings."""
    return SEPARATORS.sub(" ", fold(tag))
