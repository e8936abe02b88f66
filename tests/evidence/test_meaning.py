"""The features from vectors, beside their definitions in plain NumPy."""

import numpy as np
import pytest

from tagrec.encoder import LENGTH
from tagrec.evidence import meaning
from tagrec.evidence.curves import curve
from tagrec.evidence.features import FEATURES


def unit(vectors):
    return vectors / np.sqrt((vectors**2).sum(axis=-1, keepdims=True) + meaning.TINY)


def behind(values):
    return np.where(values != 0, values - max(values.max(), 0), 0)


def of_post(post, names, totals, posts):
    mean, in_use = totals[0] / max(posts[0], 1), names[1:].any(axis=1)
    offset, offsets = unit(post - mean), totals[1:] - np.outer(posts[1:], mean)
    close, along = 3 * names[1:] @ post, offsets @ offset
    return {
        "has_vector": np.ones(len(close)),
        "name_close": close,
        "name_behind": behind(close),
        "name_offset": 3 * in_use * ((names[1:] - mean) @ offset),
        "posts_close": 3 * unit(totals[1:]) @ post,
        "posts_offset": 3 * unit(offsets) @ offset,
        "posts_behind": behind(3 * unit(offsets) @ offset),
        "posts_mean": 6 * along / (posts[1:] + 2),
        "posts_total": [np.sign(one) * curve(abs(30 * one / (posts[0] + 50)), 0.02) for one in along],
    }


def of_names(features, names):
    in_use = features["novel"] == 0
    offsets = (names - names[in_use].sum(axis=0) / max(in_use.sum(), 1)) * in_use[:, None]
    likeness = offsets @ offsets.T * (1 - np.eye(len(names)))
    weighing = {"near_own": "medium", "near_resource": "resource_share", "near_promising": "promise"}
    weights = {name: in_use * features[feature] ** 2 for name, feature in weighing.items()}
    return {name: 10 * likeness @ its / (its.sum() + 0.5) for name, its in weights.items()}


@pytest.mark.parametrize("seed", range(30))
def test_features_equal_their_definitions(seed):
    random = np.random.default_rng(seed)
    candidates, history = random.integers(1, 9, 2)
    post, *vectors = np.rint(unit(random.normal(0.3, 1, (2 + history + candidates, 384))) * LENGTH).astype(
        np.int8
    )
    features = np.zeros(candidates, FEATURES)
    for name in "medium", "resource_share", "promise":
        features[name] = random.random(candidates)
    features["novel"] = random.random(candidates) < 0.3
    names = np.array(vectors[history:]) * np.append(0, features["novel"] == 0).astype(np.int8)[:, None]
    has = (random.random((1 + candidates, history)) < 0.4) & names.any(axis=1)[:, None]
    has[0] = True
    totals, posts = has @ np.array(vectors[:history], np.int64), has.sum(axis=1)

    found = meaning.describe(features, post, names, totals, posts)
    expected = of_post(post / LENGTH, names / LENGTH, totals / LENGTH, posts) | of_names(
        features, names[1:] / LENGTH
    )
    assert set(expected) == set(found.dtype.names)
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, abs=2e-3), name
    untitled = meaning.describe(features, post[:0], names, totals, posts)
    assert not any(untitled[name].any() for name in meaning.OF_POST)
