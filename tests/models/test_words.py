"""What titles, addresses and prefixes offer: new keywords, and tags that are spelled a little differently."""

from functools import partial
from random import Random
from string import ascii_letters, digits

import pytest

from tagrec.domain.identity import user_id
from tagrec.state.cells import PUBLIC
from tagrec.state.habits import Habits
from tests import support

Memory = partial(support.Memory, models="fusion")


def posts(user, *tag_lists, **fields):
    return [
        {"user": user, "resource": f"{user} {tags} {index}", "tags": tags.split(","), **fields}
        for index, tags in enumerate(tag_lists)
    ]


def crowd(user, start="topic"):
    """More well-used tags than there are candidates."""
    return posts(user, *(",".join(f"{start}{(3 * at + one) % 90}" for one in range(3)) for at in range(120)))


def rename(user, old, new):
    return {"type": "rename", "user": user, "from": old, "to": new}


def test_a_titles_keywords_are_never_crowded_out():
    memory = Memory(*crowd("ada"))
    assert "rust" in memory.tags("ada", title="Learn Rust", k=100)
    assert {"rust", "ownership"} <= {*memory.tags("ada", title="Rust ownership", k=100)}
    assert "rust" not in memory.tags("ada", title="Learn Rust", k=100, exclude=["rust"])


@pytest.mark.parametrize(
    ("title", "tags"),
    [
        ("A Beginner's Guide to Machine Learning with Python", "machine learning, python"),
        ("Web design for the computer", "web design, computer"),
        ("War and Peace", "war, peace"),
        ("What is AI? Ask MIT", "ai, mit"),
        ("10 tips for Node.js, C++ and Go", "node.js, c++, go"),
        ("Wie man Brot mit Sauerteig backt", "brot, sauerteig"),
        ("Kochen mit Kindern", "kochen, kindern"),
        ("Une recette pour les crêpes", "recette, crêpes"),
        ("L'histoire de l'Europe", "histoire, europe"),
        ("Cómo hacer una paella para la familia", "paella, familia"),
        ("Как выбрать ноутбук для работы", "ноутбук, работы"),
        ("Война и мир", "война, мир"),
        ("İstanbul'da IŞIK ve gölge", "istanbul, ışık, gölge"),
        ("はじめての機械学習入門とデータ", "機械学習, 入門, データ"),
    ],
)
def test_a_newcomer_gets_only_the_titles_keywords(title, tags):
    assert {*Memory().tags("ada", title=title)} == {*tags.split(", ")}


@pytest.mark.parametrize(
    ("address", "title", "tags"),
    [
        ("https://en.wikipedia.org/wiki/Machine_learning", "", ["machine learning"]),
        ("https://en.wikipedia.org/wiki/Sourdough", "Sourdough - Wikipedia", ["sourdough"]),
        ("https://ru.wikipedia.org/wiki/Борщ", "Борщ — Википедия", ["борщ"]),
        ("https://github.com/pallets/flask", "", ["flask"]),
        ("https://www.youtube.com/watch?v=k4vbhk8e", "", []),
        ("https://youtu.be/k4vbhk8e", "", []),
        ("https://news.example.com/item?id=123", "", []),
        ("https://example.com/en/index.html", "", []),
    ],
)
def test_an_address_offers_its_subject_or_nothing(address, title, tags):
    for query in (address, title), (address, title or address), (address, title or address[8:]):
        assert Memory().tags("ada", query[0], title=query[1]) == tags
    assert title or Memory().tags("ada", "an id", title=address) == tags


def test_random_keys_are_hardly_ever_offered():
    rng, memory = Random(1), Memory()
    keys = ["".join(rng.choices(ascii_letters + digits + "-_", k=11)) for _ in range(300)]
    assert sum(bool(memory.tags("ada", f"https://example.org/{key}")) for key in keys) <= 6


@pytest.mark.parametrize(
    ("history", "phrase"),
    [
        (posts("ada", "web-design,css"), "machine-learning"),
        (posts("ada", "web_design,open_data,sci-fi"), "machine_learning"),
        (posts("ada", "css"), "machine learning"),
        (crowd("ada"), "machinelearning"),
        (posts("bob", "web-design"), "machine learning"),
    ],
)
def test_a_phrase_is_in_its_users_style(history, phrase):
    assert phrase in Memory(*history).tags("ada", title="Machine learning", k=100)


MENTIONS = [
    ("éditeur", "Un editeur"),
    ("editeur", "Un éditeur"),
    ("istanbul", "İstanbul"),
    ("ışık", "IŞIK"),
    ("ёлка", "Елка"),
    ("versicherung", "Krankenversicherung"),
    ("versicherung", "Versicherungsvertrag"),
    ("dev/python", "Python"),
]


@pytest.mark.parametrize(("tag", "title"), MENTIONS)
def test_a_loose_mention_lifts_a_tag_above_the_others(tag, title):
    memory = Memory(*posts("ada", tag, "news", "travel", "music", "garden"))
    for user in "ada", "eve":
        used = [one for one in memory.tags(user, title=title) if one in (tag, "travel", "music", "garden")]
        assert used[0] == tag


@pytest.mark.parametrize(("tag", "title"), MENTIONS)
def test_a_loose_mention_finds_a_tag_in_a_crowd_or_a_closed_vocabulary(tag, title):
    memory = Memory(*posts("ada", tag), *crowd("ada"))
    assert tag not in memory.tags("ada", title="Gardening", k=100)
    assert tag in memory.tags("ada", title=title, k=100)
    assert Memory(allowed_tags=[tag, "other"]).tags("ada", title=title) == [tag]


def test_a_title_coins_no_other_spelling_of_its_users_tag():
    assert Memory(*posts("ada", "éditeur")).tags("ada", title="Un editeur") == ["éditeur"]


def test_a_particle_of_another_language_mentions_no_tag():
    memory = Memory(*posts("ada", "mit", "news", "travel"))
    assert memory.tags("eve", title="Brot mit Sauerteig")[-1] == "mit"
    assert memory.tags("eve", title="Kochen am MIT")[0] == "mit"


def test_habits_are_private_and_leave_with_their_tags():
    memory = Memory(*(secret := posts("ada", "dev/éditeur,web-design", private=True)))
    assert memory.tags("eve", title="Editeur") == ["editeur"]
    memory.apply({"type": "delete", "user": "ada", "resource": secret[0]["resource"]})
    assert memory.engine.state.habits.read((PUBLIC, user_id("ada"))) == Habits()


@pytest.mark.parametrize(
    ("prefix", "tag"),
    [("edi", "éditeur"), ("Afr", "África"), ("iz", "İzmir"), ("script", "javascript"), ("sql", "mysql")],
)
def test_a_prefix_completes_loosely(prefix, tag):
    assert Memory(*posts("ada", tag, "other")).tags("ada", prefix=prefix) == [tag]


@pytest.mark.parametrize("model", ["fusion", "mptru"])
def test_true_prefixes_come_before_matches_inside_a_word(model):
    memory = Memory(*posts("ada", "scripting"), *crowd("ada", "javascript"), models=model)
    assert memory.tags("ada", prefix="script", k=1) == ["scripting"]
    assert memory.tags("ada", prefix="script", k=3)[0] == "scripting"
    assert len(memory.tags("ada", prefix="script", k=200)) == 91


def test_an_old_name_completes_to_the_new_one_for_its_user_alone():
    memory = Memory(*posts("ada", "js"), *posts("bob", "javascript"), rename("ada", "js", "javascript"))
    assert memory.tags("ada", prefix="js") == ["javascript"]
    assert memory.tags("bob", prefix="js") == []
    memory.apply(rename("ada", "javascript", "ecmascript"))
    assert memory.tags("ada", prefix="js") == ["ecmascript"]


def test_forgetting_takes_habits_and_old_names():
    memory = Memory(*posts("ada", "dev/éditeur,js", "Dev/Éditeur"), rename("ada", "js", "java_script"))
    habits, key = memory.engine.state.habits, (PUBLIC, user_id("ada"))
    assert habits.read(key).by_mention
    memory.apply({"type": "forget", "user": "ada"})
    assert habits.codec.encode(habits.read(key)) is None
    memory.apply(*posts("ada", "java_script"))
    assert memory.tags("ada", prefix="js") == []
