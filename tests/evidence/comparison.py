"""Puts the same posts and queries to the product and to the references."""

from typing import NamedTuple

import numpy as np

from tagrec.domain.identity import tag_id
from tests.evidence.adapter import product_evidence
from tests.evidence.references import (
    candidates,
    everyone,
    given,
    mentions,
    own,
    post,
    resource,
    variants,
    words,
)
from tests.evidence.references.scene import History, Scene
from tests.support import Memory

SOURCES = candidates, own, resource, words, everyone, given, mentions, variants
TOLERANCE = 5e-7  # four steps of a float32 near 1; the largest difference seen is one step


class Case(NamedTuple):
    """One query. `actual` and `expected` have a list of values for each feature and post feature."""

    query: dict
    scene: Scene
    promises: dict[str, float]  # of all tags that could be candidates, by the references
    chosen: list[str]  # by the product
    actual: dict[str, list[float]]
    expected: dict[str, list[float]]


def cases(steps, settings):
    memory, history = Memory(models="fusion", **settings), History(**settings)
    for kind, fields in steps:
        if kind == "post":
            memory.apply(fields)
            history.add(fields)
        else:
            yield _case(fields, history.scene(fields), *product_evidence(memory, fields))


def _case(query, scene, tag_ids, features, post_features):
    promises = candidates.promises(scene)
    spellings = {tag_id(tag): tag for tag in promises}
    assert set(tag_ids) <= spellings.keys(), f"a candidate is barred or not in sight: {query}"
    # Rounding decides between equal promises, so the references describe the product's choice, in its order.
    chosen = [spellings[tag] for tag in tag_ids]
    actual = features | {name: [value] for name, value in post_features.items()}
    expected = {name: [] for name in features} | {
        name: [value] for name, value in post.features(scene).items()
    }
    for source in SOURCES:
        for row in source.features(scene, {tag: promises[tag] for tag in chosen}):
            for name, value in row.items():
                expected.setdefault(name, []).append(value)
    return Case(query, scene, promises, chosen, actual, expected)


def agree(actual, expected):
    if len(actual) != len(expected):
        return False
    return np.allclose(actual, np.array(expected, float), rtol=TOLERANCE, atol=TOLERANCE)


def disagreements(case):
    """The product's values and the reference's, for each feature in which they differ."""
    both = {name: (values, case.expected.get(name, [])) for name, values in case.actual.items()}
    return {name: values for name, values in both.items() if not agree(*values)}


def chose_the_most_promising(case):
    best = sorted(map(case.promises.get, candidates.chosen(case.scene, case.promises)), reverse=True)
    each_once = len(set(case.chosen)) == len(case.chosen)
    return each_once and agree([case.promises[tag] for tag in case.chosen], best)
