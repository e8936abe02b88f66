"""Vectors follow the ledger exactly, stay private, and never hold up another request."""

import asyncio
import threading
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tagrec.domain.events import Query
from tagrec.domain.identity import tag_id
from tagrec.service.installation import Service
from tagrec.service.latency import Latency
from tagrec.service.query_runner import QueryRunner
from tagrec.state.cells import PUBLIC
from tagrec.state.meanings import ALL_POSTS, CODEC, SUM, Meaning
from tests.support import Memory, drain, messages

pytestmark = pytest.mark.usefixtures("encoder")

users, resources = st.sampled_from(["ada", "bob"]), st.sampled_from("rst")
tags, times = st.sampled_from(["rye", "Rye", "stars", "jazz"]), {"time": st.integers(0, 20)}
posts = st.fixed_dictionaries(
    {"user": users, "resource": resources, "tags": st.lists(tags, max_size=3)},
    optional={
        "title": st.sampled_from(["", "Sourdough", "Saturn"]),
        "text": st.just("Some notes"),
        "private": st.booleans(),
        "replace": st.booleans(),
        **times,
    },
)
edits = st.one_of(
    st.fixed_dictionaries({"type": st.just(kind), "user": users, **more}, optional=times)
    for kind, more in {
        "delete": {"resource": resources},
        "rename": {"from": tags, "to": tags},
        "forget": {},
    }.items()
)
streams = st.lists(st.one_of(posts, posts, edits), max_size=20)


def filled(table):
    return {key: value for key, value in table.items() if value != table.codec.empty}


@hypothesis_settings(max_examples=150)
@given(streams)
def test_the_sums_are_those_of_the_ledger(encoder, stream):
    state = Memory(*stream, models="semantic").engine.state
    vectors, members, names = {}, defaultdict(list), {ALL_POSTS: b""}
    for (user, resource), pair in state.ledger.items():
        owner, text = user if pair.private else PUBLIC, f"{pair.title}\n{pair.text}".strip()
        if text and pair.tag_ids():
            vectors[user, resource] = encoder.encode(text)
            members[owner, ALL_POSTS].append(vectors[user, resource])
        for tag in (tag for step in pair.steps for tag in step.tags):
            members[owner, tag_id(tag)].append(vectors.get((user, resource), b""))
            names[tag_id(tag)] = encoder.encode(tag.lower())

    def meaning(tag, its):
        real = [np.frombuffer(one, np.int8) for one in its if one]
        return Meaning(len(its), names[tag], len(real), np.sum(real, 0, SUM).tobytes() if real else b"")

    assert filled(state.vectors) == vectors
    assert filled(state.meanings) == {key: meaning(key[1], its) for key, its in members.items()}


def test_a_removal_takes_back_what_was_added_whatever_the_encoder_says_now(encoder, monkeypatch):
    first, second = (
        {"user": "ada", "resource": name, "title": name, "tags": ["x"]} for name in ("Rye", "Jazz")
    )
    memory = Memory(first, second, models="semantic")
    memory.engine._vectors._encodings._known.clear()
    expected = filled(Memory(first, models="semantic").engine.state.meanings)
    monkeypatch.setattr(encoder, "encode", lambda text: bytes([1]) * encoder.dimensions)
    memory.apply({"type": "delete", "user": "ada", "resource": "Jazz"})
    assert filled(memory.engine.state.meanings) == expected


@hypothesis_settings(max_examples=40)
@given(st.lists(posts.map(lambda post: post | {"private": False}), max_size=8))
def test_a_private_post_counts_only_for_its_author(stream):
    def features(user, *secret):
        engine = Memory(*stream, *secret, models="semantic").engine
        query = Query(user=user, title="Secret rye bread", time=30)
        return engine.pipeline.evidence(engine.context(query), "semantic").meaning.tolist()

    post = {"user": "cy", "resource": "u", "title": "Bread", "tags": ["rye", "secret"], "time": 25}
    assert features("ada", post | {"private": True}) == features("ada")
    assert features("cy", post | {"private": True}) == features("cy", post)


@given(
    st.lists(st.lists(st.binary(min_size=3, max_size=3), max_size=4), min_size=3, max_size=3),
    st.integers(1, 2**40),
)
def test_two_consumers_changes_merge_and_are_stored_exactly(groups, scale):
    def having(*lists):
        meaning = Meaning(1, b"name", scale, np.array([scale, -scale, 0], SUM).tobytes())
        for vector in (vector for its in lists for vector in its):
            meaning = meaning.plus(1, vector)
        return meaning

    removed, mine, theirs = groups
    merged = CODEC.merge(having(removed), having(mine), having(removed, theirs))
    assert CODEC.decode(CODEC.encode(merged)) == merged == having(mine, theirs)


def test_a_slow_encoding_holds_up_no_other_query(settings, encoder, monkeypatch):
    def slowly(text):
        assert text != "Slow" or may_end.wait(30)
        return encode(text)

    async def ask():
        runner = QueryRunner(service, Latency())
        slow = asyncio.create_task(runner.ask([Query(user="ada", title="Slow")]))
        await asyncio.sleep(0.05)
        for query in Query(user="ada"), Query(user="ada", title="Slow", model="fusion"):
            (answer,) = await runner.ask([query])
            assert "rye" in [one.tag for one in answer.tags]
        assert not slow.done()
        may_end.set()
        assert [answer.model for answer in await slow] == ["semantic"]

    encode, may_end = encoder.encode, threading.Event()
    monkeypatch.setattr(encoder, "encode", slowly)
    with Service(settings) as service:
        service.log.append(messages([{"user": "ada", "resource": "r", "tags": ["rye"], "title": "Bread"}]))
        drain(service)
        asyncio.run(ask())
