"""The item models behind one interface. Scores cover all items: higher is better, 0 is no evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tagrec.items import ITEM_MODELS
from tagrec.items.bookmarks import Bookmarks, Taste, Weights
from tagrec.items.neighbours import Neighbours, find_neighbours
from tagrec.items.plsa import fit_plsa, fold_in, item_probabilities
from tagrec.kernels import NO_IDS, Ints

# The blend has its own PLSA, so that no choice of alpha and topics for `plsa` can spoil the default.
BLEND_ALPHA, BLEND_TOPICS, SMOOTHING = 0.3, 80, 0.05
# It averages several random starts where that is cheap: as many as fit in this many non-zeros and rows.
MOST_STARTS, STARTS_BUDGET = 8, 1_200_000
# The weights of the blend's other parts, beside the neighbours' 1.
TOPICS_WEIGHT, OWN_TAGS_WEIGHT = 0.35, 0.1


@dataclass(frozen=True)
class Trained:
    """All three models. Nothing here belongs to a user: each is folded in from their taste."""

    popularity: Weights
    tag_starts: NDArray[np.int32]  # this and the next two: tags x items counts, as CSR
    tagged_items: NDArray[np.int32]
    tagged_counts: Weights
    item_given_topic: Weights
    topic_given_tag: Weights
    smooth_item_given_topic: Weights  # starts x items x topics
    smooth_topic_given_tag: Weights  # starts x tags x topics
    neighbour_items: NDArray[np.int32]
    neighbour_likeness: Weights

    def for_user(self, name: str, taste: Taste) -> Weights:
        """The user's own items are scored like any other; the caller leaves them out."""
        items = np.asarray(taste.items, np.int64)
        if _checked(name) == "popular":
            return self.popularity.copy()
        if name == "plsa":
            return item_probabilities(self.item_given_topic, fold_in(self.item_given_topic, items))
        mixtures = [fold_in(start, items, SMOOTHING) for start in self.smooth_item_given_topic]
        votes = Neighbours(self.neighbour_items, self.neighbour_likeness).votes(items)
        scores = _scaled(votes, 1, items)
        scores += _scaled(self._smooth_probabilities(mixtures), TOPICS_WEIGHT, items)
        scores += _scaled(self._by_own_tags(taste), OWN_TAGS_WEIGHT, items)
        return scores

    def for_tag(self, name: str, tag_row: int) -> Weights:
        """`popular` is here how often each item was given the tag."""
        if _checked(name) == "plsa":
            return item_probabilities(self.item_given_topic, self.topic_given_tag[tag_row])
        counts: Weights = self._tag_items()[[tag_row]].toarray().ravel()
        if name == "popular":
            return counts
        by_topics = self._smooth_probabilities(list(self.smooth_topic_given_tag[:, tag_row]))
        return _scaled(counts, 1) + _scaled(by_topics, TOPICS_WEIGHT)

    def like_item(self, name: str, item_row: int) -> Weights:
        """The scores for a user who has only this item."""
        return self.for_user(name, Taste(np.array([item_row]), NO_IDS, NO_IDS))

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(*(arrays[field.name] for field in fields(cls)))

    def _tag_items(self) -> csr_array:
        shape = len(self.topic_given_tag), len(self.popularity)
        return csr_array((self.tagged_counts, self.tagged_items, self.tag_starts), shape=shape)

    def _smooth_probabilities(self, mixtures: list[Weights]) -> Weights:
        total: Weights = np.sum(list(map(item_probabilities, self.smooth_item_given_topic, mixtures)), axis=0)
        return total

    def _by_own_tags(self, taste: Taste) -> Weights:
        """Items with the user's tags. Rare tags say more, and repeats count less and less."""
        tagged = self._tag_items()[np.asarray(taste.tags, np.int64)].sqrt()
        weights = np.sqrt(np.asarray(taste.tag_counts, np.float32) / np.maximum(tagged.sum(axis=1), 1))
        return np.asarray(tagged.T @ weights, np.float32)


def train(bookmarks: Bookmarks, alpha: float, topics: int) -> Trained:
    """`alpha` and `topics` are those of `plsa`."""
    neighbours = find_neighbours(bookmarks)  # first, as it needs the most room to work in
    tag_items = bookmarks.tag_items
    return Trained(
        bookmarks.popularity(),
        tag_items.indptr,
        tag_items.indices,
        tag_items.data,
        *_without_users(bookmarks, alpha, topics),
        *_smooth_starts(bookmarks),
        *neighbours,
    )


def _without_users(
    bookmarks: Bookmarks, alpha: float, topics: int, seed: int = 0, smoothing: float = 0.0
) -> tuple[Weights, Weights]:
    plsa = fit_plsa(bookmarks, alpha, topics, seed, smoothing=smoothing)
    return plsa.item_given_topic, plsa.topic_given_tag.copy()  # a view would keep the users' rows alive


def _smooth_starts(bookmarks: Bookmarks) -> tuple[Weights, Weights]:
    size = bookmarks.user_items.nnz + bookmarks.tag_items.nnz + sum(bookmarks.tag_items.shape)
    seeds = range(np.clip(STARTS_BUDGET // (size + 1), 1, MOST_STARTS))
    starts = [_without_users(bookmarks, BLEND_ALPHA, BLEND_TOPICS, seed, SMOOTHING) for seed in seeds]
    item_given_topic, topic_given_tag = map(np.stack, zip(*starts, strict=True))
    return item_given_topic, topic_given_tag


def _scaled(scores: Weights, weight: float, owned: Ints = NO_IDS) -> Weights:
    """Scaled so that the best item which could be recommended scores `weight`."""
    best = np.delete(scores, owned).max(initial=0)
    return scores / best * np.float32(weight) if best > 0 else scores


def _checked(name: str) -> str:
    if name not in ITEM_MODELS:
        raise ValueError(f"no item model is called {name!r}: choose from {', '.join(ITEM_MODELS)}")
    return name
