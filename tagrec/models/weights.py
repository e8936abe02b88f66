"""Weights that are saved under their names, so that what was learned outlasts a change of the features."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from tagrec.state.cells import Codec

Axes = tuple[tuple[str, ...], ...]  # for each axis of an array, the name of each place along it
Array = NDArray[Any]

PLANES = "values", "squared_gradients"  # the first axis of what AdaGrad learns
VALUES, SQUARED_GRADIENTS = range(len(PLANES))


class Named(NamedTuple):
    axes: Axes
    values: Array


class Weights(msgspec.Struct):
    posts: int  # that they have learned from
    arrays: dict[str, Array]

    def __copy__(self) -> Self:
        return type(self)(self.posts, {name: values.copy() for name, values in self.arrays.items()})


class Saved(msgspec.Struct, array_like=True):
    posts: int
    arrays: dict[str, tuple[Axes, bytes]]


def named_weights(**initial: Named) -> Codec[Weights]:
    """A saved weight whose names are gone is dropped, and one that is new starts as it does here."""

    def encode(weights: Weights) -> bytes | None:
        named = {name: Named(initial[name].axes, values) for name, values in weights.arrays.items()}
        return saved(weights.posts, named) if weights.posts else None

    start = Weights(0, {name: named.values for name, named in initial.items()})
    return Codec(start, partial(_load, initial), encode, _blend)


def saved(posts: int, arrays: Mapping[str, Named]) -> bytes:
    return msgspec.msgpack.encode(
        Saved(posts, {name: (axes, its.tobytes()) for name, (axes, its) in arrays.items()})
    )


def restored(initial: Mapping[str, Named], stored: bytes) -> dict[str, Named]:
    return {name: Named(initial[name].axes, values) for name, values in _load(initial, stored).arrays.items()}


def _load(initial: Mapping[str, Named], stored: bytes) -> Weights:
    found = msgspec.msgpack.decode(stored, type=Saved)
    arrays = {name: named.values.copy() for name, named in initial.items()}
    for name in arrays.keys() & found.arrays.keys():
        axes, (old_axes, packed) = initial[name].axes, found.arrays[name]
        old = np.frombuffer(packed, arrays[name].dtype).reshape([*map(len, old_axes)])
        if axes == old_axes:
            arrays[name][:] = old
            continue
        common = [
            np.intersect1d(now, then, return_indices=True) for now, then in zip(axes, old_axes, strict=True)
        ]
        _, here, there = zip(*common, strict=True)
        arrays[name][np.ix_(*here)] = old[np.ix_(*there)]
    return Weights(found.posts, arrays)


def _blend(base: Weights, mine: Weights, theirs: Weights) -> Weights:
    """Average two consumers' weights by the posts that each has learned from since `base`.

    Adding their changes would overshoot: each has already moved most of the way to the same optimum.
    """
    my_posts, their_posts = mine.posts - base.posts, max(theirs.posts - base.posts, 0)
    share = my_posts / max(my_posts + their_posts, 1)
    arrays = {name: values + (mine.arrays[name] - values) * share for name, values in theirs.arrays.items()}
    return Weights(theirs.posts + my_posts, arrays)
