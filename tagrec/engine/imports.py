"""Applies the rows of a file, and the end of their import."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from tagrec.domain.events import UNNAMED, Imported, ImportEnd, Post
from tagrec.engine.history import History
from tagrec.engine.removals import Removals, is_removed
from tagrec.engine.tables import State, importer
from tagrec.state import edits, listings
from tagrec.state.cells import PUBLIC
from tagrec.state.ledger import Kind, Listing, Pair, Profile, Step
from tagrec.state.ordering import Steps, as_of_now


class Imports:
    def __init__(self, state: State, history: History, removals: Removals) -> None:
        self._state, self._history, self._removals = state, history, removals

    def row(self, user: int, pair: Pair, post: Post, step: Step, received: int) -> tuple[Pair, bool]:
        """The pair with what is new in the row, and whether a removal kept the row out."""
        assert post.imported and post.imported.collection is not None
        source, collection, run = post.imported, post.imported.collection, post.receipt or 0
        profile, earlier = self._state.profiles.edit((PUBLIC, user)), pair.listings.get(collection)
        barred = _is_barred(step, collection, pair, profile)
        # `--private` is a new wish even for a row that its file had marked, and so is a row of another date.
        wish = listings.fact(
            "private", (source.privacy == "private", step.private, step.undated or step.changed)
        )
        listing = listings.with_row(pair, collection, run, step, wish)
        needs_reviving = barred and not (earlier and earlier.revived)
        if needs_reviving and not source.revive:
            # It is still in the file, so a pair that the collection has must not count as lost.
            return replace(pair, listings=pair.listings | {collection: listing}) if earlier else pair, True

        known = set() if needs_reviving else listings.known_facts(pair, collection, run)
        news, new, renames = listings.news_in(step, pair, known, wish), pair, self._state.renames_of(user)
        if not known or news.tags or news.details or news.private is not None:
            placed = _placed(news, pair, received, late=barred or listing.updated)
            new = edits.extended(pair, placed, renames, post.resource)
        # What a private row brings must not be shown by an older wish.
        brings_news = bool(pair.steps) and pair.differs_from(new)
        if source.privacy == "presumed":
            new = edits.presuming(
                edits.without_wish_to_show(new) if brings_news and not known else new, private=True
            )
        elif source.privacy == "public":
            new = edits.presuming(new, private=False)
        if news.private or (source.privacy == "private" and brings_news):
            new = edits.hidden(new, as_of_now(step, received), renames)
        if collection == UNNAMED:
            return new, False
        self._enrol(user, profile, source, collection, run)
        spare = {name: value for name, value in step.details.items() if value != new.details().get(name)}
        listing = replace(listing, revived=listing.revived or barred, spare=listing.spare | spare)
        return replace(new, listings=new.listings | {collection: listing}), False

    def end(self, user: int, end: ImportEnd, step: Step) -> Iterator[Counter[str]]:
        """Take off what the import no longer listed, a page at a time. Yields how many came to each end."""
        run, vanished = end.receipt or 0, 0
        if self._state.profiles.read((PUBLIC, user)).collections.get(end.collection, run) >= run:
            return
        renames = self._state.renames_of(user)
        now = Step(step.changed, step.number, time=step.changed, imported=True, undated=True)
        for page in self._removals.pages(user):
            outcomes = Counter[str]()
            for resource, old in page.items():
                if (listing := old.listings.get(end.collection)) is None:
                    continue
                if listing.run < run and end.mirror:
                    outcomes[self._mirror(user, resource, old, listing, now)] += 1
                elif listing.run < run:
                    vanished += 1
                elif listing.missing and end.trim:
                    new = _trimmed(old, end.collection, listing, now, renames)
                    self._history.revise(user, resource, new)
                    outcomes["trimmed"] += old.differs_from(new)
            yield outcomes
        yield Counter(vanished=vanished)  # only now, as these would be counted again after a crash

    def _mirror(self, user: int, resource: int, pair: Pair, listing: Listing, now: Step) -> str:
        """Delete a pair that its collection has lost, unless it holds something from elsewhere."""
        others = {collection: one for collection, one in pair.listings.items() if one is not listing}
        facts = {*listing.facts, *listing.missing}
        rest = listings.retracted(replace(pair, listings=others), facts, self._state.renames_of(user))
        if others or listing.foreign or rest.postings() or any(rest.details().values()):
            self._history.revise(user, resource, rest)
            return "held_otherwise"
        self._removals.delete(user, resource, replace(now, kind=Kind.DELETE))
        return "mirrored"

    def _enrol(self, user: int, profile: Profile, source: Imported, collection: int, run: int) -> None:
        if collection not in profile.collections:
            profile.collections = profile.collections | {collection: run}
            self._state.importers.put(importer(collection, user), True)
        if source.revive and profile.forgotten and collection not in profile.revived:
            profile.revived += (collection,)


def _is_barred(row: Step, collection: int, pair: Pair, profile: Profile) -> bool:
    """Unlike an undated event, an undated row may be of any age, so every removal counts as later."""
    if not row.undated:
        return is_removed(row, pair, profile)
    if collection in pair.listings:  # which a removal that had reached the pair would have dropped
        return False
    deleted = any(step.kind is Kind.DELETE and not step.imported for step in pair.steps)
    return deleted or (profile.forgotten is not None and collection not in profile.revived)


def _placed(news: Step, pair: Pair, received: int, *, late: bool) -> Step:
    """What a file has changed, it has changed since it was last imported, whatever the row's date."""
    if late or any(step.kind is Kind.DELETE and step.imported for step in pair.steps):
        return as_of_now(news, received)
    if news.undated and any(step.migrated for step in pair.steps):  # which may well have had this very row
        return replace(news, changed=min(step.changed for step in pair.steps) - 1, undated=False)
    return news


def _trimmed(pair: Pair, collection: int, listing: Listing, now: Step, renames: Steps) -> Pair:
    settled = replace(pair, listings=pair.listings | {collection: replace(listing, missing=())})
    new = listings.retracted(settled, {*listing.missing}, renames)
    lost = pair.details().keys() - new.details().keys()
    spare = {name: value for name, value in listing.spare.items() if name in lost}
    return edits.extended(new, replace(now, details=spare), renames, new.resource) if spare else new
