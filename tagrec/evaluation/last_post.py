"""Kowald and Lex's protocol (RecSys 2015): hold out each user's latest post, and learn from all the rest."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse
from operator import attrgetter
from typing import NamedTuple

from tagrec.domain.errors import InvalidError
from tagrec.domain.events import DETAILS, Event, Post, Query
from tagrec.domain.identity import fold, resource_id
from tagrec.engine import Engine, now
from tagrec.engine.engine import SCORED_LENGTH
from tagrec.engine.shape import as_in_new_store
from tagrec.evaluation.replay import Predictions, learning_models
from tagrec.metrics.answers import Metrics
from tagrec.metrics.measures import SHOWN, measure
from tagrec.metrics.scoreboard import Scoreboard, summary
from tagrec.models import learns, load_model
from tagrec.settings import Settings
from tagrec.state.edits import extended
from tagrec.state.ledger import Pair
from tagrec.state.ordering import step_of
from tagrec.state.windows import COUNT


class Merged(NamedTuple):
    """A user's posts on one resource, at the place and time of the last that added a tag."""

    order: int
    post: Post


Track = Callable[[str, Sequence[Merged], int], Iterable[Merged]]  # (what is being done, posts, how many)


def last_post(
    settings: Settings,
    events: Iterable[Event],
    predictions: Predictions | None = None,
    track: Track = lambda doing, posts, total: posts,
    *,
    start: int = 0,
) -> Metrics:
    """The shape of `/v1/metrics`, over the held-out posts from index `start` on.

    `events` must be oldest first.
    """
    engine, received = engine_for_queries(settings := as_in_new_store(settings)), now()
    training, held_out = split(events)
    if not (held_out := [one for one in held_out if one.order >= start]):
        raise InvalidError("no held-out post is that late in the file: raise --last")
    for order, post in engine.reading_ahead(track("Learning", training, len(training)), attrgetter("post")):
        engine.apply(post, order, received)

    scoreboard, hits = Scoreboard(settings.models), Counter[str]()
    for order, post in track("Scoring", held_out, len(held_out)):
        query, truth = query_for(post), set(map(fold, post.tags))
        rankings = {name: suggested(engine, query, model=name) for name in settings.models}
        scoreboard.record(
            [measure(list(map(fold, ranking)), truth) for ranking in rankings.values()],
            known_user=True,
            known_resource=engine.context(query).resource_window[COUNT] > 0,
        )
        hits.update(name for name, tags in rankings.items() for tag in tags[:SHOWN] if fold(tag) in truth)
        if predictions:
            predictions(order, rankings)

    scoreboard.drain_into(sums := dict[str, int]())
    metrics = summary(sums, settings.models)
    for name, means in metrics["models"].items():
        # As TagRec's PredictionData.getPrecision does, divide by five however few tags were returned.
        precision, recall = hits[name] / (SHOWN * len(held_out)), means["recall_at_5"]
        means["precision_of_5"] = precision
        means["f1_of_means_at_5"] = 2 * precision * recall / (precision + recall) if precision else 0.0
    return metrics


def split(events: Iterable[Event]) -> tuple[list[Merged], list[Merged]]:
    """The posts to learn from and those to hold out, each oldest first."""
    posts = merge(events, "the last-post protocol")
    counts = Counter(post.user for _, post in posts)
    latest = {post.user: order for order, post in posts}
    held = {order for user, order in latest.items() if counts[user] > 1}
    if not held:
        raise InvalidError("the last-post protocol needs a user who tagged two or more resources")
    return [one for one in posts if one.order not in held], [one for one in posts if one.order in held]


def engine_for_queries(settings: Settings) -> Engine:
    """An engine that answers for all of the settings' models, but runs only the learners on every post."""
    for name in filterfalse(learns, settings.models):
        load_model(name)  # refuse a misspelt one before the long part
    return Engine(settings.model_copy(update={"models": learning_models(settings)}))


def query_for(post: Post) -> Query:
    """What a form would have asked just before the post."""
    return Query(k=SCORED_LENGTH, **post.model_dump(include={"user", "resource", *DETAILS, "time"}))


def suggested(engine: Engine, query: Query, **changes: object) -> list[str]:
    return [suggestion.tag for suggestion in engine.suggest(query.model_copy(update=changes)).tags]


def merge(events: Iterable[Event], protocol: str) -> list[Merged]:
    """One post for each user and resource that have a tag, oldest first."""
    pairs, posts, received = defaultdict[tuple[str, int], Pair](Pair), list[Post](), now()
    for order, post in enumerate(events):
        if not isinstance(post, Post) or post.replace:
            raise InvalidError(f"{protocol} takes no edits, deletes, renames or forgets")
        key = post.user, resource_id(post.resource)
        pairs[key] = extended(pairs[key], step_of(post, order, order, received), (), post.resource)
        posts.append(post)
    merged = []
    for pair in filter(Pair.postings, pairs.values()):
        tags, order = [tag for step in pair.steps for tag in step.tags], pair.postings()[-1].order
        whole = {"resource": pair.resource, "tags": tags, "private": pair.private or None, **pair.details()}
        merged.append(Merged(order, posts[order].model_copy(update=whole)))
    return sorted(merged, key=lambda one: one.order)
