"""A tag's vectors. They are whole numbers, so sums merge in any order and are undone exactly."""

import msgspec
import numpy as np
from msgspec.structs import replace

from tagrec.state.cells import Codec

SUM = np.dtype("<i8")
ALL_POSTS = 0  # in place of a tag


class Meaning(msgspec.Struct, array_like=True, frozen=True, gc=False):
    uses: int = 0
    name: bytes = b""  # the vector of its spelling
    posts: int = 0  # the uses that had a vector
    total: bytes = b""  # the sum of those vectors

    def plus(self, change: int, vector: bytes) -> "Meaning":
        """With one use more or less. A post without a title or a text has an empty vector."""
        if not vector:
            return self._with(change, 0, 0)
        return self._with(change, change, change * np.frombuffer(vector, np.int8).astype(SUM))

    def joined(self, other: "Meaning") -> "Meaning":
        return _merge(NO_MEANING, other, self) if other.uses else self

    def _sum(self) -> np.ndarray | int:
        return np.frombuffer(self.total, SUM) if self.total else 0

    def _with(self, uses: int, posts: int, total: np.ndarray | int) -> "Meaning":
        if self.uses + uses <= 0:
            return NO_MEANING
        if self.posts + posts <= 0:
            return Meaning(self.uses + uses, self.name)
        return Meaning(
            self.uses + uses, self.name, self.posts + posts, np.asarray(self._sum() + total).tobytes()
        )


NO_MEANING = Meaning()
_decoder = msgspec.msgpack.Decoder(tuple[Meaning, int])


def _merge(base: Meaning, mine: Meaning, theirs: Meaning) -> Meaning:
    named = theirs if theirs.name else replace(theirs, name=mine.name)
    return named._with(mine.uses - base.uses, mine.posts - base.posts, mine._sum() - base._sum())


def _encode(meaning: Meaning) -> bytes | None:
    """Most tags have few posts, whose sums fit in a byte or two."""
    if not meaning.uses:
        return None
    total = np.frombuffer(meaning.total, SUM)
    width = np.min_scalar_type(-1 - np.abs(total).max(initial=0)).itemsize
    return msgspec.msgpack.encode((replace(meaning, total=total.astype(f"<i{width}").tobytes()), width))


def _decode(stored: bytes) -> Meaning:
    meaning, width = _decoder.decode(stored)
    return replace(meaning, total=np.frombuffer(meaning.total, f"<i{width}").astype(SUM).tobytes())


CODEC = Codec(NO_MEANING, _decode, _encode, _merge)
