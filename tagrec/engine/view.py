"""What one user may see of the state: everything public, merged with what is privately theirs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tagrec import windows
from tagrec.engine.cells import Table
from tagrec.engine.state import PUBLIC, State
from tagrec.events import Post, Query
from tagrec.identity import resource_id, user_id
from tagrec.models.base import Context
from tagrec.settings import Settings
from tagrec.text import words_of
from tagrec.windows import Window


class Subject(NamedTuple):
    """What a post or a query is about."""

    user: int
    resource: int
    words: tuple[int, ...]

    @classmethod
    def of(cls, asked: Post | Query) -> "Subject":
        words = words_of(asked.resource, asked.title or "", asked.text or "")
        return cls(user_id(asked.user), resource_id(asked.resource), words)


class View:
    def __init__(self, settings: Settings, state: State) -> None:
        self._settings, self._state = settings, state

    def prefetch(self, subjects: Sequence[Subject]) -> None:
        """Read what these subjects' contexts need in two trips to the store, and not cell by cell."""
        state = self._state
        users = [(PUBLIC, subject.user) for subject in subjects]
        state.load(
            (state.profiles, users),
            (state.user_windows, users),
            (state.ledger, [(subject.user, subject.resource) for subject in subjects]),
            *self._shared_windows([(PUBLIC, subject) for subject in subjects]),
        )
        private = [(subject.user, subject) for subject in subjects if self._has_private(subject.user)]
        state.load(*self._shared_windows(private))

    def context(self, asked: Post | Query, time: int) -> Context:
        state, size = self._state, self._settings.window
        user, resource = user_id(asked.user), resource_id(asked.resource)
        private = self._has_private(user)

        def window(table: Table[Window], id: int, size: int) -> Window:
            return windows.union(table[user, id], table[PUBLIC, id], size) if private else table[PUBLIC, id]

        resource_window = window(state.resource_windows, resource, size)
        return Context(
            user=user,
            resource=resource,
            time=time,
            user_window=state.user_windows[PUBLIC, user],
            resource_window=resource_window,
            everyone_window=window(state.everyone_windows, 0, size),
            window_size=size,
            snapshot=windows.commonest(resource_window, self._settings.snapshot),
            barred=np.array(state.ledger[user, resource].tag_ids(), np.int64),
        )

    def spell(self, context: Context, tags: Sequence[int]) -> list[str | None]:
        """Each tag as the user spells it, or else as the public does. None if it was removed just now."""
        state = self._state
        own, public = [(context.user, tag) for tag in tags], [(PUBLIC, tag) for tag in tags]
        state.load((state.own_tags, own), (state.tags, public))
        choices = zip(map(state.own_tags.__getitem__, own), map(state.tags.__getitem__, public), strict=True)
        found = (mine if mine.count else theirs for mine, theirs in choices)
        return [uses.spelling() if uses.count else None for uses in found]

    def _has_private(self, user: int) -> bool:
        return self._state.profiles[PUBLIC, user].private_posts > 0

    def _shared_windows(
        self, owned: Sequence[tuple[int, Subject]]
    ) -> Iterable[tuple[Table[Window], list[tuple[int, int]]]]:
        state = self._state
        yield state.everyone_windows, [(owner, 0) for owner, _ in owned]
        yield state.resource_windows, [(owner, subject.resource) for owner, subject in owned]
        yield state.word_windows, [(owner, word) for owner, subject in owned for word in subject.words]
