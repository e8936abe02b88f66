import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagrec.domain.errors import InvalidError
from tagrec.domain.events import event_from
from tagrec.evaluation.last_post import last_post, split
from tagrec.models import NAMES
from tagrec.settings import Settings
from tests.support import awkward_posts, run, write_lines


def posts(*rows):
    return [
        {"user": user, "resource": resource, "tags": tags.split(), "time": 1000 + time}
        for time, (user, resource, tags) in enumerate(rows)
    ]


WORKED = posts(
    ("ada", "a", "x y"),
    ("ada", "b", "X"),
    ("bob", "a", "p"),
    ("ada", "b", "z"),
    ("bob", "c", "p"),
    ("eve", "a", "x"),
)


def evaluated(events, *models):
    rankings = {}
    return last_post(Settings(models=models), map(event_from, events), rankings.__setitem__), rankings


def test_a_hand_worked_case():
    metrics, rankings = evaluated(WORKED, "mptu")
    assert rankings == {3: {"mptu": ["x", "y"]}, 4: {"mptu": ["p"]}}
    means = metrics["models"]["mptu"]
    assert metrics["posts"] == 2
    assert means["precision_at_5"] == means["recall_at_5"] == pytest.approx((1 / 2 + 1) / 2)
    assert means["precision_of_5"] == pytest.approx(1 / 5)
    assert means["f1_of_means_at_5"] == pytest.approx(2 * 0.2 * 0.75 / 0.95)


def test_a_late_start_scores_fewer_of_the_same_held_out_posts():
    events, rankings = list(map(event_from, WORKED)), {}
    metrics = last_post(Settings(models="mpt"), events, rankings.__setitem__, start=4)
    assert (metrics["posts"], rankings) == (1, {4: evaluated(WORKED, "mpt")[1][4]})
    assert metrics["models"]["mpt"]["precision_of_5"] == pytest.approx(1 / 5)
    with pytest.raises(InvalidError, match="raise --last"):
        last_post(Settings(models="mpt"), events, start=5)


def test_only_a_post_that_adds_a_tag_moves_its_pair():
    events = posts(("ada", "a", "x"), ("ada", "b", "y"), ("ada", "a", "X"), ("ada", "c", ""))
    events[2]["title"] = "Later"
    (learned,), (held,) = split(map(event_from, events))
    assert (learned.order, learned.post.tags, learned.post.title) == (0, ["x"], "Later")
    assert (held.order, held.post.resource) == (1, "b")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(st.tuples(st.sampled_from("uvw"), st.sampled_from("abc"), st.sampled_from(["x", "y", "x z"])))
)
def test_the_split_keeps_every_assignment_and_holds_out_the_latest(rows):
    events = list(map(event_from, posts(("u", "a", "x"), ("u", "b", "x"), *rows)))
    training, held_out = split(events)
    kept = [(post.user, post.resource, tag) for _, post in training + held_out for tag in post.tags]
    assert sorted(kept) == sorted({(post.user, post.resource, tag) for post in events for tag in post.tags})
    for _, held in held_out:
        assert max(post.time for _, post in training if post.user == held.user) < held.time
    for user in {post.user for post in events} - {post.user for _, post in held_out}:
        assert len({post.resource for post in events if post.user == user}) == 1


def test_no_model_learns_from_a_held_out_post():
    training, held_out = split(map(event_from, awkward_posts(80)))
    learned = [post.model_dump() for _, post in training]
    honest = [post.model_dump() for _, post in held_out]
    altered = [post | {"tags": ["leaked"]} for post in honest]
    assert evaluated(learned + honest, *NAMES)[1] == evaluated(learned + altered, *NAMES)[1] != {}


@pytest.mark.parametrize(
    ("events", "model", "cause"),
    [
        ([*WORKED, {"type": "forget", "user": "ada"}], "mptu", "takes no edits"),
        ([*WORKED, WORKED[0] | {"replace": True}], "mptu", "takes no edits"),
        (WORKED[:1], "mptu", "two or more"),
        (WORKED, "mptx", "unknown model"),
    ],
)
def test_what_the_protocol_cannot_score_is_refused(events, model, cause):
    with pytest.raises(InvalidError, match=cause):
        evaluated(events, model)


def test_the_command(tmp_path):
    file, output = write_lines(tmp_path / "posts.jsonl", WORKED), tmp_path / "predictions.jsonl"
    result = run("evaluate", file, "--protocol", "last-post", "--models", "mptu", "--predictions", output)
    assert result.stdout.split()[-3:] == ["0.200", "0.750", "0.316"]
    assert [json.loads(line)["index"] for line in output.read_text().splitlines()] == [3, 4]
