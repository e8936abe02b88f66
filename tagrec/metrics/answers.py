"""The answer of `/v1/metrics`. The OpenAPI description is derived from these types."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, NotRequired, TypedDict

from msgspec import Meta

from tagrec.metrics.measures import Measures

Series = dict[str, list[float | None]]

if TYPE_CHECKING:  # which cannot follow keys that are computed
    Means = dict[str, float]
else:
    Means = TypedDict("Means", {"posts": int} | Measures.__annotations__)
    Means.__doc__ = "Each measure's mean over `posts` scored posts, between 0 and 1. With no posts it is 0."


class Counts(TypedDict):
    posts: Annotated[int, Meta(description="Posts that were scored.")]
    duplicates: int
    stale: int
    untagged: int
    deletes: int
    renames: int
    forgets: int
    rejected: int


class Segments(TypedDict):
    """Each model's means, by whether the post's user or resource had been seen before."""

    # In the order of the scoreboard's masks.
    new_user: dict[str, Means]
    known_user: dict[str, Means]
    new_resource: dict[str, Means]
    known_resource: dict[str, Means]


class Lead(TypedDict):
    """The mean difference in F1+ to another model, on the posts that both scored, with its 95% interval."""

    over: str
    posts: int
    mean: float
    low: float
    high: float


class Place(TypedDict):
    model: str
    f1_plus: Annotated[float, Meta(description="On the posts that the newest model was scored on.")]
    lead: Annotated[
        Lead | None,
        Meta(description="Over the next model. Null for the last, and while there are too few posts."),
    ]


class Timings(TypedDict):
    """This process's queries for tags. The percentiles are over the latest, and null before the first."""

    count: int
    p50_ms: float | None
    p99_ms: float | None


class Curves(TypedDict):
    """For each measure, a mean at every point of the history."""

    overall: Series
    recent: Series


class History(TypedDict):
    time: Annotated[list[float], Meta(description="Unix seconds.")]
    posts: list[int]
    models: dict[str, Curves]


class Suggested(TypedDict):
    tag: str
    chosen: bool


class FeedPost(TypedDict):
    time: Annotated[float, Meta(description="Unix seconds.")]
    user: str
    resource: str
    title: str | None
    tags: Sequence[str]
    model: str
    suggested: Annotated[
        list[Suggested] | None, Meta(description="Null where it could give away a private post.")
    ]


class Rejection(TypedDict):
    partition: int
    offset: int
    reason: str


class Live(TypedDict):
    """What the dashboard shows besides the totals."""

    demo: Annotated[bool, Meta(description="Whether the posts are generated.")]
    throughput: Annotated[float, Meta(description="Scored posts a second.")]
    latency: Timings
    history: History
    withheld: Annotated[list[str], Meta(description="Models that are not served, as they missed some posts.")]
    feed: Annotated[list[FeedPost], Meta(description="The latest public posts, newest first.")]
    rejected: Annotated[
        list[Rejection], Meta(description="The latest events that were set aside, newest first.")
    ]


class Metrics(Counts):
    """What became of the events, and how well each model predicted the posts. It is a plain dictionary.

    >>> from tagrec import Recommender
    >>> metrics = Recommender(models="mptu").metrics()
    >>> metrics["posts"], metrics["leaderboard"]
    (0, [{'model': 'mptu', 'f1_plus': 0.0, 'lead': None}])
    """

    lag: Annotated[
        int | None, Meta(description="Events that are not applied yet. Null while the log is down.")
    ]
    models: dict[str, Means]
    segments: Segments
    leaderboard: Annotated[list[Place], Meta(description="The models by F1+, best first.")]
    leads: Annotated[
        list[Lead],
        Meta(description="Of the first in `models` over each other, once they share enough posts."),
    ]
    live: NotRequired[Annotated[Live, Meta(description="Only with `live=true`, and in the stream.")]]


NO_QUERIES = Timings(count=0, p50_ms=None, p99_ms=None)
