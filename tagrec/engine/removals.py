"""Deletes, renames and forgets.

The last two go through a user's pairs a page at a time, and yield how many posts each page changed. Between
pages the state may be committed, and whatever is cut short there can be done again from the start.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tagrec.domain.identity import tag_id
from tagrec.engine.history import History
from tagrec.engine.holders import withdraw_links
from tagrec.engine.own_tags import resources_with
from tagrec.engine.tables import State, importer
from tagrec.state import edits
from tagrec.state.cells import PUBLIC
from tagrec.state.ledger import Kind, Pair, Profile, Step
from tagrec.state.ordering import Steps, first_arrival, follows, inserted, place

PAGE_PAIRS = 128


def is_forgotten(step: Step, profile: Profile) -> bool:
    """Whether a `forget` that has arrived already would have erased the step."""
    return profile.forgotten is not None and (
        not follows(step, profile.forgotten) or step.mark in profile.erased
    )


def is_removed(step: Step, pair: Pair, profile: Profile) -> bool:
    """Whether a forget, or a delete that is not a mirror's, keeps a post out."""
    deletes = [one for one in pair.steps if one.kind is Kind.DELETE and not one.imported]
    was_deleted = deletes and first_arrival(step, pair.steps) and not edits.stands(step, pair)
    return bool(was_deleted) or is_forgotten(step, profile) or not all(follows(step, one) for one in deletes)


class Removals:
    def __init__(self, state: State, history: History) -> None:
        self._state, self._history = state, history

    def pages(self, user: int, resources: Sequence[int] | None = None) -> Iterator[dict[int, Pair]]:
        """Of these pairs, or of all."""
        resources = self._state.ledger.ids_of(user) if resources is None else resources
        for start in range(0, len(resources), PAGE_PAIRS):
            some = resources[start : start + PAGE_PAIRS]
            yield dict(zip(some, self._state.ledger.read_many(user, some), strict=True))

    def delete(self, user: int, resource: int, step: Step) -> int:
        state = self._state
        old = state.ledger.read((user, resource))
        if is_forgotten(step, state.profiles.read((PUBLIC, user))):
            return 0
        new = edits.extended(old, step, state.renames_of(user))
        changed = old.differs_from(new)
        self._history.revise(user, resource, replace(new, listings={}) if changed else new)
        return changed

    def rename(self, user: int, step: Step) -> Iterator[int]:
        state, earlier = self._state, self._state.renames_of(user)
        if is_forgotten(step, state.profiles.read((PUBLIC, user))) or first_arrival(step, earlier):
            return
        renames = inserted(step, earlier)
        names = _later_names(renames[place(step, earlier) :])
        resources = {resource for tag in names for resource in resources_with(state, user, tag)}
        for page in self.pages(user, sorted(resources)):
            page = {resource: old for resource, old in page.items() if not names.isdisjoint(old.tag_ids())}
            yield self._revise(user, page, [edits.replayed(old, old.steps, renames) for old in page.values()])
        state.renames.put((PUBLIC, user), renames)
        state.profiles.edit((PUBLIC, user)).has_renames = True

    def forget(self, user: int, forget: Step) -> Iterator[int]:
        """Erase all that the user did before it. Doing it twice is doing it once."""
        state, before = self._state, self._state.profiles.read((PUBLIC, user)).forgotten
        repeated = before is not None and not forget.undated and forget.changed <= before.changed
        marks = list[int]()

        def erased(steps: Steps) -> int:
            gone = steps[: place(forget, steps)]
            if repeated:  # whatever is undated and still here came after the first time
                return 0 if any(step.undated for step in gone) else len(gone)
            marks.extend(step.mark for step in gone if step.mark and follows(step, forget))
            return len(gone)

        renames = state.renames_of(user)
        renames, spared, listed = renames[erased(renames) :], False, set[int]()
        for page in self.pages(user):
            counts = {resource: erased(old.steps) for resource, old in page.items()}
            reached = {resource: old for resource, old in page.items() if counts[resource]}
            new = {one: edits.shortened(old, counts[one], forget, renames) for one, old in reached.items()}
            changed = self._revise(user, reached, [*new.values()])
            for resource in (resource for resource, old in reached.items() if not old.private):
                withdraw_links(state, resource)
            for pair in (page | new).values():
                spared = spared or bool(pair.resource)
                listed.update(pair.listings)
            state.profiles.edit((PUBLIC, user)).erased += tuple(marks)
            marks.clear()
            yield changed
        state.renames.put((PUBLIC, user), renames)
        profile = state.profiles.edit((PUBLIC, user))
        for collection in profile.collections.keys() - listed:
            state.importers.put(importer(collection, user), False)
        profile.collections = {one: run for one, run in profile.collections.items() if one in listed}
        profile.name = profile.name if spared else ""
        profile.has_renames, profile.erased = bool(renames), tuple(sorted({*profile.erased, *marks}))
        if before is None or forget.changed > before.changed:
            profile.forgotten, profile.revived = forget, ()

    def _revise(self, user: int, old: dict[int, Pair], new: Sequence[Pair]) -> int:
        self._state.cells.load_all(self._history.cells_of(user, old))
        for resource, pair in zip(old, new, strict=True):
            self._history.revise(user, resource, pair)
        return sum(map(Pair.differs_from, old.values(), new))


def _later_names(renames: Steps) -> set[int]:
    """What the tag that the first of these renames takes away may be called now."""
    names = {tag_id(renames[0].posted()[0])}
    for old, new in (rename.posted() for rename in renames[1:]):
        if tag_id(old) in names:
            names.add(tag_id(new))
    return names
