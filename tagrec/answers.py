"""What the service answers. The API, the client and the library all use these."""

from dataclasses import dataclass


@dataclass(slots=True)
class Suggestion:
    tag: str
    score: float


@dataclass(slots=True)
class Suggestions:
    model: str
    known_user: bool
    tags: list[Suggestion]


@dataclass(slots=True)
class Accepted:
    accepted: int
