"""The pipeline's two fetches: what a user may see, which is what is public or privately theirs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, product, repeat

import numpy as np

from tagrec.domain.events import Post, Query, details_of
from tagrec.domain.identity import resource_id, tag_id, user_id
from tagrec.domain.text import wording_of
from tagrec.engine.tables import State
from tagrec.engine.vocabulary import Vocabulary
from tagrec.evidence.context import Context, Subject
from tagrec.evidence.source import WindowKind
from tagrec.evidence.sources import WINDOW_KINDS
from tagrec.evidence.tag_columns import STEM_COLUMNS, stems_of
from tagrec.kernels import NO_IDS, Ints, ids
from tagrec.kernels.row_cache import Row, RowCache
from tagrec.settings import Settings
from tagrec.state import windows
from tagrec.state.cells import PUBLIC, Key, Wanted
from tagrec.state.ledger import Uses
from tagrec.state.windows import Window

NO_STEMS: Ints = np.empty((0, STEM_COLUMNS), np.int64)


class View:
    def __init__(self, settings: Settings, state: State) -> None:
        self._settings, self._state = settings, state
        self._stems = RowCache(STEM_COLUMNS)
        self.vocabulary = Vocabulary(settings)

    def fetch_windows(self, asked: Sequence[Post | Query], also: Iterable[Wanted]) -> None:
        """The first fetch. Users with private posts take one trip more, all together."""
        self._state.cells.load_all(self._public(asked, also))
        self._state.cells.load_all(self._private(asked))

    def _public(self, asked: Sequence[Post | Query], also: Iterable[Wanted]) -> Iterator[Wanted]:
        state, subjects = self._state, [*map(_subject, asked)]
        yield state.profiles, [(PUBLIC, subject.user) for subject in subjects]
        yield state.habits, [(PUBLIC, subject.user) for subject in subjects]
        yield state.ledger, [(subject.user, subject.resource) for subject in subjects]
        for kind in WINDOW_KINDS:
            yield state.windows[kind.name], [(PUBLIC, key) for one in subjects for key in kind.keys(one)]
        yield from also

    def _private(self, asked: Sequence[Post | Query]) -> Iterator[Wanted]:
        subjects = [_subject(one) for one in asked if self._has_private(user_id(one.user))]
        for kind in WINDOW_KINDS if subjects else ():
            if not kind.personal:
                yield (
                    self._state.windows[kind.name],
                    [(one.user, key) for one in subjects for key in kind.keys(one)],
                )

    def fetch_tags(
        self, wanted: Iterable[tuple[Context, Ints]], also: Iterable[Wanted], *, spelled: bool
    ) -> None:
        """The second fetch: the counts of the candidates and, to spell them, the user's own uses."""
        self._state.cells.load_all(chain(self._uncounted(wanted, spelled), also))

    def _uncounted(self, wanted: Iterable[tuple[Context, Ints]], spelled: bool) -> Iterator[Wanted]:
        state, uncounted, own = self._state, list[Key](), list[Key]()
        for context, tags in wanted:
            for owner in self.owners(context.user):
                if missing := state.tag_counts.missing(owner, tags):
                    uncounted += zip(repeat(owner), missing)
                    own += zip(repeat(context.user), tags.tolist() if spelled else ())
        if uncounted:
            yield from ((state.tags, uncounted), (state.own_tags, own))

    def context(self, asked: Post | Query, time: int) -> Context:
        """After the first fetch it reads nothing, unless the words come from the title of the user's post."""
        user, resource = user_id(asked.user), resource_id(asked.resource)
        pair = self._state.ledger.read((user, resource))
        details = pair.details() | details_of(asked)
        wording = wording_of(asked.resource, details.get("title", ""), details.get("text", ""))
        given = barred = pair.tag_ids()
        if isinstance(asked, Query):
            given = list(dict.fromkeys([*given, *map(tag_id, asked.given)]))
            barred = [*given, *map(tag_id, asked.exclude)]
        subject, private = Subject(user, resource, asked.resource, wording.words), self._has_private(user)
        visible = {kind.name: self._visible(kind, subject, private) for kind in WINDOW_KINDS}
        on_resource = visible["resource"]
        seeds = self.vocabulary.seeds(wording, self._state.habits.read((PUBLIC, user)))
        return Context(
            user=user,
            resource=resource,
            time=time,
            windows=visible,
            window_size=self._settings.window,
            snapshot=windows.commonest(on_resource, self._settings.snapshot)
            if len(on_resource) > 1
            else NO_IDS,
            wording=wording,
            given=ids(given),
            restriction=self.vocabulary.restriction(ids(barred)),
            own_orders=ids(pair.orders()) if pair.steps else NO_IDS,
            seeds=ids(seeds),
            spellings=seeds,
            asked=asked,
            details=details,
        )

    def tag_columns(self, context: Context, tags: Ints) -> tuple[Ints, Ints]:
        """The counts and the stems of tags that were fetched."""
        state = self._state
        counts = state.tag_counts.get(PUBLIC, tags, partial(self._counts_of, PUBLIC))
        if self._has_private(context.user):
            counts += state.tag_counts.get(context.user, tags, partial(self._counts_of, context.user))
        if not context.wording.words:
            return counts, NO_STEMS
        return counts, self._stems.get(PUBLIC, tags, partial(self._stems_of, context))

    def _counts_of(self, owner: int, tags: list[int]) -> list[Row]:
        return [
            (uses.count, uses.literal) for uses in map(self._state.tags.__getitem__, zip(repeat(owner), tags))
        ]

    def _stems_of(self, context: Context, tags: list[int]) -> Iterator[Row | None]:
        for tag, uses in zip(tags, self.uses(context, tags), strict=True):
            spelling = uses.spelling() if uses.count else context.spellings.get(tag)
            yield stems_of(spelling) if spelling else None

    def spell(self, context: Context, tags: Sequence[int], made_up: Mapping[int, str]) -> dict[int, str]:
        """Each tag as the user spells it, or else as the public does. One that was just removed is left out.

        For a model that has no candidates, this is the second fetch.
        """
        state, user, spellings = self._state, context.user, {}
        state.load((state.own_tags, zip(repeat(user), tags)), (state.tags, zip(repeat(PUBLIC), tags)))
        for tag in tags:
            uses = own if (own := state.own_tags[user, tag]).count else state.tags[PUBLIC, tag]
            if spelling := uses.spelling() if uses.count else context.spellings.get(tag) or made_up.get(tag):
                spellings[tag] = spelling
        return spellings

    def uses(self, context: Context, tags: Sequence[int]) -> list[Uses]:
        """Each tag's uses in public, and in the user's private posts."""
        self._state.load((self._state.tags, product(self.owners(context.user), tags)))
        public = self._state.tags.read_many(PUBLIC, tags)
        if not self._has_private(context.user):
            return public
        private = self._state.tags.read_many(context.user, tags)
        return [
            Uses(mine.count + theirs.count, mine.spellings or theirs.spellings, mine.literal + theirs.literal)
            for mine, theirs in zip(private, public, strict=True)
        ]

    def _visible(self, kind: WindowKind, subject: Subject, private: bool) -> Window:
        table, keys = self._state.windows[kind.name], kind.keys(subject)
        if not keys:
            return NO_IDS
        if kind.personal or not private:
            return (
                table.read((PUBLIC, keys[0]))
                if len(keys) == 1
                else np.concatenate(table.read_many(PUBLIC, keys))
            )
        self._state.load((table, product((PUBLIC, subject.user), keys)))
        size = self._state.size(kind.size)
        return np.concatenate(
            [windows.union(table[subject.user, key], table[PUBLIC, key], size) for key in keys]
        )

    def _has_private(self, user: int) -> bool:
        return self._state.profiles.read((PUBLIC, user)).private_posts > 0

    def owners(self, user: int) -> tuple[int, ...]:
        return (PUBLIC, user) if self._has_private(user) else (PUBLIC,)


def _subject(asked: Post | Query) -> Subject:
    words = wording_of(asked.resource, asked.title or "", asked.text or "").words
    return Subject(user_id(asked.user), resource_id(asked.resource), asked.resource, words)
