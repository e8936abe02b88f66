"""The two kinds of model: one ranks straight from the windows, and the other scores candidates' features."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tagrec.evidence.context import Context
from tagrec.evidence.source import Evidence, Scope
from tagrec.kernels import NO_IDS, Floats, Ints
from tagrec.state.cells import Codec


class Ranking(NamedTuple):
    """Tags, best first."""

    tags: Ints
    scores: Floats
    spellings: Mapping[int, str] = {}  # of tags that the model made up
    withheld: Ints = NO_IDS  # near-duplicates that would have been among them


NO_RANKING = Ranking(NO_IDS, np.empty(0))


class WindowModel:
    """It keeps nothing in the store."""

    def __init__(self, rank: Callable[[Context, int], Ranking]) -> None:
        self.rank = rank

    def learn(self, context: Context, truth: Ints) -> None:
        """Told of the tags that were chosen for a context that was just ranked."""


class Scorer(ABC):
    """It learns from every post. The engine stores its `state`, and hands it to each call."""

    codec: Codec[Any]  # of its state: what it starts as, how it is saved, how two consumers' are merged
    scope = Scope()
    prefers_own_variants = False  # see `rules`

    @abstractmethod
    def score(self, evidence: Evidence, state: Any) -> Floats:
        """How likely each candidate is to be chosen. It may stop after the most promising ones."""

    @abstractmethod
    def learn(self, evidence: Evidence, truth: Ints, state: Any) -> None:
        """Change `state` in place, given the tags that were chosen."""

    def rehearsal(self, context: Context, truth: Ints, state: Any) -> Context | None:
        """Another context of the same post, if it wants to `rehearse` on that too."""
        return None

    def rehearse(self, evidence: Evidence, truth: Ints, state: Any) -> None:
        self.learn(evidence, truth, state)

    def pulls(self, evidence: Evidence, row: int, state: Any) -> Mapping[str, float] | None:
        """What each feature adds to a candidate's score. None leaves its reasons to what the windows say."""
        return None


Model = WindowModel | Scorer
