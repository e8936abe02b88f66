"""Long edits, which others pass."""

import random
from contextlib import closing

import pytest

from tagrec.domain.events import Query
from tagrec.domain.identity import user_id
from tagrec.engine import Engine, own_tags
from tagrec.service.consumer import Consumer
from tagrec.service.export import export
from tagrec.service.installation import Service
from tagrec.settings import Settings
from tagrec.state.cells import ONLY, PUBLIC
from tagrec.state.stored_cells import StoredCells
from tests.faults import eventful
from tests.servers import wait_until
from tests.support import Memory, changed, drain, ledger, messages, on_every_store, serving, shorten_turns

EDITS = pytest.mark.parametrize("edit", [{"type": "forget"}, {"type": "rename", "from": "a", "to": "b"}])


def posts(count, tag="a", user="ada"):
    return [{"user": user, "resource": f"{tag}{at}", "tags": [tag], "time": at} for at in range(count)]


@on_every_store
@EDITS
def test_others_pass_a_long_edit_and_its_users_later_events_wait(settings, monkeypatch, edit):
    shorten_turns(monkeypatch, pairs=10)
    later = [edit | {"user": "ada", "receipt": 1}, {"user": "ada", "resource": "a7", "tags": ["a"]}]
    with Service(changed(settings, models="mpt")) as service, closing(service.log.reader()) as reader:
        service.log.append(messages(posts(100)))
        drain(service, reader)
        consumer = Consumer(service)
        ends = service.log.append(
            messages([*later, {"user": "bob", "resource": "r", "tags": ["x"], "receipt": 2}])
        )
        wait_until(lambda: consumer.step(reader))
        assert ledger(service.state(), "bob")
        assert [service.awaited(ends, [user_id(user)])[0] for user in ("ada", "bob")] == [2, 0]
        assert (service.metrics()["lag"], service.receipt(1).lag, service.receipt(2).lag) == (2, 1, 0)
        before = service.receipt(1).progress
        consumer.step(reader)
        assert service.receipt(1).progress > before
        drain(service, reader)  # as another consumer, which starts the edit again
        assert service.receipt(1).counts == {"events": 1, "matched": 100}
        assert ledger(service.state(), "ada") == ledger(Memory(*posts(100), *later).engine.state, "ada")


@EDITS
def test_completion_follows_each_turn_of_a_long_edit(settings, monkeypatch, edit):
    shorten_turns(monkeypatch, pairs=10)
    tagged = [post | {"tags": ["a", f"b{post['time']}"]} for post in posts(40)]
    query = Query(user="ada", prefix="b", k=100, time=100)
    with Service(changed(settings, models="mpt")) as service, closing(service.log.reader()) as reader:
        service.log.append(messages(tagged))
        drain(service, reader)
        warm, consumer = Engine(service.settings, StoredCells(service.store)), Consumer(service)
        first, ends = warm.suggest(query), service.log.append(messages([edit | {"user": "ada"}]))
        while service.behind(ends):
            consumer.step(reader)
            warm.state.cells.refresh()
            assert warm.suggest(query) == Engine(service.settings, StoredCells(service.store)).suggest(query)
        assert warm.suggest(query) != first


@pytest.mark.parametrize("seed", range(3))
def test_whoever_has_each_turn_the_outcome_is_that_of_one_replay(settings, monkeypatch, seed):
    rng, events = random.Random(seed), eventful(600, seed)
    for event in events:
        event["user"] = f"user {user_id(event['user']) % 4}"
    calm = Memory(*events, models="mpt").engine.state
    shorten_turns(monkeypatch, pairs=3)
    with (
        Service(changed(settings, models="mpt", batch=50)) as service,
        closing(service.log.reader()) as reader,
    ):
        ends, consumers = service.log.append(messages(events)), [Consumer(service), Consumer(service)]
        while service.behind(ends):
            consumers[rng.random() < 0.2].step(reader)
        state = service.state()
        assert state.turns.read(ONLY) > 20
        assert sorted(export(state)) == sorted(export(calm))
        for name in "profiles", "tag":
            table = calm.cells.tables[name]
            expected = {id: cell for id, cell in table.owned_by(PUBLIC).items() if cell != table.codec.empty}
            assert state.cells.tables[name].owned_by(PUBLIC) == expected


@EDITS
def test_waiting_for_a_long_edit_ends_when_it_is_in_effect(settings, monkeypatch, edit):
    shorten_turns(monkeypatch, pairs=2)
    with serving(changed(settings, models="mpt")) as http:
        for events in posts(200), [edit | {"user": "ada"}]:
            assert http.post("/v1/events?wait=true", json=events).status_code == 200
        assert "a" not in [one["tag"] for one in http.get("/v1/tags?user=ada").json()["tags"]]


def test_a_rename_reads_only_the_posts_that_have_the_tag(tmp_path, monkeypatch):
    def read(addresses):
        pairs.extend(address for address in addresses if address[0] == "pairs")
        return unwatched(addresses)

    monkeypatch.setattr(own_tags, "PAGE_BYTES", 7 * own_tags.ID.size)
    with Service(Settings(data=tmp_path, models="mpt")) as service:
        service.log.append(messages([*posts(30), *posts(300, tag="other")]))
        drain(service)
        pairs, unwatched, service.store.read = [], service.store.read, read
        service.store.ids = service.store.scan = None
        service.log.append(
            messages([{"type": "rename", "user": "ada", "from": "a", "to": "b", "receipt": 1}])
        )
        drain(service)
        assert len(pairs) == service.receipt(1).counts["matched"] == 30


def test_a_forget_of_an_unknown_user_rewrites_no_file(tmp_path):
    with Service(Settings(data=tmp_path, models="mpt")) as service:
        rewrites = []
        service.store.scrub = lambda: rewrites.append("store")
        service.log.erase = lambda markers: rewrites.append("log")
        for user in "nobody", "nobody", "ada":
            assert not rewrites
            service.log.append(messages([*posts(1), {"type": "forget", "user": user}]))
            drain(service)
        assert rewrites == ["store", "log"]


def test_a_long_forget_leaves_no_byte_in_the_files_nor_do_rows_that_waited_for_it(tmp_path, monkeypatch):
    shorten_turns(monkeypatch, pairs=5)
    rows = [post | {"receipt": 1} for post in posts(50, tag="~secret~", user="~ada~")]
    with Service(Settings(data=tmp_path, models="mpt", batch=20)) as service:
        service.log.append(messages([*rows, {"type": "forget", "user": "~ada~"}, *rows]))
        drain(service)
        stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"~secret~" not in stored and b"~ada~" not in stored
