import json
import shutil
from math import erfc, sqrt

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from tagrec.domain.events import event_from
from tagrec.domain.identity import tag_id
from tagrec.engine import Engine, now
from tagrec.evaluation.experiments import tags
from tagrec.evaluation.experiments.report import Figure, Report, Table, page
from tagrec.evaluation.experiments.tags import WHOLE, Outcome, Variant, clean, cleaned
from tagrec.evaluation.experiments.tags_findings import findings, report
from tagrec.evaluation.last_post import merge
from tagrec.metrics.measures import Measures, measure
from tagrec.models import NAMES
from tagrec.settings import Settings
from tests.support import awkward_posts, run, write_lines

POSTS = sorted(awkward_posts(150), key=lambda post: post["time"])
EVENTS = list(map(event_from, POSTS))
CLEANED = [post for _, post in merge(map(cleaned, EVENTS), "the test")]
EVERY_POST = len(CLEANED)


def experiment(models, test_posts=EVERY_POST, seed=0, sizes=(500,)):
    return tags.run(Settings(models=models), EVENTS, test_posts=test_posts, seed=seed, sizes=sizes)


def live(model, **settings):
    """Each post's measures from the engine alone, for whole rankings."""
    engine, found = Engine(Settings(models=model, **settings)), []
    engine.scored_length, engine.on_scored = WHOLE, lambda scored: found.append(scored.rankings[model])
    for order, post in enumerate(CLEANED):
        engine.apply(post, order, now())
    return [
        measure(ranking.tags.tolist(), list(map(tag_id, post.tags)))
        for ranking, post in zip(found, CLEANED, strict=True)
    ]


def test_cleaning():
    dirty = [
        "Web-2.0",
        "ｗｅｂ２０",
        "Über",
        "system:imported",
        "NN",
        "Public",
        "system:unfiled",
        "imported",
        "++",
    ]
    assert cleaned(event_from({"user": "a", "resource": "r", "tags": dirty})).tags == ["web20", "über"]


@given(st.text())
def test_a_clean_tag_has_only_letters_and_digits(tag):
    assert all(character.isalnum() and character == character.lower() for character in clean(tag))


@pytest.mark.parametrize("model", NAMES)
def test_each_model_equals_the_engine_with_windows_that_drop_nothing(model):
    (measures,) = experiment(model).measures.values()
    assert measures == live(model, **{} if tags.learns(model) else {"snapshot": 100_000})
    assert any(one.f1_plus for one in measures)


def test_reusing_a_result_for_a_larger_n_changes_nothing(monkeypatch):
    sizes = 1, 3, 10, 500
    reused = experiment("tr,tu,tru,trutr", sizes=sizes).measures
    monkeypatch.setattr(tags, "AVAILABLE", dict.fromkeys(tags.AVAILABLE, lambda context: WHOLE))
    assert reused == experiment("tr,tu,tru,trutr", sizes=sizes).measures
    assert reused[Variant("tu", 1)] != reused[Variant("tu", 3)] != reused[Variant("tu", 500)]


def test_n_bounds_the_posts_learned_from():
    posts = [{"user": "ada", "resource": at, "tags": [tag], "time": at} for at, tag in enumerate("abca")]
    outcome = tags.run(Settings(models="tu"), map(event_from, posts), test_posts=4, seed=0, sizes=(2, 3))
    assert [outcome.measures[Variant("tu", size)][-1].ap for size in (2, 3)] == [0, 1 / 3]


def test_the_seed_chooses_the_test_posts():
    assert experiment("mptu", 30, seed=1) == experiment("mptu", 30, seed=1) != experiment("mptu", 30, seed=2)


def rows(values):
    return [Measures(*[value] * len(Measures._fields)) for value in values]


def test_wilcoxon_by_hand():
    measures = {Variant("mptru"): rows([0.5] * 6), Variant("bll"): rows([0.5, 0.4, 0.7, 0.8, 0.9, 1.0])}
    segments = findings(Outcome({}, [False] * 6, measures), 0)["segments"]
    reference, other = segments["all"]["results"]
    # Five pairs differ, and the one loss has rank 1, where 7.5 is expected with a variance of 13.75.
    assert other["p"]["ap"] == pytest.approx(erfc(6.5 / sqrt(2 * 13.75)))
    assert other["lead"]["ap"] == pytest.approx(1.3 / 6)
    assert reference["p"]["ap"] == 1
    assert "known_resource" not in segments


def test_a_reference_with_an_n_is_met_at_the_same_n_or_else_the_largest():
    means = {("tu", 1): 0.1, ("tu", 2): 0.3, ("tru", 1): 0.2, ("tru", 2): 0.7, ("bll", None): 0.5}
    measures = {Variant(*variant): rows([mean] * 6) for variant, mean in means.items()}
    found = findings(Outcome({}, [False] * 6, measures), 0, "tu")
    leads = [one["lead"]["ap"] for one in found["segments"]["all"]["results"]]
    assert leads == pytest.approx([0, 0, 0.1, 0.4, 0.2])

    shown = report(found, "posts.jsonl")
    assert [row[:2] for row in shown.tables[1].rows] == [("tru over tu", "+0.400"), ("bll over tu", "+0.200")]
    assert shown.paragraphs[-1].endswith("against tu.")
    assert {tuple(figure.lines) for figure in shown.figures} == {("tu (reference)", "tru", "bll")}
    assert [row[0] for row in shown.tables[-1].rows] == ["tu", "tru"]


@pytest.fixture
def file(tmp_path):
    return write_lines(tmp_path / "posts.jsonl", POSTS)


def test_the_command_prints_json_and_writes_a_report(file, tmp_path):
    result = run("experiment", "tags", file, "--test-posts", 100, "--json", "--report", tmp_path / "out.html")
    everything, new, known = json.loads(result.stdout)["segments"].values()
    assert everything["posts"] == new["posts"] + known["posts"] == 100
    assert len(everything["results"]) == 6 + 4 * 10
    assert (tmp_path / "out.html").read_text(encoding="utf-8").count("<h2>Figure 1") == 3 * 4 + 4


@pytest.mark.parametrize(("options", "reference"), [((), "mptru"), (("--against", "fusion"), "fusion")])
def test_the_reference_joins_the_run(file, options, reference):
    result = run("experiment", "tags", file, "--test-posts", 50, "--models", "mpt", "--json", *options)
    found = json.loads(result.stdout)
    mine, theirs = found["segments"]["all"]["results"]
    assert (mine["model"], theirs["model"]) == ("mpt", reference)
    assert mine["lead"]["ap"] == pytest.approx(mine["means"]["ap"] - theirs["means"]["ap"])
    assert found.get("against") == (reference if options else None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "lower --test-posts"),
        (("--sizes", "5,0"), "--sizes takes"),
        (("--models", "typo"), "unknown model 'typo'"),
        (("--against", "typo"), "unknown model 'typo'"),
        (("--against", "typo:Model"), "cannot load model 'typo:Model'"),
        (("--report", "missing/out.html"), "No such file"),
        (("--report", "posts.jsonl"), "would overwrite"),
    ],
)
def test_refusals(file, monkeypatch, options, message):
    monkeypatch.chdir(file.parent)
    result = run("experiment", "tags", file, *options)
    assert result.returncode == 1
    assert message in result.stderr.splitlines()[-1]


@pytest.mark.skipif(not shutil.which("chromium"), reason="No chromium on PATH.")
def test_a_report_draws_offline_and_text_stays_text(tmp_path):
    text, path = '</script><b>"a" & b</b>', tmp_path / "report.html"
    figure = Figure(text, text, text, {text: ([1, 2], [3, 4])})
    path.write_text(page(Report(text, [text], [Table(text, [text], [[text]], text)], [figure])), "utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        tab, requests = browser.new_page(), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())
        tab.wait_for_selector(".legendtext")
        shown = tab.locator("h1, h2, p, th, td, .legendtext, .xtitle, .ytitle").all_text_contents()
    assert shown == [text] * 10
    assert requests == [path.as_uri()]
