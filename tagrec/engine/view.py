"""What one user may see of the state: everything public, merged with what is privately theirs."""

from collections.abc import Iterable, Sequence
from itertools import chain, filterfalse, repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from tagrec import windows
from tagrec.engine.cells import Table
from tagrec.engine.ledger import Uses
from tagrec.engine.state import PUBLIC, State
from tagrec.engine.vocabulary import Vocabulary
from tagrec.events import Post, Query
from tagrec.identity import resource_id, tag_id, user_id
from tagrec.kernels import Ints, ids
from tagrec.models.base import Context
from tagrec.settings import Settings
from tagrec.text import SHAPE_COLUMNS, tag_shape, wording_of
from tagrec.windows import Window

NO_SHAPES: Ints = np.empty((0, SHAPE_COLUMNS), np.int64)
UNKNOWN_SHAPE = tag_shape("")
MOST_SHAPES = 1 << 18
COUNT_OF, LITERAL_OF = attrgetter("count"), attrgetter("literal")


class Subject(NamedTuple):
    """What a post or a query is about."""

    user: int
    resource: int
    words: tuple[int, ...]

    @classmethod
    def of(cls, asked: Post | Query) -> "Subject":
        words = wording_of(asked.resource, asked.title or "", asked.text or "").words
        return cls(user_id(asked.user), resource_id(asked.resource), words)


class View:
    def __init__(self, settings: Settings, state: State) -> None:
        self._settings, self._state = settings, state
        self._shapes: dict[int, bytes] = {}  # every spelling of a tag has the same, so it never goes stale
        self.vocabulary = Vocabulary(settings)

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

        def visible(table: Table[Window], keys: Sequence[int], size: int) -> list[Window]:
            public = table.many_of(PUBLIC, keys)
            if not private:
                return public
            return [
                windows.union(*both, size) for both in zip(table.many_of(user, keys), public, strict=True)
            ]

        pair = state.ledger[user, resource]
        title = pair.title if asked.title is None else asked.title
        text = pair.text if asked.text is None else asked.text
        wording = wording_of(asked.resource, title, text)
        given = barred = pair.tag_ids()
        if isinstance(asked, Query):
            given = list(dict.fromkeys([*given, *map(tag_id, asked.given)]))
            barred = [*given, *map(tag_id, asked.exclude)]
        seeds = self.vocabulary.seeds(wording)
        (resource_window,) = visible(state.resource_windows, [resource], size)
        return Context(
            user=user,
            resource=resource,
            time=time,
            user_window=state.user_windows[PUBLIC, user],
            resource_window=resource_window,
            everyone_window=visible(state.everyone_windows, [0], size)[0],
            word_windows=visible(state.word_windows, wording.words, self._settings.word_window),
            window_size=size,
            snapshot=windows.commonest(resource_window, self._settings.snapshot),
            wording=wording,
            given=ids(given),
            restriction=self.vocabulary.restriction(ids(barred)),
            seeds=ids(seeds),
            spellings=seeds,
            look_up=self._look_up,
            asked=asked,
            title=title,
            text=text,
        )

    def spell(self, context: Context, tags: Sequence[int]) -> list[str | None]:
        """Each tag as the user spells it, or else as the public does. None if it was removed just now."""
        own = self._state.own_tags.many_of(context.user, tags)
        public = iter(
            self._state.tags.many_of(
                PUBLIC, [tag for tag, uses in zip(tags, own, strict=True) if not uses.count]
            )
        )
        found = (uses if uses.count else next(public) for uses in own)
        return [
            uses.spelling() if uses.count else context.spellings.get(tag) or context.invented.get(tag)
            for tag, uses in zip(tags, found, strict=True)
        ]

    def uses(self, context: Context, tags: Sequence[int]) -> list[Uses]:
        """Each tag's uses in public, and in the user's private posts."""
        public = self._state.tags.many_of(PUBLIC, tags)
        if not self._has_private(context.user):
            return public
        private = self._state.tags.many_of(context.user, tags)
        return [
            Uses(mine.count + theirs.count, mine.spellings or theirs.spellings, mine.literal + theirs.literal)
            for mine, theirs in zip(private, public, strict=True)
        ]

    def _look_up(self, context: Context, tags: list[int]) -> tuple[Ints, Ints]:
        found = self.uses(context, tags)
        counts = np.fromiter(chain(map(COUNT_OF, found), map(LITERAL_OF, found)), np.int64, 2 * len(tags))
        if not context.wording.words:
            return counts.reshape(2, -1), NO_SHAPES
        if len(self._shapes) > MOST_SHAPES:
            self._shapes.clear()
        for tag in filterfalse(self._shapes.__contains__, tags):
            uses = found[tags.index(tag)]
            if spelling := uses.spelling() if uses.count else context.spellings.get(tag):
                self._shapes[tag] = tag_shape(spelling)
        shapes = bytearray().join(map(self._shapes.get, tags, repeat(UNKNOWN_SHAPE)))
        return counts.reshape(2, -1), np.frombuffer(shapes, np.int64).reshape(-1, SHAPE_COLUMNS)

    def _has_private(self, user: int) -> bool:
        return self._state.profiles[PUBLIC, user].private_posts > 0

    def _shared_windows(
        self, owned: Sequence[tuple[int, Subject]]
    ) -> Iterable[tuple[Table[Window], list[tuple[int, int]]]]:
        state = self._state
        yield state.everyone_windows, [(owner, 0) for owner, _ in owned]
        yield state.resource_windows, [(owner, subject.resource) for owner, subject in owned]
        yield state.word_windows, [(owner, word) for owner, subject in owned for word in subject.words]
