"""What the service is asked and answers. The API, the client and the library all use these."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict


# Not derived from `Query`: type checkers need it spelled out, and a client loads no pydantic.
class QueryOptions(TypedDict, total=False):
    """What a query for tags may say, besides its user and resource."""

    title: str | None
    text: str | None
    time: datetime | float | str | None
    k: int
    model: str | None
    given: Sequence[str]
    exclude: Sequence[str]
    prefix: str
    min_score: float
    explain: bool


@dataclass(slots=True)
class Suggestion:
    """A tag and its score. It has `reasons`, in words, if the query said `explain`.

    >>> from tagrec import Recommender
    >>> tagger = Recommender(models="mptu")
    >>> tagger.learn([{"user": "ada", "resource": "1", "tags": ["baking"]}])
    >>> tagger.suggest("ada").tags[0]
    Suggestion(tag='baking', score=1.0, reasons=None)
    """

    tag: str
    score: float
    reasons: list[str] | None = None


@dataclass(slots=True)
class Suggestions:
    """A model's tags, best first. `known_user` is false for a user with no tagged posts.

    >>> from tagrec import Recommender
    >>> Recommender().suggest("ada")
    Suggestions(model='fusion', known_user=False, tags=[])
    """

    model: str
    known_user: bool
    tags: list[Suggestion]


@dataclass(slots=True)
class Accepted:
    accepted: int


@dataclass(slots=True)
class Receipt:
    """What has come so far of the events that carry one receipt.

    >>> client.receipt(7)  # from a `Client` of an empty service
    Receipt(counts={}, applied=0, lag=0, progress=0)
    """

    counts: dict[str, int]  # `events` that were applied, and what came of them
    applied: int  # how many of the log's records the store has taken in
    lag: int
    progress: int  # grows whenever consumers get anything done, also within one long edit


@dataclass(slots=True)
class Importers:
    users: list[str]


@dataclass(slots=True)
class Item:
    """A recommended resource, with the title that most of its public holders gave it.

    >>> client.publish([{"user": user, "resource": "1", "title": "Rye"} for user in "ab"], wait=True)
    2
    >>> client.items("ada", model="popular").items[0]
    Item(resource='1', title='Rye', score=2.0)
    """

    resource: str
    title: str | None
    score: float


@dataclass(slots=True)
class Items:
    """Items, best first. `model` is `popular` where the one that was asked had nothing to go on.

    >>> client.items("ada", model="blend")  # from a `Client` of an empty service
    Items(model='popular', items=[])
    """

    model: str
    items: list[Item]


@dataclass(slots=True)
class Training:
    """How many items a new item model knows, and how long it took to train.

    >>> client.train()  # from a `Client` of an empty service
    Training(items=0, seconds=...)
    """

    items: int
    seconds: float
