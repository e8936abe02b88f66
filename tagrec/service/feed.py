"""The latest public posts, with what was suggested for them.

The feed stores only hashes. Names come from the ledger when it is read, so whatever has since been deleted,
made private or forgotten is not shown.
"""

from collections.abc import Iterator

import msgspec

from tagrec.domain.identity import tag_id
from tagrec.domain.text import wording_of
from tagrec.engine import Scored
from tagrec.engine.tables import State
from tagrec.engine.vocabulary import any_coined
from tagrec.metrics.answers import FeedPost, Suggested
from tagrec.state import codecs
from tagrec.state.cells import ONLY, PUBLIC
from tagrec.state.ledger import Pair, Step
from tagrec.state.windows import SECOND

LENGTH, SUGGESTIONS_SHOWN = 20, 5


class Entry(msgspec.Struct, array_like=True, frozen=True):
    user: int
    resource: int
    order: int
    model: str
    suggested: tuple[int, ...] | None  # None if private posts had a say in them


ENTRIES = codecs.latest(Entry, LENGTH)


class Feed:
    def __init__(self, state: State) -> None:
        self._state, self.table = state, state.cells.table("feed", ENTRIES)

    def note(self, scored: Scored) -> None:
        if scored.private:
            return
        (model, ranking), *_ = scored.rankings.items()
        user, entries = scored.context.user, self.table.edit(ONLY)
        withheld = self._state.profiles[PUBLIC, user].private_posts
        suggested = None if withheld else tuple(ranking.tags[:SUGGESTIONS_SHOWN].tolist())
        entries.append(Entry(user, scored.context.resource, scored.order, model, suggested))
        del entries[:-LENGTH]

    def prune(self) -> None:
        """Drop even the hashes of posts that are gone."""
        self.table.put(ONLY, [entry for entry, _, _ in self._standing()])

    def read(self) -> Iterator[FeedPost]:
        state, standing = self._state, self._standing()
        state.load(
            (state.profiles, [(PUBLIC, entry.user) for entry, _, _ in standing]),
            (state.tags, [(PUBLIC, tag) for entry, _, _ in standing for tag in entry.suggested or ()]),
        )
        for entry, pair, posting in reversed(standing):
            profile = state.profiles[PUBLIC, entry.user]
            yield {
                "time": posting.time / SECOND,
                "user": profile.name,
                "resource": pair.resource,
                "title": pair.title,
                "tags": posting.tags,
                "model": entry.model,
                "suggested": None if profile.private_posts else _suggested(state, entry, pair, posting.tags),
            }

    def _standing(self) -> list[tuple[Entry, Pair, Step]]:
        entries, ledger = self.table.read(ONLY), self._state.ledger
        self._state.load((ledger, [(entry.user, entry.resource) for entry in entries]))
        return [
            (entry, pair, posting)
            for entry in entries
            if (pair := ledger[entry.user, entry.resource]).is_public()
            for posting in pair.postings()
            if posting.order == entry.order
        ]


def _suggested(state: State, entry: Entry, pair: Pair, tags: tuple[str, ...]) -> list[Suggested] | None:
    if entry.suggested is None:
        return None
    chosen = {tag_id(tag): tag for tag in tags}
    public = {tag: uses.spelling() for tag in entry.suggested if (uses := state.tags[PUBLIC, tag]).count}
    spellings = any_coined(wording_of(pair.resource, pair.title, pair.text)) | public | chosen
    return [{"tag": spellings[tag], "chosen": tag in chosen} for tag in entry.suggested if tag in spellings]
