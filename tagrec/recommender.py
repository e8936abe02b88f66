"""The engine as a library: in memory, with no server."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from tagrec.domain.answers import QueryOptions, Suggestions
from tagrec.domain.errors import InvalidError
from tagrec.domain.events import Query, check, event_from
from tagrec.engine import Engine, now
from tagrec.metrics.answers import Metrics
from tagrec.metrics.scoreboard import summary
from tagrec.settings import Settings
from tagrec.state.cells import ONLY


class Recommender:
    """Suggests tags from the posts that it has learned, which it keeps in memory.

    Takes settings by name, such as `models="fusion,trutr"`. By default it runs `fusion` alone.

    >>> tagger = Recommender()
    >>> tagger.learn([{"user": "ada", "resource": "1", "title": "Sourdough starter", "tags": ["baking"]}])
    >>> [one.tag for one in tagger.suggest("ada", title="Rye sourdough", k=1).tags]
    ['baking']
    """

    def __init__(self, **settings: Any) -> None:
        self._engine = Engine(Settings.load(**{"models": "fusion"} | settings))
        self._events = 0

    def learn(self, events: Iterable[Mapping[str, Any]]) -> None:
        """Score each event's post and add it, in the order given. If one is invalid, none is taken.

        >>> tagger = Recommender()
        >>> tagger.learn([{"user": "ada", "resource": "1", "tags": ["baking"]}, {"user": "ada"}])
        Traceback (most recent call last):
        tagrec.domain.errors.InvalidError: event 1: resource: Field required
        >>> tagger.suggest("ada").known_user
        False
        """
        checked = []
        for index, fields in enumerate([events] if isinstance(events, Mapping) else events):
            try:
                checked.append(event_from(fields))
            except InvalidError as error:
                raise InvalidError(f"event {index}: {error}") from None
        received = now()
        for event in self._engine.reading_ahead(checked):
            self._engine.apply(event, self._events, received)
            self._events += 1
        self._engine.settle()

    def suggest(
        self, user: str | int, resource: str | int = "", **options: Unpack[QueryOptions]
    ) -> Suggestions:
        """The tags that the user would give the resource, best first. It takes the options of `/v1/tags`.

        >>> tagger = Recommender()
        >>> tagger.learn([{"user": "ada", "resource": "1", "tags": ["baking", "bread", "rye"]}])
        >>> [one.tag for one in tagger.suggest("ada", "2", given=["bread"], prefix="b").tags]
        ['baking']
        """
        return self._engine.suggest(check(Query, {"user": user, "resource": resource, **options}))

    def metrics(self) -> Metrics:
        """How well each post was predicted before it was learned, in the shape of `/v1/metrics`.

        Here the first post cannot be foreseen, and the second can:

        >>> tagger = Recommender(models="mptu")
        >>> tagger.learn({"user": "ada", "resource": number, "tags": ["baking"]} for number in (1, 2))
        >>> tagger.metrics()["models"]["mptu"]["f1_plus"]
        0.5
        """
        return summary(self._engine.state.sums[ONLY], self._engine.settings.models)
