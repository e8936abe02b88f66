"""The addresses of one page share their evidence, and nothing else."""

from random import Random

import pytest

from tagrec.domain.events import Query
from tagrec.domain.identity import tag_id
from tagrec.state import windows
from tests.engine.test_edits import folksonomy
from tests.support import Memory, ledger

PAGES = [
    ["https://example.org/a", "http://www.example.org/a", "https://example.org/a#top"],
    ["doi:10.1000/X", "https://doi.org/10.1000/x"],
    ["https://example.org/a#/route"],
]
HTTPS, HTTP, _ = PAGES[0]
USERS = "ada", "bob", "cy"


def post(user, resource, tags, **fields):
    return {"user": user, "resource": resource, "tags": tags.split(), **fields}


@pytest.mark.parametrize("model", ["fusion", "river", "trutr", "tr", "mptr", "bll"])
def test_what_was_tagged_at_one_address_is_offered_at_another(model):
    others = (post("cy", index, "news") for index in range(3))
    memory = Memory(post("ada", HTTP, "kites"), post("bob", HTTP, "kites"), *others, models=model)
    best = memory.suggest("eve", HTTPS, explain=True).tags[0]
    assert best.tag == "kites"
    assert "on 2 of this resource's 2 posts" in best.reasons


def test_a_user_is_offered_their_tags_from_another_address_and_has_two_pairs():
    memory = Memory(post("ada", HTTP, "kites"), models="mptr")
    assert (memory.tags("ada", HTTP), memory.tags("ada", HTTPS)) == ([], ["kites"])
    memory.apply(post("ada", HTTPS, "kites"))
    assert ledger(memory.engine.state, "ada").keys() == {HTTP, HTTPS}


def random_event(rng, number):
    user, resource = rng.choice(USERS), rng.choice(rng.choice(PAGES))
    marks = {mark: rng.random() < 0.5 for mark in ("private", "replace") if rng.random() < 0.4}
    removals = [*[{"type": "delete", "resource": resource}] * 3, {"type": "forget"}]
    event = rng.choice(removals) if rng.random() < 0.25 else post(user, resource, f"t{number}", **marks)
    return event | {"user": user, "time": number}


@pytest.mark.parametrize("seed", range(10))
def test_a_page_has_just_the_current_posts_that_its_reader_may_see(seed):
    rng, memory, stream = Random(seed), Memory(models="mptr"), []
    for number in range(40):
        stream.append(event := random_event(rng, number))
        if event.get("type") is None:  # so that no privacy outlasts a delete
            known = folksonomy(stream)[event["user"], event["resource"]]
            event["private"] = known[1]
        memory.apply(event)
        reader, page = rng.choice(USERS), rng.choice(PAGES)
        window = memory.engine.context(Query(user=reader, resource=rng.choice(page))).resource_window
        assert sorted(windows.all_tags(window).tolist()) == sorted(
            tag_id(tag)
            for (user, resource), (tags, private) in folksonomy(stream).items()
            if resource in page and (user == reader or not private)
            for tag in tags
        )
