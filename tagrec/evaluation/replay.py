"""A prequential run over events in memory: the consumer's work without a log or a store."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from math import floor

from tagrec.domain.events import Event
from tagrec.engine import Engine, Scored, now
from tagrec.metrics.answers import Metrics
from tagrec.metrics.scoreboard import Scoreboard, summary
from tagrec.models import learns
from tagrec.settings import Settings
from tagrec.state.cells import ONLY

CHEAPEST_MODEL = "mptr"

Predictions = Callable[[int, dict[str, list[str]]], None]  # (the event's index, each model's ranking)


def start_of_last(share: float, events: int) -> int:
    """The index at which the last `share` of that many events starts. A part of an event counts as one.

    >>> start_of_last(0.2, 1022), start_of_last(0.9, 10), start_of_last(1, 10)
    (817, 1, 0)
    """
    return floor(events * (1 - Fraction(str(share))))  # in floats, 10 * (1 - 0.9) is below 1


def replay(
    settings: Settings, events: Iterable[Event], predictions: Predictions | None = None, *, start: int = 0
) -> Metrics:
    """Learn from all the events, and report on those from index `start` on."""
    engine, received = Engine(settings), now()
    settings = engine.settings

    def report(scored: Scored) -> None:
        rankings = {
            name: [*engine.view.spell(scored.context, ranking.tags.tolist(), ranking.spellings).values()]
            for name, ranking in scored.rankings.items()
        }
        assert predictions
        predictions(scored.order, rankings)

    # Ranking is all that the other models do, so they have no work before the start.
    _score_afresh(engine, learning_models(settings))
    for index, event in enumerate(engine.reading_ahead(events)):
        if index == start:
            _score_afresh(engine, settings.models)
            engine.on_scored = report if predictions else None
        engine.apply(event, index, received)
        if index % 10_000 == 0:
            engine.settle()
    engine.settle()
    return summary(engine.state.sums[ONLY], settings.models)


def learning_models(settings: Settings) -> tuple[str, ...]:
    """The models that must see every post. An engine needs one, so a cheap one stands in for none."""
    return tuple(filter(learns, settings.models)) or (CHEAPEST_MODEL,)


def _score_afresh(engine: Engine, models: tuple[str, ...]) -> None:
    """Drop what has been counted, and score these models from here on. What was learned stays."""
    engine.settings = engine.settings.model_copy(update={"models": models})
    engine.scoreboard = Scoreboard(models)
    engine.state.sums.put(ONLY, {})
