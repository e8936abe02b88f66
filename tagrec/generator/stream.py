"""Who posts what, and when."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import islice
from random import Random
from typing import Any

from tagrec.generator.world import (
    TOPICS,
    Draw,
    Resource,
    User,
    favour_first,
    invent_resource,
    invent_user,
    pick,
    zipf,
)

START = datetime(2025, 1, 1, tzinfo=UTC).timestamp()
MEAN_GAP_SECONDS = 3.0  # ten million posts take just under a year
POSTS_PER_USER = 50
FEWEST_USERS = 12
ENDLESS_USERS = 2_000
CONCURRENT_BURSTS = 6
MEAN_BURST_POSTS = 4
CACHED = 8_192
REMEMBERED_POSTS = 50_000

# Chances
FAVOURITE_TOPIC = 0.85
KNOWN_RESOURCE = 0.55  # about half, once users have passed over what they already posted
TRENDING = 0.4


def generate_posts(
    count: int | None, seed: int = 0, *, users: int | None = None, start: float = START
) -> Iterator[dict[str, Any]]:
    """Post events, oldest first from the Unix time `start`; endless if `count` is None.

    The same arguments give the same posts, and memory does not grow with their number. There are at
    most `users` authors, of whom "ada" is the likeliest. In a long stream, a few post a resource again.
    """
    if count is not None and count < 0:
        raise ValueError(f"count must be at least 0, not {count}")
    if users is None:
        users = ENDLESS_USERS if count is None else max(FEWEST_USERS, count // POSTS_PER_USER)
    if users < 1:
        raise ValueError(f"users must be at least 1, not {users}")
    return islice(_posts(seed, users, start), count)


def _posts(seed: int, users: int, time: float) -> Iterator[dict[str, Any]]:
    random = Random(seed)
    draw = random.random
    user_at = lru_cache(CACHED)(partial(invent_user, seed))
    resource_at = lru_cache(CACHED)(partial(invent_resource, seed))
    resources_in = dict.fromkeys(TOPICS, 0)
    posted: set[tuple[str, str]] = set()

    def begin_burst() -> tuple[User, str]:
        user = user_at(zipf(users, draw))
        return user, favour_first(user.topics, draw) if draw() < FAVOURITE_TOPIC else pick(TOPICS, draw)

    bursts = [begin_burst() for _ in range(CONCURRENT_BURSTS)]
    while True:
        turn = int(CONCURRENT_BURSTS * draw())
        user, topic = bursts[turn]
        number = _resource_number(resources_in[topic], draw)
        if number == resources_in[topic]:
            resources_in[topic] += 1
        resource = resource_at(topic, number)
        if (user.name, resource.url) in posted:
            continue
        if len(posted) == REMEMBERED_POSTS:
            posted.clear()
        posted.add((user.name, resource.url))
        yield {
            "user": user.name,
            "resource": resource.url,
            "tags": _tags(user, resource, draw),
            "title": resource.title,
            "time": time,
        }
        time += round(random.expovariate(1 / MEAN_GAP_SECONDS))
        if draw() < 1 / MEAN_BURST_POSTS:
            bursts[turn] = begin_burst()


def _resource_number(known: int, draw: Draw) -> int:
    """A new resource, one that has just appeared, or an old favourite."""
    if not known or draw() >= KNOWN_RESOURCE:
        return known
    if draw() < TRENDING:
        return known - 1 - zipf(known, draw)
    return int(known * draw() ** 2)


def _tags(user: User, resource: Resource, draw: Draw) -> list[str]:
    tags = [tag for tag in resource.tags if draw() < user.thoroughness] or [resource.tags[0]]
    if draw() < user.habit_chance:
        tags.append(user.habit)
    return tags
