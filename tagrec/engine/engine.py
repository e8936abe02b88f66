"""The engine: score each post, learn from it, then add it. It does no I/O of its own."""

import time as clock
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from tagrec.answers import Suggestions
from tagrec.engine import edits
from tagrec.engine.cells import Source
from tagrec.engine.feed import SUGGESTIONS_SHOWN
from tagrec.engine.history import History
from tagrec.engine.ledger import Pair, Posting, Profile
from tagrec.engine.ranker import Ranker
from tagrec.engine.state import FEED_LENGTH, ONLY, PUBLIC, REJECTS_SHOWN, FeedEntry, State
from tagrec.engine.suggesting import answer
from tagrec.engine.view import Subject, View
from tagrec.evaluation.measures import measure
from tagrec.evaluation.scoreboard import Scoreboard
from tagrec.evaluation.timeline import Point
from tagrec.events import Delete, Erased, Event, Forget, Post, Query, Rename, effective_time
from tagrec.identity import resource_id, tag_id, user_id
from tagrec.models.base import Context, Ranking
from tagrec.settings import Settings
from tagrec.windows import COUNT, SECOND

SCORED_LENGTH = 50


class Scored(NamedTuple):
    """A post's rankings, before it joins the history."""

    order: int
    context: Context
    rankings: dict[str, Ranking]


def now() -> int:
    return clock.time_ns() // 1000


class Engine:
    def __init__(self, settings: Settings, source: Source | None = None) -> None:
        self.settings = settings
        self.state = State(settings, source)
        self.view = View(settings, self.state)
        self.ranker = Ranker(settings, self.state)
        self.scoreboard = Scoreboard(settings.models)
        self.scored_length = SCORED_LENGTH
        self.on_scored: Callable[[Scored], None] | None = None
        self._history = History(settings, self.state)

    def prefetch(self, asked: Iterable[object]) -> None:
        if self.state.source is None:
            return
        state, wanted = self.state, [one for one in asked if isinstance(one, Post | Query)]
        posts = [one for one in wanted if isinstance(one, Post)]
        uses = [(user_id(post.user), tag_id(tag)) for post in posts for tag in post.tags]
        self.view.prefetch(
            [Subject.of(one) for one in wanted],
            (state.own_tags, uses),
            (state.tags, [(PUBLIC, tag) for _, tag in uses]),
            (state.holders, [(PUBLIC, resource_id(post.resource)) for post in posts]),
        )

    def context(self, query: Query) -> Context:
        return self.view.context(query, effective_time(query.time, now()))

    def suggest(self, query: Query) -> Suggestions:
        name = query.model or self.settings.models[0]
        return answer(query, name, self.context(query), self.state, self.view, self.ranker)

    def apply(self, event: Event | Erased, order: int, received: int) -> None:
        """Apply the event at place `order` of the log, which took it at time `received`."""
        if isinstance(event, Erased):
            user, time = event
        else:
            user, time = user_id(event.user), effective_time(event.time, received)
        profile = self.state.profiles.edit((PUBLIC, user))
        profile.events += 1
        match event:
            case Post():
                self._post(event, profile, time, order)
            case Delete():
                resource = resource_id(event.resource)
                self._history.revise(user, resource, edits.deleted(self.state.ledger[user, resource], time))
                self.scoreboard.count("deletes")
            case Rename():
                self._rename(user, tag_id(event.old), event.new, time)
                self.scoreboard.count("renames")
            case Forget() | Erased():
                self.erase(user, time)
                self.scoreboard.count("forgets")

    def erase(self, user: int, time: int) -> Erased:
        """Remove all of a user's posts and their name. Doing it twice is doing it once."""
        profile = self.state.profiles.edit((PUBLIC, user))
        for resource, _ in self._pairs(user):
            self._history.revise(user, resource, Pair())
        self.state.feed.put(ONLY, [entry for entry in self.state.feed[ONLY] if entry.user != user])
        profile.name, profile.forgotten = "", edits.latest(profile.forgotten, time)
        return Erased(user, profile.forgotten)

    def reject(self, partition: int, offset: int, reason: str) -> None:
        self.state.rejected.put((partition, offset), reason)
        self.state.latest_rejected.put(
            ONLY, [*self.state.latest_rejected[ONLY], (partition, offset)][-REJECTS_SHOWN:]
        )
        self.scoreboard.count("rejected")

    def settle(self) -> None:
        """Add what was scored and counted since the last call to the state's sums."""
        sums, timeline = self.state.sums.edit(ONLY), self.state.timeline[ONLY]
        self.scoreboard.drain_into(sums)
        extended = timeline.extended(Point.of(sums, self.settings.models, now() / SECOND))
        if extended != timeline:
            self.state.timeline.put(ONLY, extended)

    def _post(self, post: Post, profile: Profile, time: int, order: int) -> None:
        user, resource = user_id(post.user), resource_id(post.resource)
        pair = self.state.ledger[user, resource]
        if edits.is_stale(post, time, pair, profile):
            if post.private and pair.resource:  # hiding is safe, however old the wish
                self._history.revise(user, resource, replace(pair, private=True))
            self.scoreboard.count("stale")
            return

        new = edits.new_tags(post, pair)
        context = self._score_and_learn(post, new.keys(), time, order) if new else None
        profile.name = post.user
        self._history.revise(user, resource, edits.described(pair, post, time))
        if context is None:
            self.scoreboard.count("duplicates" if post.tags else "untagged")
        else:
            posting = Posting(time, order, tuple(new.values()))
            self._history.add(user, resource, posting, context.snapshot.tolist())

    def _score_and_learn(self, post: Post, truth: Collection[int], time: int, order: int) -> Context:
        context = self.view.context(post, time)
        rankings = {
            name: self.ranker.rank(name, context, self.scored_length) for name in self.settings.models
        }
        self.scoreboard.record(
            [measure(ranking.tags.tolist(), truth) for ranking in rankings.values()],
            known_user=context.user_window[COUNT] > 0,
            known_resource=context.resource_window[COUNT] > 0,
        )
        self._show(post, Scored(order, context, rankings))
        if self.on_scored:
            self.on_scored(Scored(order, context, rankings))
        self.ranker.learn(context, np.array([*truth], np.int64))
        return context

    def _show(self, post: Post, scored: Scored) -> None:
        order, context, rankings = scored
        private = self.state.ledger[context.user, context.resource].private
        if self.state.source is None or post.private or (private and post.private is None):
            return
        model, feed = self.settings.models[0], self.state.feed.edit(ONLY)
        suggested = tuple(rankings[model].tags[:SUGGESTIONS_SHOWN].tolist())
        withheld = self.state.profiles[PUBLIC, context.user].private_posts
        feed.append(FeedEntry(context.user, context.resource, order, model, None if withheld else suggested))
        del feed[:-FEED_LENGTH]

    def _rename(self, user: int, old: int, new: str, time: int) -> None:
        if not self.state.own_tags[user, old].count:
            return
        for resource, pair in self._pairs(user):
            if old in pair.tag_ids():
                self._history.revise(user, resource, edits.renamed(pair, old, new, time))

    def _pairs(self, user: int) -> list[tuple[int, Pair]]:
        """In a fixed order, as stores scan in none."""
        return sorted(self.state.ledger.owned_by(user).items())
