"""What a model is given and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tagrec.events import Post, Query
from tagrec.kernels import NO_IDS, Floats, Ints, Mask, top_rows
from tagrec.models.restriction import NO_RESTRICTION, Restriction, permitted
from tagrec.text import NO_WORDING, SHAPE_COLUMNS, Wording
from tagrec.windows import Window


class Ranking(NamedTuple):
    """Tags, best first."""

    tags: Ints
    scores: Floats


NO_RANKING = Ranking(NO_IDS, np.empty(0))
NO_WEIGHTS: Floats = np.empty(0)


# Two rows, of the tags' uses in all and their literal ones; and a row with each tag's shape.
LookUp = Callable[["Context", list[int]], tuple[Ints, Ints]]


def _nothing_known(context: "Context", tags: list[int]) -> tuple[Ints, Ints]:
    return np.zeros((2, len(tags)), np.int64), np.zeros((len(tags), SHAPE_COLUMNS), np.int64)


@dataclass(slots=True, kw_only=True)
class Context:
    """A query, and the history that its user may see."""

    user: int
    resource: int
    time: int
    user_window: Window
    resource_window: Window
    everyone_window: Window
    window_size: int
    snapshot: Ints  # the resource's commonest tags so far
    restriction: Restriction = NO_RESTRICTION
    wording: Wording = NO_WORDING
    word_windows: Sequence[Window] = ()
    given: Ints = field(default_factory=lambda: NO_IDS)  # typed so far, or on the pair already
    seeds: Ints = field(default_factory=lambda: NO_IDS)  # candidates that may be in no window
    spellings: Mapping[int, str] = field(default_factory=dict)  # of the seeds
    look_up: LookUp = _nothing_known
    # For a model that works on strings: what was asked, and its own spelling of the tags that it ranked.
    asked: Post | Query | None = None
    title: str = ""
    text: str = ""
    invented: dict[int, str] = field(default_factory=dict)
    evidence: Any = field(default=None, init=False)

    def allows(self, tags: Ints) -> Mask:
        return permitted(tags, self.restriction)

    def best(self, tags: Ints, scores: Floats, k: int) -> Ranking:
        """The k best tags that may be suggested. Of equal scores the earlier tag wins."""
        allowed = self.allows(tags)
        tags, scores = tags[allowed], scores[allowed]
        rows = top_rows(scores, k)
        return Ranking(tags[rows], scores[rows])


class Model:
    """Ranks tags. One that learns keeps all it knows in one array of weights, which the engine stores."""

    def initial_weights(self) -> Floats:
        return NO_WEIGHTS

    def rank(self, context: Context, weights: Floats, k: int) -> Ranking:
        raise NotImplementedError

    def learn(self, context: Context, weights: Floats, truth: Ints) -> None:
        """Change `weights` in place, given the tags that were chosen for a context that was just ranked."""

    def explain(self, context: Context, weights: Floats, tag: int) -> list[str] | None:
        """The main reasons for a tag that was just ranked. None leaves it to what the windows say."""
        return None


class Stateless(Model):
    def __init__(self, rank: Callable[[Context, int], Ranking]) -> None:
        self._rank = rank

    def rank(self, context: Context, weights: Floats, k: int) -> Ranking:
        return self._rank(context, k)
