"""What item models learn from: who has which item, and the tags that they gave it."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from tagrec.kernels import Ints

Weights = NDArray[np.float32]


class Taste(NamedTuple):
    """One user's item rows, their tag rows, and how often they used each of those tags."""

    items: Ints
    tags: Ints
    tag_counts: ArrayLike


class Bookmarks(NamedTuple):
    user_items: csr_array  # users x items, 0 or 1
    tag_items: csr_array  # tags x items, counts
    user_tags: csr_array  # users x tags, counts

    @classmethod
    def of(
        cls,
        pair_users: ArrayLike,
        pair_items: ArrayLike,
        assignment_pairs: ArrayLike,
        assignment_tags: ArrayLike,
        shape: tuple[int, int, int],
    ) -> Self:
        """From (user, item) pairs and (index of a pair, tag) assignments. `shape` is (users, items, tags)."""
        user_count, item_count, tag_count = shape
        users, items, pairs, tags = (
            np.asarray(rows, np.int32) for rows in (pair_users, pair_items, assignment_pairs, assignment_tags)
        )
        return cls(
            _counts(users, items, (user_count, item_count)).sign(),
            _counts(tags, items[pairs], (tag_count, item_count)),
            _counts(users[pairs], tags, (user_count, tag_count)),
        )

    def taste(self, user: int) -> Taste:
        items, _ = row_of(self.user_items, user)
        return Taste(items, *row_of(self.user_tags, user))

    def popularity(self) -> Weights:
        """How many users have each item."""
        return np.asarray(self.user_items.sum(axis=0), np.float32)


def row_of(matrix: csr_array, row: int) -> tuple[Ints, Weights]:
    """The columns and values of a row's non-zeros."""
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[span].astype(np.int64), matrix.data[span]


def _counts(rows: NDArray[np.int32], columns: NDArray[np.int32], shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
