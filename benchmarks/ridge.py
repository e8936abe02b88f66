"""The encoder rival: what the sentence encoder gives with little work around it.

A ridge regression from a title's vector to every tag seen so far learns online, and a share of the cosine
between the title and the tag's name is added. It reads nothing but the title.
"""

import re
from collections.abc import Container, Iterator, Sequence

import numpy as np

from benchmarks.logs import Case
from tagrec.encoder import load_encoder
from tagrec.engine.engine import SCORED_LENGTH
from tagrec.settings import Settings

PENALTY, NAME_SHARE = 1.5, 0.35


def rankings(cases: Sequence[Case], asked: Container[int]) -> Iterator[tuple[int, list[str]]]:
    """Learn from each post, after ranking tags for it if its place is `asked`."""

    def vector(text: str) -> np.ndarray:
        found = np.frombuffer(encoder.encode(text) or encoder.encode("untitled"), np.int8).astype(np.float32)
        return found / np.linalg.norm(found)

    encoder, tags, rows = load_encoder(Settings().encoder), list[str](), dict[str, int]()
    sums, names = np.zeros(
        (2, len({tag for case in cases for tag in case.new}), encoder.dimensions), np.float32
    )
    inverse = np.eye(encoder.dimensions, dtype=np.float32) / PENALTY
    for index, (post, new, _) in enumerate(cases):
        if not new:
            continue
        title = vector(post.title or "")
        solved = inverse @ title
        if index in asked:
            scores = sums[: len(tags)] @ solved + NAME_SHARE * (names[: len(tags)] @ title)
            yield index, [tags[row] for row in np.argsort(-scores)[:SCORED_LENGTH]]
        inverse -= np.outer(solved, solved / (1 + title @ solved))  # Sherman and Morrison's formula
        for tag in new:
            if tag not in rows:
                rows[tag], names[len(tags)] = len(tags), vector(re.sub(r"[-_]", " ", tag))
                tags.append(tag)
            sums[rows[tag]] += title
