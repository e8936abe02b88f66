"""Measure what a model gives a tagging form, over the last fifth of real logs, and print a Markdown table.

    python -m benchmarks.form FOLDER [--logs NAME...] [--model NAME]

Calibration error  of the top five scores of every post, in ten bins of equal width.
One tag known      F1+ on a post's other tags, when a random one is passed as `exclude` or as `given`.
Keystrokes saved   against typing each true tag whole. A tag costs the characters typed until it is among the
                   top five, and one to pick it, but never more than its length.

The last two use at most 1,500 evenly spaced posts.
"""

import heapq
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.logs import Case, last_fifth, log_paths, parser_for, print_markdown, read_cases, run_all
from tagrec.domain.events import Query
from tagrec.domain.identity import fold
from tagrec.engine import Engine, now
from tagrec.evaluation.last_post import query_for, suggested
from tagrec.metrics.measures import SHOWN, measure
from tagrec.settings import Settings

BINS = 10
SAMPLED_POSTS = 1500
WORD_START = re.compile(r"^|(?<=[\W_])(?=[^\W_])")
COLUMNS = ("Calibration error", "F1+, `exclude`", "F1+, `given`", "Saved by frequency", "Saved by the model")

Complete = Callable[[str], list[str]]  # the top five folded tags for a prefix


class Frequencies:
    """Completion by the user's own counts and then everyone's, from the start of any word of a tag."""

    def __init__(self) -> None:
        self._own = defaultdict[str, Counter[str]](Counter)
        self._everyone = Counter[str]()
        self._by_prefix = defaultdict[str, set[str]](set)

    def add(self, case: Case) -> None:
        for tag in (tag for tag in case.new if tag not in self._everyone):
            for start in (found.start() for found in WORD_START.finditer(tag)):
                for end in range(start, len(tag) + 1):
                    self._by_prefix[tag[start:end]].add(tag)
        self._own[case.post.user].update(case.new)
        self._everyone.update(case.new)

    def complete(self, case: Case, prefix: str) -> list[str]:
        own, matches = self._own[case.post.user], self._by_prefix[prefix] - case.had
        return heapq.nsmallest(SHOWN, matches, key=lambda tag: (-own[tag], -self._everyone[tag], tag))


def calibration_error(scores: Sequence[float], taken: Sequence[bool]) -> float:
    """The gap between a bin's mean score and its share of true tags, weighted by the bin's size."""
    bins = np.minimum(np.multiply(scores, BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, np.subtract(scores, taken))).sum() / len(scores))


def keystrokes(tags: Sequence[str], complete: Complete) -> int:
    offers = cache(complete)
    return sum(
        next((typed + 1 for typed in range(len(tag) - 1) if tag in offers(tag[:typed])), len(tag))
        for tag in tags
    )


def evenly_spaced(places: Sequence[int], most: int) -> set[int]:
    return {places[step * len(places) // most] for step in range(most)} if places else set()


def model_completion(engine: Engine, query: Query, prefix: str) -> list[str]:
    return list(map(fold, suggested(engine, query, k=SHOWN, prefix=prefix)))


def f1_of_the_rest(engine: Engine, case: Case, field: str, known: str) -> float:
    ranking = suggested(engine, query_for(case.post), **{field: [known]})
    return measure(list(map(fold, ranking)), set(case.new) - {known}).f1_plus


def figures(path: Path, model: str) -> list[str]:
    """A row of COLUMNS."""
    cases, rng, received = read_cases(path), random.Random(0), now()
    engine, frequencies = Engine(Settings(models=(model,))), Frequencies()
    reported = last_fifth(cases)
    typed_out = evenly_spaced(reported, SAMPLED_POSTS)
    revealed = evenly_spaced([index for index in reported if len(cases[index].new) > 1], SAMPLED_POSTS)
    scores, taken = list[float](), list[bool]()
    f1: dict[str, list[float]] = {"exclude": [], "given": []}
    whole = by_frequency = by_model = 0

    for index, case in enumerate(cases):
        if index >= reported[0] and case.new:
            for suggestion in engine.suggest(query_for(case.post)).tags[:SHOWN]:
                scores.append(suggestion.score)
                taken.append(fold(suggestion.tag) in case.new)
        if index in revealed:
            known = rng.choice(case.new)
            for field, results in f1.items():
                results.append(f1_of_the_rest(engine, case, field, known))
        if index in typed_out:
            whole += sum(map(len, case.new))
            by_frequency += keystrokes(case.new, partial(frequencies.complete, case))
            by_model += keystrokes(case.new, partial(model_completion, engine, query_for(case.post)))
        engine.apply(case.post, index, received)
        frequencies.add(case)

    return [
        f"{calibration_error(scores, taken):.3f}",
        *(f"{fmean(results):.3f}" if results else "none" for results in f1.values()),
        *(f"{1 - spent / whole:.1%}" for spent in (by_frequency, by_model)),
    ]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--model", default="semantic")
    paths = log_paths(options := parser.parse_args())
    results = run_all({("form", log): partial(figures, path, options.model) for log, path in paths.items()})
    rows = ([f"`{log}`", *results["form", log]] for log in paths)
    print_markdown(f"`{options.model}` in a form, over the last fifth", ["Log", *COLUMNS], rows)


if __name__ == "__main__":
    main()
