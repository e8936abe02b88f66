from statistics import fmean

import pytest

from benchmarks import accuracy, form
from benchmarks.logs import cases_of, last_fifth, read_cases
from tagrec.domain.events import Post
from tagrec.domain.identity import fold
from tagrec.evaluation.replay import replay
from tagrec.metrics.measures import measure
from tagrec.readers import read_events
from tagrec.settings import Settings
from tests.support import awkward_posts, write_lines


@pytest.fixture
def log(tmp_path):
    return write_lines(tmp_path / "bibsonomy.jsonl", awkward_posts(120))


def cases(*rows):
    return cases_of(Post(user=user, resource=resource, tags=tags) for user, resource, tags in rows)


def test_the_figures_are_means_over_the_rankings_of_a_whole_replay(log):
    models, rankings, posts = ("river", "trutr", "bll"), {}, read_cases(log)
    replay(Settings(models=models), read_events(log), rankings.__setitem__)
    figures = accuracy.prequential(log, models)
    for model in models:
        f1 = {at: measure([*map(fold, of[model])], posts[at].new).f1_plus for at, of in rankings.items()}
        assert figures[model]["first"] == pytest.approx(fmean(f1.values()))
        assert figures[model]["f1_plus"] == pytest.approx(fmean(f1[at] for at in last_fifth(posts)))


def test_the_command_prints_a_row_for_each_model(log, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["", str(log.parent), "--logs", log.stem, "--models", "mpt", "bll"])
    accuracy.main()
    rows = [line.split()[1] for line in capsys.readouterr().out.splitlines() if line.startswith("| `")]
    assert rows == ["`mpt`", "`bll`"] * 2


def test_calibration_error_of_a_hand_worked_case():
    error = form.calibration_error([0.25, 0.25, 0.9, 1.0], [True, False, True, False])
    assert error == pytest.approx(0.5 * 0.25 + 0.5 * 0.45)


def test_keystrokes_count_the_pick_and_never_exceed_the_tag():
    offers = {"": ["web"], "py": ["python"], "go": ["go"]}
    costs = [form.keystrokes([tag], lambda typed: offers.get(typed, [])) for tag in ("web", "python", "go")]
    assert costs == [1, 3, 2]


def test_frequency_completion_puts_own_tags_first_and_matches_later_words():
    *history, asked = cases(
        ("bob", "a", ["lisp", "html"]),
        ("eve", "a", ["lisp", "law"]),
        ("ada", "b", ["machine learning"]),
        ("ada", "c", ["linux"]),
        ("ada", "c", ["logic"]),
    )
    frequencies = form.Frequencies()
    for case in history:
        frequencies.add(case)
    assert frequencies.complete(asked, "l") == ["machine learning", "lisp", "law"]
