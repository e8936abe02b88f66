"""What a model is given and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagrec.kernels import NO_IDS, Floats, Ints, Mask, top_rows
from tagrec.windows import Window


class Ranking(NamedTuple):
    """Tags, best first."""

    tags: Ints
    scores: Floats


NO_RANKING = Ranking(NO_IDS, np.empty(0))
NO_WEIGHTS: Floats = np.empty(0)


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
    barred: Ints

    def allows(self, tags: Ints) -> Mask:
        return ~np.isin(tags, self.barred)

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


class Stateless(Model):
    def __init__(self, rank: Callable[[Context, int], Ranking]) -> None:
        self._rank = rank

    def rank(self, context: Context, weights: Floats, k: int) -> Ranking:
        return self._rank(context, k)
