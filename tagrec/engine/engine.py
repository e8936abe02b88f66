"""The engine: score each post, learn from it, then add it. It reaches a store only through its cells."""

import time as clock
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from copy import copy
from itertools import islice, starmap, tee, zip_longest
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from tagrec.domain.answers import Suggestions
from tagrec.domain.errors import InvalidError
from tagrec.domain.events import Delete, Event, Forget, ImportEnd, Post, Query, Rename, effective_time
from tagrec.domain.identity import resource_id, tag_id, user_id
from tagrec.domain.text import wording_of
from tagrec.engine.erased import Erased
from tagrec.engine.history import History
from tagrec.engine.imports import Imports
from tagrec.engine.pipeline import Pipeline
from tagrec.engine.posts import Posts
from tagrec.engine.queries import Prepared, Queries
from tagrec.engine.removals import Removals, is_forgotten, is_removed
from tagrec.engine.shape import Shape
from tagrec.engine.tables import REJECTS_SHOWN, State, importer
from tagrec.engine.vectors import Vectors
from tagrec.engine.view import View
from tagrec.engine.vocabulary import any_coined
from tagrec.evidence.context import Context
from tagrec.metrics.measures import measure
from tagrec.metrics.scoreboard import Scoreboard
from tagrec.metrics.timeline import Point
from tagrec.models import WITH_VECTORS
from tagrec.models.base import Ranking
from tagrec.settings import Settings
from tagrec.state import first_format, recent_ids
from tagrec.state.cells import ONLY, PUBLIC, Cells, MemoryCells, Wanted
from tagrec.state.ledger import Pair, Step
from tagrec.state.ordering import as_of_now, step_of
from tagrec.state.windows import COUNT, SECOND, log_order

SCORED_LENGTH = 50
READ_AHEAD = 64  # events

Item = TypeVar("Item")
Edit = Delete | Rename | Forget | ImportEnd


class Scored(NamedTuple):
    """A post's rankings, before it joins the history."""

    order: int
    context: Context
    rankings: dict[str, Ranking]
    private: bool


def now() -> int:
    return clock.time_ns() // 1000


class Engine:
    """Its `settings` hold the sizes and models that the cells record, if any, whatever it was given."""

    def __init__(self, settings: Settings, cells: Cells | None = None) -> None:
        self._given = settings
        self.state = State(settings, cells or MemoryCells())
        self.scored_length = SCORED_LENGTH
        self.on_scored: Callable[[Scored], None] | None = None
        # Both are told the event's place in the log: of a forget that had something to erase, with its user,
        # and of a forgotten user's event, which the log need not keep either.
        self.on_forgotten: Callable[[int, int], None] = lambda user, order: None
        self.on_kept_out: Callable[[Event, int], None] = lambda event, order: None
        self._take_shape(self.state.shape.read(ONLY))

    def fetch(self, asked: Iterable[object]) -> None:
        """The first fetch, for many events or queries at once. It also brings what posts will change."""
        wanted = [one for one in asked if isinstance(one, (Post, Query))]
        self.view.fetch_windows(wanted, self._beside_windows(wanted))
        # A store that has lost everything gets the shape that it had.
        if (recorded := self.state.shape[ONLY]).models and recorded != self._recorded:
            self._take_shape(recorded)
        for post in wanted:
            self._start_encoding(post)

    def reading_ahead(
        self, events: Iterable[Item], event_of: Callable[[Item], object] = lambda same: same
    ) -> Iterator[Item]:
        """The same events, for an engine in memory, which meanwhile encodes the next few on other threads."""
        current, coming = tee(events)
        for item in islice(coming, READ_AHEAD):
            self._start_encoding(event_of(item))
        for item, later in zip_longest(current, coming):
            self._start_encoding(later and event_of(later))
            yield item

    def awaited(self, query: Query) -> Future[bytes] | None:
        """After `fetch`: the encoding for which `prepare` would have to wait."""
        needs_vector = (query.model or self._served) in WITH_VECTORS
        return self._vectors.start(query) if self._vectors and needs_vector else None

    def context(self, query: Query) -> Context:
        return self.view.context(query, effective_time(query.time, now()))

    def prepare(self, queries: Sequence[Query]) -> list[Prepared]:
        """After `fetch`, take queries through the second fetch together. Each is then ready for `answer`."""
        return self._queries.prepare(queries, self._served, now())

    def answer(self, prepared: Prepared) -> Suggestions:
        if refusal := self.shape.refusal(prepared.model):
            raise InvalidError(refusal)
        return self._queries.answer(prepared)

    def suggest(self, query: Query) -> Suggestions:
        self.fetch([query])
        return self.answer(*self.prepare([query]))

    def apply(self, event: Event | Erased, order: int, received: int) -> None:
        """Apply the event at place `order` of the log, which took it at time `received`."""
        for _ in self.begin(event, order, received) or ():
            pass

    def begin(self, event: Event | Erased, order: int, received: int) -> Iterator[None] | None:
        """An edit comes back as steps that are yet to be taken. Anything else is applied at once.

        The state may be committed after any step. An edit that is left there must be begun again before any
        other event of its user.
        """
        if isinstance(event, Post):
            self._post(event, order, received)
        elif isinstance(event, Erased):
            event.restore(self.state, self._history)
            self.scoreboard.count("forgets")
        else:
            return self._edit(event, order, received)
        return None

    def reject(self, partition: int, offset: int, reason: str) -> None:
        self.state.rejected.put((PUBLIC, log_order(partition, offset)), reason)
        self.state.latest_rejected.put(
            ONLY, [*self.state.latest_rejected.read(ONLY), (partition, offset)][-REJECTS_SHOWN:]
        )
        self.scoreboard.count("rejected")

    def settle(self) -> None:
        """Add what was scored and counted since the last call to the state's sums."""
        sums, timeline = self.state.sums.edit(ONLY), self.state.timeline.read(ONLY)
        self.scoreboard.drain_into(sums)
        extended = timeline.extended(Point.of(sums, self.settings.models, now() / SECOND))
        if extended != timeline:
            self.state.timeline.put(ONLY, extended)
        if not self.state.shape.read(ONLY).models:
            self.state.shape.put(ONLY, replace(self.shape, untrained=()))

    def _start_encoding(self, event: object) -> None:
        if self._vectors and isinstance(event, Post):
            self._vectors.start(event)

    def _beside_windows(self, asked: Sequence[Post | Query]) -> Iterator[Wanted]:
        state = self.state
        yield state.shape, [ONLY]
        yield from self.pipeline.model_cells()
        if posts := [(user_id(one.user), one) for one in asked if isinstance(one, Post)]:
            uses = [(user, tag_id(tag)) for user, post in posts for tag in post.tags]
            yield state.own_tags, uses
            yield state.tags, [(PUBLIC, tag) for _, tag in uses]
            # Of a post's candidates, only the words of its title are often new to the cache.
            wordings = (wording_of(post.resource, post.title or "", post.text or "") for _, post in posts)
            yield state.tags, [(PUBLIC, tag) for wording in wordings for tag in any_coined(wording)]
            yield state.holders, [(PUBLIC, resource_id(post.resource)) for _, post in posts]
            if self._vectors:
                yield state.vectors, [(user, resource_id(post.resource)) for user, post in posts]
                yield state.meanings, [(PUBLIC, tag) for _, tag in uses]
            yield state.ids, [(PUBLIC, user) for user, post in posts if post.id]
            collections = {(one.imported.collection or 0, user) for user, one in posts if one.imported}
            yield state.importers, starmap(importer, collections)

    def _take_shape(self, recorded: Shape) -> None:
        self.shape = recorded.followed_by(self._given)
        self._recorded, self._served = recorded, recorded.shown_by(self._given)[0]
        state = self.state
        self.settings = state.settings = self.shape.applied_to(self._given)
        self.view = View(self.settings, state)
        self._vectors = Vectors(state, encoder) if (encoder := self.shape.load_encoder(self._given)) else None
        self.pipeline = Pipeline(self.settings.models, state, self.view, self._vectors)
        self._queries = Queries(state, self.view, self.pipeline)
        self.scoreboard = Scoreboard(self.settings.models)
        self._history = History(state, self._vectors)
        self._removals = Removals(state, self._history)
        self._imports = Imports(state, self._history, self._removals)
        self._posts = Posts(state, self._imports)

    def _pair_of(self, event: Event, user: int) -> Pair:
        """Empty for an event that names no resource."""
        if isinstance(event, Post | Delete):
            return self.state.ledger.read((user, resource_id(event.resource)))
        return Pair()

    def _step_of(self, event: Event, user: int, order: int, received: int) -> Step:
        profile = self.state.profiles.read((PUBLIC, user))
        step = step_of(event, profile.events + 1, order, received)
        if self.shape.migrated and self.shape.is_from_before_migration(order):
            return first_format.as_it_arrived(step, self._pair_of(event, user))
        if _is_revived_line(event, step) and is_removed(step, self._pair_of(event, user), profile):
            return as_of_now(step, received)
        return step

    def _note_arrival(self, event: Event, user: int, received: int) -> bool:
        """Returns whether it is a retry."""
        self.state.profiles.edit((PUBLIC, user)).events += 1
        return event.id is not None and not recent_ids.note(
            self.state.ids.edit((PUBLIC, user)), event.id, received
        )

    def _report(self, event: Event, outcomes: Mapping[str, int]) -> None:
        if event.receipt is not None:
            self.state.add_to_receipt(event.receipt, outcomes)

    def _edit(self, event: Edit, order: int, received: int) -> Iterator[None]:
        state, user = self.state, user_id(event.user)
        step = self._step_of(event, user, order, received)
        if event.id and not recent_ids.note(copy(state.ids.read((PUBLIC, user))), event.id, received):
            self.scoreboard.count("duplicates")
        else:
            for outcomes in self._outcomes(event, user, step):
                self._report(event, outcomes)
                yield
        self._note_arrival(event, user, received)
        self._report(event, {"events": 1})
        profile = state.profiles.edit((PUBLIC, user))
        if not isinstance(event, Forget):
            is_void = not profile.name if isinstance(event, ImportEnd) else is_forgotten(step, profile)
            if is_void and profile.forgotten:
                self.on_kept_out(event, order)
        elif profile.events == profile.idle_forgets + 1:
            profile.idle_forgets += 1
        else:
            self.on_forgotten(user, order)

    def _outcomes(self, event: Edit, user: int, step: Step) -> Iterator[Mapping[str, int]]:
        """Carries out an edit, and yields what came of each step, for a receipt."""
        changes: Iterable[int]
        match event:
            case ImportEnd():
                yield from self._imports.end(user, event, step)
                return
            case Delete():
                count, changes = "deletes", [self._removals.delete(user, resource_id(event.resource), step)]
            case Rename():
                count, changes = "renames", self._removals.rename(user, step)
            case Forget():
                count, changes = "forgets", self._removals.forget(user, step)
        matched = False
        for changed in changes:
            matched = matched or changed > 0
            yield {"matched": changed}
        self.scoreboard.count(count)
        self._report(event, {"unmatched": not (matched or isinstance(event, Forget))})

    def _post(self, post: Post, order: int, received: int) -> None:
        user, resource = user_id(post.user), resource_id(post.resource)
        step = self._step_of(post, user, order, received)
        is_retry = self._note_arrival(post, user, received)
        effect_of = self._posts.effect_of_retry if is_retry else self._posts.effect
        effect = effect_of(post, user, self.state.ledger.read((user, resource)), step, received)
        old, new = effect.old, effect.new
        had, snapshot = set(old.tag_ids()), []
        if truth := [tag for tag in new.tag_ids() if tag not in had]:
            snapshot = self._score_and_learn(post, truth, step, new).snapshot.tolist()
        elif is_retry:
            self.scoreboard.count("duplicates")
        elif effect.kept_out or not had.issuperset(map(tag_id, post.tags)):
            self.scoreboard.count("stale")
        else:
            self.scoreboard.count("duplicates" if post.tags else "untagged")
        if new.resource:
            self.state.profiles.edit((PUBLIC, user)).name = post.user
        self._history.revise(user, resource, new, {step.order: snapshot})
        if post.receipt is not None:
            self._report(post, {"events": 1, effect.outcome(): 1})
        if effect.kept_out and new is old and self.state.profiles[PUBLIC, user].forgotten:
            self.on_kept_out(post, order)

    def _score_and_learn(self, post: Post, truth: Collection[int], step: Step, pair: Pair) -> Context:
        context = self.view.context(post, step.time)
        self.pipeline.add_evidence([case := self.pipeline.case(context, self.settings.models)])
        rankings = {name: self.pipeline.rank(name, case, self.scored_length) for name in self.settings.models}
        self.scoreboard.record(
            [measure(ranking.tags.tolist(), truth) for ranking in rankings.values()],
            known_user=context.user_window[COUNT] > 0,
            known_resource=context.resource_window[COUNT] > 0,
        )
        if self.on_scored:
            self.on_scored(Scored(step.order, context, rankings, pair.private))
        self.pipeline.learn(case, np.array([*truth], np.int64))
        return context


def _is_revived_line(event: Event, step: Step) -> bool:
    """A row is revived by its import, and a forget never."""
    return (
        event.imported is not None
        and event.imported.revive
        and not (step.imported or isinstance(event, Forget))
    )
