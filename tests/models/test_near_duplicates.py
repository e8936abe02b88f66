"""A ranking shows one tag of a family, unless posts really have both."""

from random import Random

import pytest

from tagrec.domain.events import Query, event_from
from tagrec.domain.identity import tag_id
from tagrec.evaluation.replay import replay
from tagrec.models.rules import best_candidates
from tagrec.settings import Settings
from tests.evidence.histories import random_steps
from tests.evidence.references import own
from tests.evidence.references.scene import History, family_of
from tests.evidence.references.variants import go_together
from tests.support import Memory

BOTH = "ebook,ebooks"
APART = ["ebook", "ebooks"] * 6


def posts(user, *tag_lists, **fields):
    return [
        {"user": user, "resource": f"{user} {index}", "tags": tags.split(","), **fields}
        for index, tags in enumerate(tag_lists)
    ]


def test_a_list_holds_one_of_a_family_and_is_still_full():
    memory = Memory(*posts("ada", "a", "b", *["heatmap", "heatmaps", "heat-map"] * 3))
    best, *rest = memory.tags("ada", k=3, title="Heatmaps")
    assert best.startswith("heat") and sorted(rest) == ["a", "b"]


def test_a_given_tag_bars_its_family_and_an_excluded_one_does_not():
    memory = Memory(*posts("ada", *APART))
    assert memory.tags("ada", given=["ebook"]) == memory.tags("ada", "ada 0") == []
    assert memory.tags("ada", exclude=["ebook"]) == ["ebooks"]


@pytest.mark.parametrize(
    ("history", "together"),
    [
        ([BOTH] * 3, True),
        ([BOTH] * 3 + ["ebook"] * 30, True),
        ([BOTH] * 3 + APART * 2, False),
        ([BOTH], False),  # though it is in four windows
    ],
)
def test_tags_that_really_go_together_are_both_shown(history, together):
    memory = Memory(*posts("ada", *history, title="Free reading"))
    for user in "ada", "eve":
        assert len({*memory.tags(user, "ada 0" * (user == "eve"))} & {*APART}) == 1 + together
        assert ("ebooks" in memory.tags(user, given=["ebook"], title="Free reading")) == together


def test_private_posts_count_only_for_their_author():
    memory = Memory(*posts("ada", *[BOTH] * 5, private=True), *posts("bob", "ebook", "ebooks"))
    assert (len(memory.tags("ada")), len(memory.tags("bob"))) == (2, 1)


def test_the_users_own_tag_is_the_one_that_is_shown():
    crowd = [{"user": index, "resource": "r", "tags": ["ebooks"]} for index in range(20)]
    memory = Memory(*posts("ada", "e-book", *map(str, range(30))), *crowd)
    assert [tag for tag in memory.tags("ada", "r", title="Ebooks") if "book" in tag] == ["e-book"]


def test_a_tag_that_is_typed_in_full_keeps_its_score():
    memory = Memory(*posts("ada", "ebook", *["ebooks"] * 9))
    assert memory.tags("ada", prefix="eb", min_score=1e-9) == ["ebooks"]
    assert memory.tags("ada", prefix="EBook", min_score=1e-9) == ["ebooks", "ebook"]
    assert memory.tags("ada", prefix="ebooks", given=["ebook"], min_score=1e-9) == ["ebooks"]


def test_posts_are_scored_by_the_same_rule():
    history, ranked = posts("ada", *APART), {}
    replay(Settings(models="fusion"), map(event_from, history), ranked.__setitem__)
    assert {len(ranked[index]["fusion"]) for index in range(1, len(history))} == {1}


def test_the_commonest_variant_on_the_resource_speaks_for_the_users_own():
    crowd = [{"user": index, "resource": "r", "tags": ["ebooks"]} for index in range(3)]
    engine = Memory(*posts("ada", "ebook"), *posts("bob", "e-book"), *crowd).engine
    evidence = engine.pipeline.evidence(engine.context(Query(user="ada", resource="r")), "fusion")
    of = dict(zip(evidence.tags.tolist(), evidence.features, strict=True))
    assert of[tag_id("ebook")]["variant_offered"] == of[tag_id("ebooks")]["resource_share"] > 0


def plainly_ranked(scene, scores):
    own_tags, shown = set(own.tags(scene)), []
    for tag in sorted(scores, key=lambda tag: (tag not in own_tags, -scores[tag])):
        relatives = [other for other in [*scene.given, *shown] if family_of(other) == family_of(tag)]
        if all(go_together(scene, tag, other) for other in relatives):
            shown.append(tag)
    return shown


@pytest.mark.parametrize("seed", range(6))
def test_any_scores_give_the_plain_rules_ranking(seed):
    rng, sizes = Random(seed), {"window": 40, "word_window": 6, "snapshot": 5}
    memory, history = Memory(models="fusion", **sizes), History(**sizes)
    for kind, fields in random_steps(rng, posts=120, queries=30):
        if kind == "post":
            memory.apply(fields)
            history.add(fields)
            continue
        scene, context = history.scene(fields), memory.engine.context(Query(**fields))
        evidence = memory.engine.pipeline.evidence(context, "fusion")
        spellings = {tag_id(tag): tag for tag in [*scene.uses, *scene.spelled]}
        # With the user's own tags first, no scores change places.
        scores = evidence.features["used"].astype(float) + [rng.random() for _ in evidence.tags]
        expected = plainly_ranked(scene, dict(zip(map(spellings.get, evidence.tags), scores, strict=True)))
        for k in 0, 1, 7, 2**63 - 1:
            ranking = best_candidates(context, evidence, scores, k, prefer_own_variants=True)
            assert [spellings[tag] for tag in ranking.tags] == expected[:k]
        assert sorted([*ranking.tags, *ranking.withheld]) == sorted(evidence.tags)
