from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy import special

from tagrec.evidence.context import Context
from tagrec.evidence.restriction import Restriction
from tagrec.models import paper
from tagrec.models.paper import conjugate_gradients
from tagrec.state import windows

MODELS = ("tr", "tu", "tru", "trutr")
EVERYTHING = 10**12
ME, HERE = 1, 1
seeded = settings(derandomize=True, deadline=None, max_examples=40)
each_model = pytest.mark.parametrize("model", MODELS)


def context_of(posts, request, *, size=500, barred=()):
    """Posts are (user, resource, tags, snapshot), oldest first."""

    def window(wanted):
        singles = [
            windows.single(time, time, *post[2:]) for time, post in enumerate(posts) if wanted(*post[:2])
        ]
        return reduce(lambda older, new: windows.union(new, older, size), singles, windows.EMPTY)

    return Context(
        user=ME,
        resource=HERE,
        time=len(posts),
        windows={
            "user": window(lambda user, _: user == ME),
            "resource": window(lambda _, resource: resource == HERE),
        },
        window_size=size,
        snapshot=np.array(request, np.int64),
        own_orders=np.flatnonzero([post[:2] == (ME, HERE) for post in posts]),
        restriction=Restriction(np.array(barred, np.int64)),
    )


def mine(*posts):
    return [(ME, 2 + index, tags, snapshot) for index, (tags, snapshot) in enumerate(posts)]


def rank(model, context, k=EVERYTHING):
    tags, scores, *_ = getattr(paper, model)(context, k)
    return list(zip(tags.tolist(), scores.tolist(), strict=True))


def zipf_tags(random, count, vocabulary):
    return list(dict.fromkeys((vocabulary ** random.random(count)).astype(int).tolist()))


@st.composite
def small_contexts(draw):
    """Few tags, so that equal rows, equal classes and one or two classes are all common."""
    tag = st.integers(0, draw(st.integers(0, 8)))
    owner = st.integers(1, 2)
    tags, snapshot = (st.lists(tag, min_size=least).map(lambda ids: [*{*ids}]) for least in (1, 0))
    posts = draw(st.lists(st.tuples(owner, owner, tags, snapshot), max_size=15))
    return context_of(posts, draw(snapshot), size=draw(st.integers(1, 15)))


@st.composite
def large_contexts(draw):
    """More classes than lanes, so that they queue and some stop early."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    features = draw(st.sampled_from([10, 60, 1000]))
    posts = [
        (
            *random.integers(1, 3, 2),
            zipf_tags(random, 5, 300),
            zipf_tags(random, random.integers(12), features),
        )
        for _ in range(draw(st.integers(60, 160)))
    ]
    return context_of(posts, zipf_tags(random, random.integers(1, 20), features))


def assert_matches_liblinear(model, context):
    pytest.importorskip("liblinear")
    from tests.models.liblinear_reference import Reference

    assert dict(rank(model, context)) == pytest.approx(Reference(model, context).sigmoids(), abs=0.001)


@each_model
@seeded
@given(small_contexts())
def test_small_windows_match_liblinear(model, context):
    assert_matches_liblinear(model, context)


@each_model
@settings(seeded, max_examples=8)
@given(large_contexts())
def test_large_windows_match_liblinear(model, context):
    assert_matches_liblinear(model, context)


@each_model
@seeded
@given(small_contexts() | large_contexts(), st.lists(st.integers(0, 30)))
def test_any_top_k_starts_the_whole_ranking_less_the_barred_tags(model, context, barred):
    whole = [(tag, score) for tag, score in rank(model, context) if tag not in barred]
    assert whole == sorted(whole, key=lambda pair: -pair[1])
    barring = replace(context, restriction=Restriction(np.array(barred, np.int64)))
    for k in (0, 1, 5, 10, 50):
        assert rank(model, barring, k) == whole[:k]


@each_model
@pytest.mark.parametrize("request_tags", [[], [7]])
def test_no_examples_give_an_empty_ranking(model, request_tags):
    assert rank(model, context_of([], request_tags)) == []


@pytest.mark.parametrize("request_tags", [[], [99]])
def test_without_known_features_the_most_recent_tag_wins(request_tags):
    context = context_of(mine(([1, 2], [8]), ([1], [8, 9]), ([3], [])), request_tags)
    assert rank("tu", context) == [(3, 0.5), (1, 0.5), (2, 0.5)]


def test_the_joint_window_is_cut_after_my_posts_on_this_resource_are_dropped():
    posts = [
        (ME, 2, [1], []),
        (2, HERE, [2], []),
        (3, HERE, [3], [2]),
        (ME, 3, [4], []),
        (ME, HERE, [5], [2]),
    ]
    assert {tag for tag, _ in rank("tru", context_of(posts, [2], size=3))} == {2, 3, 4}


def test_features_with_no_link_to_the_request_do_not_split_a_tie():
    posts = mine(([1, 2], [8, 9]), ([3], [9]), ([1], [20, 21]), ([1], [20]), ([2], [22]))
    (first, score), (second, equal), _ = rank("tu", context_of(posts, [8]))
    assert (first, second, score) == (2, 1, equal)


@pytest.mark.parametrize("model", ["tru", "trutr"])
@seeded
@given(st.integers(0, 2**32))
def test_classes_that_mirror_each_other_tie_exactly(model, seed):
    """Swapping each tag with its negative leaves the posts and the request as they were."""
    random = np.random.default_rng(seed)

    def signed(count):
        return [int(tag * random.choice([1, -1])) for tag in zipf_tags(random, count, 40)]

    posts = [(signed(4), signed(10)) for _ in range(50)]
    posts += [([-tag for tag in tags], [-tag for tag in snapshot]) for tags, snapshot in posts]
    shuffled = [posts[index] for index in random.permutation(len(posts))]
    scores = dict(rank(model, context_of(mine(*shuffled), range(-12, 13))))
    assert scores == {-tag: score for tag, score in scores.items()}


NASTY = {
    "equal rows": lambda random, post: (range(post % 3, 200), range(32)),
    "one tag": lambda random, post: ([1], zipf_tags(random, 32, 60)),
    "200 tags each": lambda random, post: (random.permutation(204)[:200], zipf_tags(random, 32, 60)),
    "nearly equal rows": lambda random, post: (range(post % 2, 200 - post % 7), random.permutation(32)[:31]),
    "nested rows": lambda random, post: (range(post // 10, post // 10 + 100), range(post // 4)),
    "separable": lambda random, post: (range(post % 2 * 100, post % 2 * 100 + 100), [post % 2, 2, 3 + post]),
}


@pytest.mark.parametrize("shape", NASTY)
def test_nasty_full_windows_converge(shape):
    """LIBLINEAR is slow on these, so the reference is Newton's method on dense matrices."""
    random = np.random.default_rng(0)
    posts = [NASTY[shape](random, post) for post in range(500)]
    ranking = rank("tu", context_of(mine(*posts), range(0, 32, 3)))
    features = np.array([np.isin(range(503), snapshot) for _, snapshot in posts], float)
    request = np.isin(range(503), range(0, 32, 3))
    used = features.any(axis=0)
    features, request = features[:, used], request[used]
    masses = np.array([len(tags) for tags, _ in posts])
    for tag, score in ranking[0], ranking[len(ranking) // 2], ranking[-1]:
        positives, weights = np.array([tag in tags for tags, _ in posts]), np.zeros(len(request))
        for _ in range(20):
            chances = special.expit(features @ weights)
            hessian = np.eye(len(weights)) + features.T * (masses * chances * (1 - chances)) @ features
            weights -= np.linalg.solve(hessian, weights + features.T @ (masses * chances - positives))
        assert special.logit(score) == pytest.approx(weights @ request, abs=0.004)


def test_the_arithmetic_sigmoid_is_accurate():
    margins = np.linspace(-100, 100, 2001)
    assert [conjugate_gradients.sigmoid(margin) for margin in margins] == pytest.approx(
        special.expit(margins), abs=1e-9
    )
