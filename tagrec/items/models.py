"""The item models behind one interface. Scores cover all items: higher is better, 0 is no evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from tagrec.items.bookmarks import Bookmarks, Taste, Weights
from tagrec.items.plsa import fit_plsa, fold_in, item_probabilities


@dataclass(frozen=True)
class Trained:
    popularity: Weights
    item_given_topic: Weights
    topic_given_tag: Weights

    def for_user(self, name: str, taste: Taste) -> Weights:
        if name == "popular":
            return self.popularity.copy()
        return item_probabilities(self.item_given_topic, fold_in(self.item_given_topic, taste.items))

    def for_tag(self, name: str, tag_row: int) -> Weights:
        return item_probabilities(self.item_given_topic, self.topic_given_tag[tag_row])

    def like_item(self, name: str, item_row: int) -> Weights:
        return self.for_user(name, Taste(np.array([item_row]), np.empty(0, np.int64), np.empty(0)))

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["popularity"], arrays["item_given_topic"], arrays["topic_given_tag"])


def train(bookmarks: Bookmarks, alpha: float, topics: int) -> Trained:
    plsa = fit_plsa(bookmarks, alpha, topics)
    return Trained(bookmarks.popularity(), plsa.item_given_topic, plsa.topic_given_tag.copy())
