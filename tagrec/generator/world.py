"""The invented users and resources. Each follows from the seed and its number, so none needs keeping."""

import tomllib
from collections.abc import Callable, Sequence
from hashlib import blake2b
from importlib.resources import files
from struct import unpack
from typing import NamedTuple, TypeVar

T = TypeVar("T")

Draw = Callable[[], float]
"""Gives a uniform number in [0, 1) on each call."""

WORDS = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))
TOPICS: list[str] = list(WORDS["topics"])
FORMS: list[str] = list(WORDS["forms"])

NAMED_IN_TITLE = 0.75
HAS_RARE_TAG = 0.5


class User(NamedTuple):
    name: str
    topics: tuple[str, ...]
    habit: str
    habit_chance: float
    thoroughness: float
    """The chance of giving each tag that suits a resource."""


class Resource(NamedTuple):
    url: str
    title: str
    tags: tuple[str, ...]
    """The tags that suit it, the most obvious first."""


def zipf(size: int, draw: Draw) -> int:
    """A rank below `size`, with a chance about inversely proportional to the rank."""
    return int((size + 1) ** draw()) - 1


def favour_first(choices: Sequence[T], draw: Draw) -> T:
    return choices[zipf(len(choices), draw)]


def pick(choices: Sequence[T], draw: Draw) -> T:
    return choices[int(len(choices) * draw())]


def invent_user(seed: int, number: int) -> User:
    draw = _draws(f"{seed} user {number}")
    lap, place = divmod(number, len(WORDS["handles"]))
    return User(
        name=f"{WORDS['handles'][place]}{lap or ''}",
        topics=(favour_first(TOPICS, draw), pick(TOPICS, draw), pick(TOPICS, draw)),
        habit=favour_first(WORDS["habits"], draw),
        habit_chance=0.8 * draw() ** 2,
        thoroughness=0.4 + 0.4 * draw(),
    )


def invent_resource(seed: int, topic: str, number: int) -> Resource:
    draw = _draws(f"{seed} {topic} {number}")
    subjects, phrases = WORDS["topics"][topic]["subjects"], WORDS["topics"][topic]["phrases"]
    subject = favour_first(subjects, draw)
    aside = favour_first([other for other in subjects if other != subject], draw)
    form = favour_first(FORMS, draw)

    headline = subject if draw() < NAMED_IN_TITLE else pick(phrases, draw)
    title = pick(WORDS["forms"][form], draw).format(a=headline, b=aside, n=pick(range(3, 13), draw))
    host = f"{pick(WORDS['sites'], draw)}.example.{pick(('org', 'com', 'net'), draw)}"
    tags: tuple[str, ...] = (subject.lower(), topic, aside.lower(), form)
    if draw() < HAS_RARE_TAG:
        tags += (_rare_tag(subject, number, draw),)
    return Resource(f"https://{host}/{_slug(topic)}/{number + 1}", title[0].upper() + title[1:], tags)


def _rare_tag(subject: str, resource_number: int, draw: Draw) -> str:
    """Later resources draw from a longer list, so the vocabulary never stops growing."""
    facets = WORDS["facets"]
    lap, place = divmod(zipf(len(facets) + resource_number // 10, draw), len(facets))
    tag = f"{_slug(subject)}-{facets[place]}"
    return f"{tag}-{lap + 1}" if lap else tag


def _slug(words: str) -> str:
    return words.lower().replace(" ", "-")


def _draws(key: str) -> Draw:
    """Sixteen draws that depend only on the key. Seeding a `Random` costs several times as much."""
    return (word / 2**32 for word in unpack("<16I", blake2b(key.encode()).digest())).__next__
