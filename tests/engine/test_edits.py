"""Edits, removals, erasure, export and rebuild."""

import json
import random
from collections import Counter
from contextlib import closing

import pytest
import redis
from hypothesis import given
from hypothesis import strategies as st

from tagrec.domain.events import Query, decode_event
from tagrec.domain.identity import fold, resource_id, tag_id, user_id
from tagrec.engine import Engine
from tagrec.generator import generate_posts
from tagrec.service.export import export
from tagrec.service.installation import Service
from tagrec.settings import Settings
from tagrec.state import windows
from tagrec.state.cells import PUBLIC
from tagrec.state.stored_cells import StoredCells
from tests.support import Memory, Running, changed, drain, messages, run, write_lines

users, resources, tags = st.sampled_from("ab"), st.sampled_from("rst"), st.sampled_from(["x", "X", "y", "z"])
optional = {
    "private": st.booleans(),
    "replace": st.booleans(),
    "title": st.sampled_from(["", "x kite", "sail"]),
}
events = st.lists(
    st.one_of(
        *[
            st.fixed_dictionaries(
                {"user": users, "resource": resources, "tags": st.lists(tags, max_size=3)}, optional=optional
            )
        ]
        * 2,
        st.fixed_dictionaries({"type": st.just("delete"), "user": users, "resource": resources}),
        st.fixed_dictionaries({"type": st.just("rename"), "user": users, "from": tags, "to": tags}),
        st.fixed_dictionaries({"type": st.just("forget"), "user": users}),
    ),
    max_size=20,
).map(lambda drawn: [event | {"time": time} for time, event in enumerate(drawn)])


def folksonomy(stream):
    """What the events mean, as plainly as it can be said: each pair's tags and privacy."""
    pairs = {}
    for event in stream:
        own = [pair for pair in pairs if pair[0] == event["user"]]
        match event.get("type"):
            case None:
                had, private = pairs.get(key := (event["user"], event["resource"]), (set(), False))
                kept = set() if event.get("replace") else had
                pairs[key] = kept | set(map(fold, event.get("tags", []))), event.get("private", private)
            case "rename":
                for pair in own:
                    if fold(event["from"]) in (had := pairs[pair][0]):
                        had.remove(fold(event["from"]))
                        had.add(fold(event["to"]))
            case _:
                for pair in own:
                    if event.get("resource", pair[1]) == pair[1]:
                        del pairs[pair]
    return pairs


def assignments(state, kind, owner):
    pairs = {order: key for key, pair in state.ledger.items() for order in pair.orders()}
    return {
        (*pairs[window[entry + windows.ORDER]], tag)
        for window in state.windows[kind].owned_by(owner).values()
        for entry in windows.entries(window).tolist()
        for tag in window[windows.tags_at(window, entry)].tolist()
    }


@given(events)
def test_every_window_and_count_follows_the_edits(stream):
    state, expected = (
        Memory(*stream, models="mpt").engine.state,
        {PUBLIC: set(), user_id("a"): set(), user_id("b"): set()},
    )
    for (user, resource), (its_tags, private) in folksonomy(stream).items():
        expected[user_id(user) if private else PUBLIC] |= {
            (user_id(user), resource_id(resource), tag_id(tag)) for tag in its_tags
        }
    assert assignments(state, "user", PUBLIC) == set().union(*expected.values())
    for owner, its in expected.items():
        assert assignments(state, "resource", owner) == assignments(state, "everyone", owner) == its
        assert assignments(state, "word", owner) == {one for one in its if state.ledger[one[:2]].title}
        counts = Counter({tag: uses.count for tag, uses in state.tags.owned_by(owner).items()})
        assert counts == Counter(tag for *_, tag in its)


def post(user, resource, tags, time, **fields):
    return {"user": user, "resource": resource, "tags": tags.split(), "time": time, **fields}


REMOVALS = [
    post("ada", "old", "", 900, replace=True),
    {"type": "delete", "user": "ada", "resource": "old", "time": 900},
    {"type": "rename", "user": "ada", "from": "regret", "to": "t1", "time": 900},
    {"type": "forget", "user": "ada", "time": 900},
]


@pytest.mark.parametrize("removal", REMOVALS, ids=["replace", "delete", "rename", "forget"])
def test_a_removal_reaches_old_posts_and_an_old_export_does_not_undo_it(settings, removal):
    def anyone_sees_it(*stream):
        service.log.append(messages(stream))
        drain(service, reader)
        engine = Engine(settings, StoredCells(service.store))
        queries = [("bob", {"resource": "old"}), ("bob", {"title": "Kites"}), ("ada", {"prefix": "reg"})]
        return [
            "regret" in [one.tag for one in engine.suggest(Query(user=user, **query)).tags]
            for user, query in queries
        ]

    settings, old = changed(settings, window=5), post("ada", "old", "regret", 1, title="Kites")
    with Service(settings) as service, closing(service.log.reader()) as reader:
        assert (
            anyone_sees_it(old, *(post("ada", index, f"t{index}", 2 + index) for index in range(9)))
            == [True] * 3
        )
        assert anyone_sees_it(removal) == [False] * 3
        assert anyone_sees_it(old) == [False] * 3
        assert service.metrics()["stale"] == 1
        assert anyone_sees_it(old | {"time": 901}) == [True] * 3


def stored_bytes(settings):
    if not settings.redis:
        return b"".join(path.read_bytes() for path in settings.data.iterdir())
    with redis.from_url(settings.redis.get_secret_value()) as client:
        keys = client.scan_iter(f"{settings.name}:*", _type="hash")
        return b"".join(key + b"".join(client.hvals(key)) for key in keys)


def test_forgetting_leaves_no_trace_in_any_file(settings):
    rng, stream = random.Random(0), []
    for one in generate_posts(2500, users=12):
        mark = f"~{one['user']}~"
        marked = {"user": mark, "title": f"{one['title']} {mark}", "text": mark * rng.choice([0, 1, 30, 500])}
        marked["tags"] = [*one["tags"], f"{mark}/éditeur"]
        stream.append(one | marked | {"private": rng.random() < 0.2})
    with (
        Service(changed(settings, models="mpt", batch=100)) as service,
        closing(service.log.reader()) as reader,
    ):
        service.log.append(messages([*stream, stream[0] | {"unknown": 1}]))
        for user in dict.fromkeys(one["user"] for one in stream):
            drain(service, reader)
            assert user.encode() in stored_bytes(settings)
            service.log.append(
                messages(
                    [{"user": "other", "resource": "r", "tags": ["a"]}, {"type": "forget", "user": user}]
                )
            )
            drain(service, reader)
            assert user.encode() not in stored_bytes(settings)


def exported(service):
    return [json.loads(line) for line in export(service.state())]


def test_an_export_makes_the_same_ledger_elsewhere(settings, tmp_path):
    large = [str(index).rjust(255, "x") for index in range(200)]
    stream = [
        *generate_posts(100, users=5),
        post("ada", "r", "a b", 5, private=True, title="T\u2028"),
        post("ada", "r", "c", 9, text="notes"),
        post("ada", "untagged", "", -7),
        post("bob", "r", "a", 6),
        {"type": "rename", "user": "ada", "from": "b", "to": "B2"},
        {"type": "delete", "user": "bob", "resource": "r"},
        post("cy", "large", " ".join(large), 1),
        post("cy", "large", "", 2, text="\x01" * 4000),
    ]
    with Service(settings) as service, Service(Settings(data=tmp_path / "copy")) as copy:
        service.log.append(messages(stream))
        drain(service)
        lines = list(export(service.state()))
        assert all(map(decode_event, lines))
        assert folksonomy(exported(service)) == folksonomy(stream)
        copy.log.append(messages(exported(service)))
        drain(copy)
        assert exported(copy) == exported(service)


def test_the_commands(settings, tmp_path):
    stream = [
        post("ada", "r", "a b", 1),
        post("ada", "s", "a", 2, private=True),
        post("ada", "t", "c", 3),
        post("bob", "r", "d", 4),
    ]
    settings = changed(settings, models="mptru")
    with Running("serve", write_lines(tmp_path / "old.jsonl", stream), settings=settings) as server:
        for command in ("delete", "ada", "t"), ("rename", "ada", "a", "b"), ("forget", "bob"):
            assert run(*command, "--url", server.url).returncode == 0
        before = run("export", settings=settings).stdout
    left = {("ada", "r"): ({"b"}, False), ("ada", "s"): ({"b"}, True)}
    assert folksonomy(map(json.loads, before.splitlines())) == left
    assert run("rebuild", settings=settings).returncode == 0
    with Service(settings) as service:
        service.log.append(messages(stream))
        drain(service)
        assert service.metrics()["forgets"] == 1
    assert run("export", settings=settings).stdout == before


def test_a_rebuild_takes_the_ranking_options(tmp_path):
    settings = Settings(data=tmp_path, models="mpt")
    with Service(settings) as service:
        service.log.append(messages([post("ada", "r", "a", 1), post("ada", "s", "a", 2)]))
        drain(service)
        assert service.metrics()["models"]["mpt"]["f1_plus"] > 0
    options = "--blocked-tags", "a", "--word-window", 5, "--snapshot", 2, "--batch", 1
    assert run("rebuild", *options, settings=settings).returncode == 0
    with Service(settings) as service:
        means = service.metrics()["models"]["mpt"]
    assert (means["posts"], means["f1_plus"]) == (2, 0)


def test_a_rebuild_from_another_log_is_refused(tmp_path):
    settings = Settings(data=tmp_path, models="mpt")
    with Service(settings) as service:
        service.log.append(messages([post("ada", "r", "a", 1)]))
        drain(service)
    settings.data_file("log.sqlite").unlink()
    Service(settings).__exit__()
    assert "another log" in run("rebuild", settings=settings).stderr
    assert len(run("export", settings=settings).stdout.splitlines()) == 1
