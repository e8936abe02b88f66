"""How often a query goes to the store, and that every field of a post gets everywhere."""

import json
from types import SimpleNamespace

import pytest

from tagrec.domain.events import DETAILS, Post, Query, event_from
from tagrec.engine import Engine
from tagrec.evaluation.last_post import merge
from tagrec.generator import generate_posts
from tagrec.readers import read_events
from tagrec.readers.format import Row
from tagrec.service.export import export
from tagrec.service.installation import Service
from tagrec.state.stored_cells import StoredCells
from tests.support import Memory, drain, messages

POSTS = list(generate_posts(120, users=4))


def test_cold_queries_make_two_trips_and_warm_ones_none(settings):
    def read(addresses):
        trips.append(addresses)
        return service.store.read(addresses)

    def trips_for(engine, *queries):
        trips.clear()
        cells.refresh()
        engine.fetch(queries)
        assert all(engine.answer(prepared).tags for prepared in engine.prepare(queries))
        return len([addresses for addresses in trips if addresses])

    trips, known = [], POSTS[-1]
    with Service(settings) as service:
        service.log.append(
            messages([*POSTS, {"user": "spy", "resource": "r", "tags": ["x"], "private": True}])
        )
        drain(service)
        asked = {"resource": known["resource"], "title": known["title"], "given": ["x"]}
        cases = [
            *((2, [Query(user="ada", model=model, **asked)]) for model in settings.models),
            (2, [Query(user="ada", model="fusion", explain=True, **asked)]),
            (4, [Query(user="ada", explain=True, **asked)]),  # for the user's similar posts
            (
                2,
                [
                    Query(user=post["user"], resource=f"new {at}", title=post["title"])
                    for at, post in enumerate(POSTS)
                ],
            ),
            (3, [Query(user="spy", **asked)]),
            (
                3,
                [Query(user=known["user"], resource=known["resource"])],
            ),  # its title comes from the first trip
        ]
        for most, queries in cases:
            engine = Engine(
                settings,
                cells := StoredCells(SimpleNamespace(read=read, changes_since=service.store.changes_since)),
            )
            assert trips_for(engine, *queries) == len(trips) <= most
            assert trips_for(engine, *queries) == 0


def test_a_new_field_of_a_post_is_a_detail_or_has_rules_of_its_own():
    with_own_rules = "type user resource tags time private replace changed id receipt imported"
    assert Post.model_fields.keys() == {*with_own_rules.split(), *DETAILS}
    assert set(DETAILS) <= set(Row._fields) & Query.model_fields.keys()


@pytest.mark.parametrize("name", DETAILS)
def test_each_detail_reaches_files_the_ledger_the_export_the_models_and_the_protocols(tmp_path, name):
    (table := tmp_path / "table.csv").write_text(f"user,url,tags,{name}\nada,r,a,Said\nada,r,b,")
    events = [json.loads(event.model_dump_json()) for event in read_events(table)]
    memory = Memory(*events, models="mpt")
    assert [json.loads(line)[name] for line in export(memory.engine.state)] == ["Said"] * 2
    assert memory.engine.context(Query(user="ada", resource="r")).details == {name: "Said"}
    assert [getattr(post, name) for _, post in merge(map(event_from, events), "it")] == ["Said"]
