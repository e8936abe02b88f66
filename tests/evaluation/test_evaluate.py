import gzip
import json
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel

from benchmarks.logs import cases_of
from tagrec.domain.events import event_from
from tagrec.domain.identity import fold
from tagrec.evaluation.replay import replay, start_of_last
from tagrec.metrics.measures import measure
from tagrec.models import load_model
from tagrec.models.base import NO_RANKING, WindowModel
from tagrec.settings import Settings
from tests.support import awkward_posts, run, write_lines

POSTS = sorted(awkward_posts(200), key=lambda post: post["time"])
EVENTS = list(map(event_from, POSTS))


@pytest.fixture
def file(tmp_path):
    return write_lines(tmp_path / "posts.jsonl", POSTS)


def replayed(models, start=0):
    """The metrics, and each scored post's rankings."""
    rankings = {}
    return replay(Settings(models=models), EVENTS, rankings.__setitem__, start=start), rankings


def f1_plus(rankings, model):
    cases = cases_of(EVENTS)
    return [measure([*map(fold, of[model])], cases[at].new).f1_plus for at, of in rankings.items()]


@given(st.integers(1, 100), st.integers(1, 10**9))
def test_a_share_is_cut_as_in_whole_numbers(percent, events):
    assert start_of_last(percent / 100, events) == events * (100 - percent) // 100 < events


@pytest.mark.parametrize("models", ["fusion,trutr,river,bll", "mptu"])
def test_a_late_start_reports_the_end_of_the_whole_replay(models):
    (_, whole), (metrics, rankings) = replayed(models), replayed(models, start=150)
    assert rankings == {index: ranked for index, ranked in whole.items() if index >= 150}
    assert metrics["posts"] == len(rankings) == 50 - metrics["duplicates"]
    for model, means in metrics["models"].items():
        assert means["f1_plus"] == pytest.approx(fmean(f1_plus(rankings, model)))


def test_a_model_that_learns_nothing_does_not_rank_before_the_start(monkeypatch):
    asked = []
    counting = WindowModel(lambda context, k: asked.append(context) or NO_RANKING)
    monkeypatch.setattr(
        "tagrec.engine.pipeline.load_model", lambda name: counting if name == "tu" else load_model(name)
    )
    assert replayed("tu", start=150)[0]["posts"] == len(asked)


def test_edits_before_the_start_take_effect_and_are_not_counted():
    events = [
        {"user": "ada", "resource": "a", "tags": ["old"]},
        {"type": "delete", "user": "ada", "resource": "a"},
        {"user": "ada", "resource": "b", "tags": ["old"]},
    ]
    metrics = replay(Settings(models="mptu"), map(event_from, events), start=2)
    assert (metrics["posts"], metrics["deletes"], metrics["models"]["mptu"]["f1_plus"]) == (1, 0, 0)


def test_last_cuts_by_time_whatever_the_input(tmp_path):
    rows = [("c", "new", 30), ("a", "old", 10), ("d", "new", 40), ("b", "old", 20)]
    lines = "\n".join(
        json.dumps({"user": "ada", "resource": resource, "tags": [tag], "time": 10**9 + time})
        for resource, tag, time in rows
    )
    table = "".join(f"ada,{resource},{tag},{10**9 + time}\n" for resource, tag, time in rows)
    (tmp_path / "posts.csv").write_text(f"user,resource,tags,time\n{table}")
    (tmp_path / "posts.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    for source in "-", tmp_path / "posts.csv", tmp_path / "posts.jsonl.gz":
        result = run("evaluate", source, "--last", 0.5, "--models", "mptu", "--json", input=lines)
        metrics = json.loads(result.stdout)
        assert (metrics["posts"], metrics["models"]["mptu"]["recall_at_5"]) == (2, 0.5)


def test_the_table_says_what_it_covers(file):
    first_line = run("evaluate", file, "--last", 0.2, "--models", "mptu").stdout.splitlines()[0]
    assert first_line.endswith("in the last 40 of 200 events")


@pytest.mark.parametrize("share", ["0", "-0.2", "20", "nan"])
def test_a_share_out_of_range_is_refused_before_the_file_is_read(share):
    result = run("evaluate", "missing.jsonl", "--last", share)
    assert result.returncode == 2
    assert "'--last': give a share above 0 and at most 1" in result.stderr


def test_the_first_model_is_compared_with_each_other_on_the_reported_posts():
    metrics, rankings = replayed("mptu,fusion,mptr", start=100)
    assert [lead["over"] for lead in metrics["leads"]] == ["fusion", "mptr"]
    for lead in metrics["leads"]:
        paired = ttest_rel(f1_plus(rankings, "mptu"), f1_plus(rankings, lead["over"]))
        assert lead["posts"] == len(rankings)
        assert lead["mean"] == pytest.approx(fmean(paired.confidence_interval()))
        assert lead["high"] - lead["low"] == pytest.approx(2 * 1.96 * lead["mean"] / paired.statistic)


@pytest.mark.parametrize(
    ("models", "row"),
    [
        ("mptu,mptr", "mptr +1.000 +1.000 to +1.000 real lead"),
        ("mptr,mptu", "mptu -1.000 -1.000 to -1.000 behind"),
        ("mptu,mpt", "mpt +0.000 +0.000 to +0.000 too close to call"),
    ],
)
def test_the_table_gives_a_verdict_on_each_lead(models, row):
    lines = "\n".join(json.dumps({"user": "ada", "resource": at, "tags": ["x"]}) for at in range(60))
    result = run("evaluate", "-", "--last", 0.5, "--models", models, input=lines)
    assert result.stdout.splitlines()[-1].split() == row.split()


def test_too_few_posts_give_no_lead(file):
    assert replayed("mptu,mptr", start=190)[0]["leads"] == []
    assert "Too few posts" in run("evaluate", file, "--last", 0.05, "--models", "mptu,mptr").stdout
