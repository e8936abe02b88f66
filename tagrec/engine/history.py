"""Keeps windows and counters in step with the ledger as posts are added, changed and removed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tagrec.domain.identity import tag_id
from tagrec.domain.text import is_mentioned
from tagrec.engine.holders import note_change
from tagrec.engine.own_tags import count_use
from tagrec.engine.tables import State
from tagrec.engine.vectors import Vectors
from tagrec.evidence.context import Subject
from tagrec.evidence.source import WindowKind
from tagrec.evidence.sources import WINDOW_KINDS
from tagrec.kernels import ids
from tagrec.state import windows
from tagrec.state.cells import PUBLIC, Key, Table, Wanted
from tagrec.state.ledger import Pair, Step
from tagrec.state.windows import Window


class Kept(NamedTuple):
    kind: WindowKind
    table: Table[Window]
    size: int


class History:
    def __init__(self, state: State, vectors: Vectors | None) -> None:
        self._state, self._vectors = state, vectors
        self._kept = [Kept(kind, state.windows[kind.name], state.size(kind.size)) for kind in WINDOW_KINDS]

    def cells_of(self, user: int, pairs: Mapping[int, Pair]) -> Iterator[Wanted]:
        """What revising these pairs will need."""
        state = self._state
        yield state.holders, [(PUBLIC, resource) for resource in pairs]
        for resource, pair in pairs.items():
            if tags := pair.tag_ids():
                yield from self._windows_of(user, resource, pair)
                yield state.own_tags, [(user, tag) for tag in tags]
                yield state.tags, [(user if pair.private else PUBLIC, tag) for tag in tags]
                yield from self._vectors.cells_of(user, resource, pair) if self._vectors else ()

    def revise(
        self, user: int, resource: int, new: Pair, snapshots: Mapping[int, Sequence[int]] | None = None
    ) -> None:
        """Make the pair `new`, with the snapshots of its new posts by their order.

        Unless it only gains posts, what it was is withdrawn and what it is enters afresh.
        """
        old = self._state.ledger.read((user, resource))
        if new == old:
            return
        self._state.ledger.put((user, resource), new)
        note_change(self._state, resource, old, new)
        if self._vectors:
            self._vectors.revise(user, resource, old, new)
        entered, postings, snapshots = old.postings(), new.postings(), snapshots or {}
        if entered and (old.private, old.words, entered) != (
            new.private,
            new.words,
            postings[: len(entered)],
        ):
            snapshots = {**self._withdraw(user, resource, old), **snapshots}
            entered = []
        for posting in postings[len(entered) :]:
            self._enter(user, resource, new, posting, snapshots.get(posting.order, ()))

    def _enter(self, user: int, resource: int, pair: Pair, posting: Step, snapshot: Sequence[int]) -> None:
        subject, owner = Subject(user, resource, pair.resource, pair.words), user if pair.private else PUBLIC
        post = posting.time, posting.order, [*map(tag_id, posting.tags)]
        bare = windows.single(*post)
        for (_, keys, _, keeps_snapshots, keeps_words, personal), table, size in self._kept:
            tags_before, words = snapshot if keeps_snapshots else (), pair.words if keeps_words else ()
            entry = windows.single(*post, tags_before, words) if tags_before or words else bare
            for key in keys(subject):
                window = table.read(cell := (PUBLIC if personal else owner, key))
                table.put(cell, windows.union(entry, window, size) if len(window) > 1 else entry)
        self._count(user, resource, pair, posting, +1)

    def _withdraw(self, user: int, resource: int, pair: Pair) -> dict[int, list[int]]:
        """Returns the snapshot of each of the pair's posts that a window still held, by its order."""
        self._state.load(*(places := self._windows_of(user, resource, pair)))
        orders, snapshots = ids(pair.orders()), dict[int, list[int]]()
        for kept, (table, keys) in zip(self._kept, places, strict=True):
            for key in keys:
                if len(rest := windows.without(window := table[key], orders)) == len(window):
                    continue
                table.put(key, rest)
                if kept.kind.keeps_snapshots:
                    snapshots |= windows.snapshots_of(window, orders)
        for posting in pair.postings():
            self._count(user, resource, pair, posting, -1)
        return snapshots

    def _windows_of(self, user: int, resource: int, pair: Pair) -> list[tuple[Table[Window], list[Key]]]:
        subject, owner = Subject(user, resource, pair.resource, pair.words), user if pair.private else PUBLIC
        return [
            (table, [(PUBLIC if kind.personal else owner, key) for key in kind.keys(subject)])
            for kind, table, _ in self._kept
        ]

    def _count(self, user: int, resource: int, pair: Pair, posting: Step, change: int) -> None:
        state, owner = self._state, user if pair.private else PUBLIC
        profile = state.profiles.edit((PUBLIC, user))
        profile.posts += change
        profile.private_posts += change * pair.private
        for spelling in posting.tags:
            tag, literal = tag_id(spelling), is_mentioned(spelling, pair.words)
            count_use(state, user, tag, spelling, resource, change)
            state.put_tag((owner, tag), state.tags.read((owner, tag)).plus(spelling, change, literal))
