"""What a tagging form needs of the default model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagrec.domain.events import event_from
from tagrec.domain.identity import FAMILY_SHIFT, tag_id
from tagrec.evaluation.replay import replay
from tagrec.generator import generate_posts
from tagrec.models import NAMES, STATELESS
from tagrec.settings import Settings
from tests.support import WITHOUT_ENCODER, Memory


def posts(user, *tag_lists, **fields):
    return [
        {"user": user, "resource": f"{user} {tags} {index}", "tags": tags.split(","), **fields}
        for index, tags in enumerate(tag_lists)
    ]


def test_it_beats_the_other_models_that_need_no_encoder():
    models = replay(Settings(models=WITHOUT_ENCODER), map(event_from, generate_posts(600)))["models"]
    assert max(models, key=lambda name: models[name]["f1_plus"]) == "fusion"


def test_scores_are_probabilities():
    memory, scores, taken = Memory(models="fusion"), [], []
    for index, post in enumerate(generate_posts(4000, seed=3)):
        if index >= 2000:
            for one in memory.suggest(
                post["user"], post["resource"], 5, title=post["title"], time=post["time"]
            ).tags:
                scores.append(one.score)
                taken.append(one.tag in post["tags"])
        memory.apply(post)
    bins = (np.array(scores) * 10).astype(int)
    assert np.abs(np.bincount(bins, np.subtract(scores, taken))).sum() / len(scores) < 0.03


def test_the_very_first_post_gets_its_titles_words():
    assert set(Memory().tags("ada", "r", title="The art of sourdough")) == {"art", "sourdough"}


@pytest.mark.parametrize(
    ("tag", "query"),
    [
        ("machine-learning", {"title": "Machine Learning for all"}),
        ("fermentation", {"title": "Why has it stopped fermenting?"}),
        ("haskell", {"resource": "https://example.org/learn/haskell/"}),
        ("c++", {"title": "Modern C++ idioms"}),
        ("stout", {"title": "A question", "text": "How long does a stout keep? This stout is old."}),
        ("機械学習", {"title": "はじめての機械学習入門"}),
        ("数据库", {"title": "如何选择数据库系统"}),
        ("อาหาร", {"title": "สูตรอาหารไทยง่ายๆ"}),
        ("рецепты", {"title": "Лучшие рецепты недели"}),
        ("हिन्दी", {"title": "हिन्दी व्याकरण"}),
    ],
)
def test_a_tag_that_the_post_mentions_leads(tag, query):
    memory = Memory(*posts("ada", tag, "c", "news", tag, "travel", "music"), *posts("bob", "garden"))
    assert memory.tags("eve", **query)[0] == tag


def test_given_tags_sharpen_the_rest():
    memory = Memory(*posts("ada", *["python,django", "bread,oven", "bread,oven", "rust,cargo"] * 8))
    assert memory.tags("ada", given=["Python"])[0] == "django"
    assert memory.tags("eve", given=["rust"])[0] == "cargo"
    assert "python" not in memory.tags("ada", given=["Python"])


@pytest.mark.parametrize("model", NAMES)
def test_completion_reaches_past_the_window_and_into_later_words(model):
    history = posts("ada", "deep learning", "lead", "clean", *[f"t{index}" for index in range(8)])
    memory = Memory(*history, *posts("bob", "Leather"), window=4, models=model)
    assert sorted(memory.tags("ada", prefix="LEA")) == ["Leather", "deep learning", "lead"]
    assert memory.tags("ada", prefix="deep l") == ["deep learning"]
    assert sorted(memory.tags("ada", prefix="lea", exclude=["lead"])) == ["Leather", "deep learning"]


def test_completion_is_ranked_by_the_model_and_is_not_cut_short():
    memory = Memory(*posts("ada", "pytest", *["python"] * 3, *[f"py{index}" for index in range(90)]))
    assert memory.tags("ada", prefix="py", title="Fixtures in pytest")[0] == "pytest"
    assert len(memory.tags("ada", prefix="py", k=200)) == 92


def test_min_score_abstains():
    memory = Memory(*posts("ada", *[f"inbox,t{index}" for index in range(30)]))
    assert memory.tags("ada", min_score=0.5) == ["inbox"]
    assert memory.tags("ada", min_score=1) == []


@pytest.mark.parametrize("model", ["fusion", "river", "trutr", "bll"])
def test_lists_apply_before_the_cut(model):
    history = posts("ada", *["a,b,c,d,e"] * 3)
    assert len({*Memory(*history, models=model, blocked_tags="A,b").tags("ada", k=3)} & {*"cde"}) == 3
    assert sorted(Memory(*history, models=model, allowed_tags="d,e").tags("ada", title="Kites")) == ["d", "e"]
    assert Memory(*history, models=model).tags("ada", k=1, exclude=[*"abce"]) == ["d"]


def test_lists_apply_in_scoring_too():
    ranked = {}
    replay(Settings(blocked_tags="a"), map(event_from, posts("ada", "a,b", "a,b")), ranked.__setitem__)
    assert all(ranking == ["b"] for ranking in ranked[1].values())


def test_a_closed_vocabulary_offers_its_unused_tags_by_the_title():
    memory = Memory(allowed_tags='["Red Wine", "salt, pepper"]')
    assert memory.tags("ada", title="Which red wines age well?") == ["Red Wine"]
    assert memory.tags("ada", prefix="pep") == ["salt, pepper"]


def test_reasons_are_in_words():
    memory = Memory(*posts("ada", "kites", "x", "y"), {"user": "bob", "resource": "r", "tags": ["wind"]})
    reasons = {one.tag: one.reasons for one in memory.suggest("ada", "r", title="Kites", explain=True).tags}
    assert {"in the title", "you used it 3 posts ago"} <= set(reasons["kites"])
    assert reasons["wind"][0] == "on this resource's one post"
    assert all(reasons.values())
    assert all(
        one.reasons
        for model in STATELESS
        for one in memory.suggest("ada", "r", model=model, explain=True).tags
    )


def test_the_users_own_tag_comes_before_a_near_duplicate():
    crowd = [{"user": index, "resource": "r", "tags": ["fonts"]} for index in range(20)]
    memory = Memory(*posts("ada", "font", *[f"t{index}" for index in range(100)]), *crowd)
    assert memory.tags("ada", "r", title="Free fonts")[0] == "font"
    assert memory.tags("eve", "r", title="Free fonts")[0] == "fonts"


@pytest.mark.parametrize(
    ("one", "other", "related"),
    [
        ("web fonts", "Web-Font", True),
        ("library", "libraries", True),
        ("movie", "movies", True),
        ("box", "boxes", True),
        ("class", "classes", True),
        ("new", "news", False),
        ("c", "c#", False),
        ("cs", "css", False),
    ],
)
def test_families(one, other, related):
    assert (tag_id(one) >> FAMILY_SHIFT == tag_id(other) >> FAMILY_SHIFT) == related


prose = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=40)


@given(prose, prose, prose, prose)
def test_any_text_gets_finite_scores(title, text, tag, prefix):
    post = {
        "user": "ada",
        "resource": f"https://example.org/{text}",
        "tags": [tag],
        "title": title,
        "text": text,
    }
    memory = Memory(post, post | {"resource": "s"}, models="fusion")
    for query in {"given": [tag]}, {"prefix": prefix}:
        answer = memory.suggest("bob", post["resource"], title=title, text=text, explain=True, **query)
        assert all(0 <= one.score <= 1 for one in answer.tags)
