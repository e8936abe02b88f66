"""Evidence from sentence vectors: how close a post is to a tag's name, and to the posts that have the tag.

All vectors of one site point much the same way. What sets one apart is its *offset* from their mean.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagrec.encoder import LENGTH
from tagrec.evidence.curves import curve
from tagrec.evidence.pool import Numbers, Records, record
from tagrec.kernels import Ints, kernel, step, summing_step

OF_POST = (
    "has_vector",
    "name_close",
    "name_behind",  # the closest candidate's
    "name_offset",
    "posts_close",
    "posts_offset",
    "posts_behind",
    "posts_mean",
    "posts_total",
)
# A name's likeness to those of the other candidates, which count by the feature in the comment.
OF_NAMES = (
    "near_own",  # medium
    "near_resource",  # resource_share
    "near_promising",  # promise
)
FEATURES = record(*OF_POST, *OF_NAMES)
CLOSE_NAME, CLOSE_OFFSET, CLOSE_POST = 0.3, 0.2, 0.45  # cosines from which closeness is given as a reason
TITLE_SHOWN = 60  # characters
TINY = 1e-6

Vector = NDArray[np.int8]


class Meanings(NamedTuple):
    """The first row of each table is for all the posts that the user may see, and the rest for candidates."""

    post: Vector  # empty without a title or a text
    names: Vector  # zeros for a tag that is not in use, or that the encoder cannot read
    totals: Ints
    posts: Ints


@kernel
def describe(features: Records, post: Vector, names: Vector, totals: Ints, posts: Ints) -> Records:
    """Takes the candidates' other features, and their `Meanings`."""
    described, unit_names = np.zeros(len(features), FEATURES), np.empty(names[1:].shape, np.float32)
    for tag in range(len(features)):
        _scale(names[1 + tag], 1 / LENGTH, unit_names[tag])
    if len(post):
        _compare_with_post(described, post, unit_names, totals, posts)
    _compare_names(described, features, unit_names)
    return described


@step
def _four_vectors(size: int) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    rows = np.zeros((4, size), np.float32)
    return rows[0], rows[1], rows[2], rows[3]


@step
def _scale(vector: Vector | Ints | Numbers, factor: float, scaled: Numbers) -> None:
    for at in range(len(scaled)):
        scaled[at] = np.float32(vector[at]) * np.float32(factor)


@step
def _add(total: Numbers, factor: float, vector: Numbers) -> None:
    for at in range(len(total)):
        total[at] += np.float32(factor) * vector[at]


@summing_step
def _dot(one: Numbers, other: Numbers) -> float:
    total = np.float32(0)
    for at in range(len(one)):
        total += one[at] * other[at]
    return float(total)


@step
def _compare_with_post(described: Records, vector: Vector, names: Numbers, totals: Ints, posts: Ints) -> None:
    post, mean, offset, total = _four_vectors(len(vector))
    _scale(vector, 1 / LENGTH, post)
    _scale(totals[0], 1 / (LENGTH * max(posts[0], 1)), mean)
    _scale(vector, 1 / LENGTH, offset)
    _add(offset, -1, mean)
    _scale(offset, 1 / np.sqrt(_dot(offset, offset) + TINY), offset)
    mean_along, best_name, best_posts = _dot(mean, offset), 0.0, 0.0
    for tag in range(len(described)):
        feature, count = described[tag], posts[1 + tag]
        feature.has_vector = 1
        feature.name_close = 3 * _dot(names[tag], post)
        if feature.name_close:
            feature.name_offset = 3 * (_dot(names[tag], offset) - mean_along)
        if count:
            _scale(totals[1 + tag], 1 / LENGTH, total)
            feature.posts_close = 3 * _dot(total, post) / np.sqrt(_dot(total, total) + TINY)
            _add(total, -count, mean)
            along = _dot(total, offset)
            feature.posts_offset = 3 * along / np.sqrt(_dot(total, total) + TINY)
            feature.posts_mean = 6 * along / (count + 2)
            share = 30 * along / (posts[0] + 50)
            feature.posts_total = curve(share, 0.02) if share > 0 else -curve(-share, 0.02)
        if feature.name_close > best_name:
            best_name = feature.name_close
        if feature.posts_offset > best_posts:
            best_posts = feature.posts_offset
    for tag in range(len(described)):
        feature = described[tag]
        feature.name_behind = feature.name_close - best_name if feature.name_close else 0
        feature.posts_behind = feature.posts_offset - best_posts if feature.posts_offset else 0


@step
def _compare_names(described: Records, features: Records, names: Numbers) -> None:
    """Leaves each name as its offset from the candidates' mean."""
    mean, own, on_resource, promising = _four_vectors(names.shape[1])
    in_use = [tag for tag in range(len(features)) if _dot(names[tag], names[tag])]
    own_weight = resource_weight = promise_weight = 0.5
    for tag in in_use:
        _add(mean, 1 / len(in_use), names[tag])
    for tag in in_use:
        feature, name = features[tag], names[tag]
        _add(name, -1, mean)
        _add(own, feature.medium**2, name)
        _add(on_resource, feature.resource_share**2, name)
        _add(promising, feature.promise**2, name)
        own_weight += feature.medium**2
        resource_weight += feature.resource_share**2
        promise_weight += feature.promise**2
    for tag in in_use:
        feature, name, near = features[tag], names[tag], described[tag]
        itself = _dot(name, name)
        near.near_own = 10 * (_dot(name, own) - feature.medium**2 * itself) / own_weight
        near.near_resource = (
            10 * (_dot(name, on_resource) - feature.resource_share**2 * itself) / resource_weight
        )
        near.near_promising = 10 * (_dot(name, promising) - feature.promise**2 * itself) / promise_weight


def closest(post: bytes, others: Sequence[bytes]) -> bytes:
    """The vector that is most like the post's, or none if none is close."""
    if not others:
        return b""
    table = np.frombuffer(b"".join(others), np.int8).reshape(len(others), -1)
    cosines = table @ np.frombuffer(post, np.int8).astype(np.int32) / LENGTH**2
    return others[int(cosines.argmax())] if cosines.max() > CLOSE_POST else b""


def reasons(feature: Records, similar_title: str, *, has_title: bool) -> dict[str, str]:
    if similar_title:
        shown = similar_title if len(similar_title) <= TITLE_SHOWN else f"{similar_title[: TITLE_SHOWN - 1]}…"
        return {"meaning": f"like your post '{shown}'"}
    if feature["name_close"] > 3 * CLOSE_NAME or feature["posts_offset"] > 3 * CLOSE_OFFSET:
        return {"meaning": f"close in meaning to the {'title' if has_title else 'text'}"}
    return {}
