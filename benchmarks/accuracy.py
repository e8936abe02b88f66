"""Score every model and two rivals on real logs, and print Markdown tables.

    python -m benchmarks.accuracy FOLDER [--logs NAME...] [--models NAME...]

Each post is ranked before it is learned from, and rankings are cut at 50 tags. Tags that the user had already
given the resource are neither true nor suggested.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks import ridge
from benchmarks.logs import LAST_SHARE, Case, log_paths, parser_for, print_markdown, read_cases, run_all
from tagrec.domain.identity import fold
from tagrec.evaluation.last_post import last_post
from tagrec.evaluation.replay import replay, start_of_last
from tagrec.metrics.measures import measure
from tagrec.models import NAMES, STATELESS
from tagrec.readers import read_events
from tagrec.settings import Settings

BASELINES = [name for name, place in STATELESS.items() if place.startswith("tagrec.models.baselines:")]
LAST_POST_LOGS = ("bibsonomy", "movielens", "lastfm")
DEFAULTS = "semantic", "fusion"  # with an encoder, and without
FIRST_POSTS = 200

Figures = dict[str, dict[str, float]]  # by model, then by name


def prequential(path: Path, models: tuple[str, ...]) -> Figures:
    """What `tagrec evaluate --last` gives, and F1+ over the first posts."""
    settings, events = Settings(models=models), read_events(path)
    first = replay(settings, events[:FIRST_POSTS])["models"]
    last = replay(settings, events, start=start_of_last(LAST_SHARE, len(events)))["models"]
    return {model: last[model] | {"first": first[model]["f1_plus"]} for model in models}


def vowpal_wabbit(cases: Sequence[Case], asked: Container[int]) -> Iterator[tuple[int, list[str]]]:
    from benchmarks import vowpal  # so that the rest runs without it

    return vowpal.rankings(vowpal.prepare(cases), asked)


RIVALS = {"vowpal-wabbit": vowpal_wabbit, "encoder-ridge": ridge.rankings}


def rival_prequential(path: Path, rival: str) -> Figures:
    cases = read_cases(path)
    asked = range(start_of_last(LAST_SHARE, len(cases)), len(cases))
    measured = []
    for index, ranking in RIVALS[rival](cases, asked):
        _, new, had = cases[index]
        measured.append(measure([tag for tag in map(fold, ranking) if tag not in had], new))
    f1_plus, f1_at_5 = fmean(one.f1_plus for one in measured), fmean(one.f1_at_5 for one in measured)
    return {rival: {"f1_plus": f1_plus, "f1_at_5": f1_at_5}}


def held_out(path: Path, models: tuple[str, ...]) -> Figures:
    figures: Figures = last_post(Settings(models=models), read_events(path))["models"]
    return figures


def print_models(title: str, models: Sequence[str], logs: dict[str, Figures], cell: str) -> None:
    rows = ([f"`{model}`", *(cell.format(**log[model]) for log in logs.values())] for model in models)
    print_markdown(title, ["Model", *(f"`{log}`" for log in logs)], rows)


def print_first_posts(models: Sequence[str], baselines: Sequence[str], logs: dict[str, Figures]) -> None:
    rows = []
    for log, figures in logs.items():
        score, best = max((figures[name]["first"], name) for name in baselines)
        rows.append(
            [f"`{log}`", *(f"{figures[name]['first']:.3f}" for name in models), f"{score:.3f} (`{best}`)"]
        )
    print_markdown(
        f"F1+ over the first {FIRST_POSTS} posts",
        ["Log", *(f"`{name}`" for name in models), "Best baseline"],
        rows,
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--models", nargs="+", choices=(*NAMES, *RIVALS), default=(*NAMES, *RIVALS))
    arguments = parser.parse_args()
    paths, models = log_paths(arguments), list(dict.fromkeys(arguments.models))
    ours = tuple(name for name in models if name not in RIVALS)

    jobs: dict[tuple[str, str], Callable[[], Figures]] = {}
    for log, path in sorted(paths.items(), key=lambda item: -item[1].stat().st_size):  # long jobs first
        if ours:
            jobs["ours", log] = partial(prequential, path, ours)
        if ours and log in LAST_POST_LOGS:
            jobs["last post", log] = partial(held_out, path, ours)
        for rival in filter(RIVALS.__contains__, models):
            jobs[rival, log] = partial(rival_prequential, path, rival)
    results = run_all(jobs)

    streamed = {
        log: {name: its for task in ("ours", *RIVALS) for name, its in results.get((task, log), {}).items()}
        for log in paths
    }
    print_models("F1+ / F1@5 over the last fifth", models, streamed, "{f1_plus:.3f} / {f1_at_5:.3f}")
    defaults, baselines = ([name for name in ours if name in kind] for kind in (DEFAULTS, BASELINES))
    if defaults and baselines:
        print_first_posts(defaults, baselines, streamed)
    if latest := {log: results["last post", log] for log in paths if ("last post", log) in results}:
        print_models("Each user's last post: F1 of mean P@5 and R@5", ours, latest, "{f1_of_means_at_5:.3f}")


if __name__ == "__main__":
    main()
