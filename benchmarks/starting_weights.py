"""Train the weights from which `semantic` starts, on the first four fifths of each log.

    python -m benchmarks.starting_weights FOLDER [--logs NAME...] [--held-out]

With --held-out nothing is written. Each log is scored instead, from weights that the other logs made.
"""

import random
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from unittest.mock import patch

from msgspec.structs import replace

from benchmarks.accuracy import prequential, print_models
from benchmarks.logs import LAST_SHARE, log_paths, parser_for, run_all
from tagrec.evaluation.replay import replay, start_of_last
from tagrec.evidence.source import Evidence
from tagrec.kernels import Ints
from tagrec.models.semantic import STARTING_FILE, Semantic, untrained
from tagrec.models.weights import SQUARED_GRADIENTS, Named, Weights, named_weights, saved
from tagrec.readers import read_events
from tagrec.settings import Settings

Example = tuple[Evidence, Ints]  # and the tags that were chosen

POSTS, EARLY_POSTS = 4000, 500  # of each log; a site's first posts are always among them
CONFIDENCE = 0.1  # what is kept of the squared gradients, so that a site's own posts soon count


def examples_of(path: Path) -> list[Example]:
    """Rehearsals too, which have a tag given."""
    events = read_events(path)
    events, draw = events[: start_of_last(LAST_SHARE, len(events))], random.Random(0)
    examples, share = list[Example](), (POSTS - EARLY_POSTS) / len(events)

    def keep(model: Semantic, evidence: Evidence, truth: Ints, state: Weights, *how: object) -> None:
        if state.posts <= EARLY_POSTS or draw.random() < share:
            examples.append((replace(evidence, totals=()), truth))

    with patch.object(Semantic, "teach", keep):
        replay(Settings(models=("semantic",)), events)
    return examples


def trained(examples: Iterable[Example]) -> dict[str, Named]:
    """The calibration is left for each site to learn."""
    named, model, examples, draw = untrained(), Semantic(), list(examples), random.Random(0)
    state = Weights(0, {name: values for name, (_, values) in named.items()})
    for evidence, truth in draw.sample(examples, len(examples)):
        model.learn(evidence, truth, state)
    for name in "hidden", "output":
        squares = named[name].values[SQUARED_GRADIENTS]
        squares[:] = 1 + squares * CONFIDENCE
    return named | {"calibration": untrained()["calibration"]}


def scored_from(weights: dict[str, Named], path: Path) -> dict[str, dict[str, float]]:
    with patch.object(Semantic, "codec", named_weights(**weights)):
        return prequential(path, ("semantic",))


def site_of(log: str) -> str:
    return log.removesuffix("-text")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--held-out", action="store_true")
    arguments = parser.parse_args()
    paths = log_paths(arguments)
    found = run_all({("examples", log): partial(examples_of, path) for log, path in paths.items()})
    if not arguments.held_out:
        Path(str(STARTING_FILE)).write_bytes(saved(0, trained(one for its in found.values() for one in its)))
        return
    jobs = {}
    for log, path in paths.items():
        others = (one for (_, other), its in found.items() if site_of(other) != site_of(log) for one in its)
        jobs["held out", log] = partial(scored_from, trained(others), path)
    figures = {log: its for (_, log), its in run_all(jobs).items()}
    cell = "{f1_plus:.3f} / {f1_at_5:.3f} / {first:.3f}"
    print_models("From other logs' weights: F1+ / F1@5 / F1+ of the first posts", ["semantic"], figures, cell)


if __name__ == "__main__":
    main()
