"""Measures and counts as integer sums, which come out the same in any order and any batches."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations, zip_longest
from typing import cast

import numpy as np
from numpy.typing import NDArray

from tagrec.metrics.answers import Counts, Lead, Means, Metrics, Place, Segments
from tagrec.metrics.measures import Measures

UNIT = 1 << 30  # what a measure of 1 adds to its sum
COUNTS = tuple(Counts.__annotations__)
SEGMENTS = ("all", *Segments.__annotations__)
NORMAL_95 = 1.96
FEWEST_FOR_AN_INTERVAL = 30  # posts; below that the normal approximation is too bold

Sums = Mapping[str, int]


class Scoreboard:
    """Collects one batch's results."""

    def __init__(self, models: Sequence[str]) -> None:
        self._models = models
        self._counts = Counter[str]()
        self._measures: list[float] = []
        self._known: list[tuple[bool, bool]] = []

    def count(self, outcome: str) -> None:
        self._counts[outcome] += 1

    def record(self, measures: Sequence[Measures], *, known_user: bool, known_resource: bool) -> None:
        """One post's measures, for each model in order."""
        for of_model in measures:
            self._measures += of_model
        self._known.append((known_user, known_resource))

    def drain_into(self, sums: dict[str, int]) -> None:
        if self._known:
            self._count_measures()
        for name, amount in self._counts.items():
            sums[name] = sums.get(name, 0) + amount
        self.clear()

    def clear(self) -> None:
        self._counts.clear()
        self._measures.clear()
        self._known.clear()

    def _count_measures(self) -> None:
        measures = np.reshape(self._measures, (len(self._known), len(self._models), -1))
        units = np.rint(measures * UNIT).astype(np.int64)
        user, resource = np.array(self._known).T
        self._counts["posts"] += len(units)
        self._count_differences(measures[:, :, Measures._fields.index("f1_plus")])
        for segment, posts in zip(SEGMENTS, (slice(None), ~user, user, ~resource, resource), strict=True):
            if not (count := len(units[posts])):
                continue
            for model, totals in zip(self._models, units[posts].sum(axis=0).tolist(), strict=True):
                self._counts[f"{model} {segment} posts"] += count
                for name, total in zip(Measures._fields, totals, strict=True):
                    self._counts[f"{model} {segment} {name}"] += total

    def _count_differences(self, f1_plus: NDArray[np.float64]) -> None:
        for (first, mine), (second, theirs) in combinations(
            sorted(zip(self._models, f1_plus.T, strict=True)), 2
        ):
            self._counts[f"{first} - {second} posts"] += len(mine)
            for name, values in ("sum", mine - theirs), ("squares", (mine - theirs) ** 2):
                self._counts[f"{first} - {second} {name}"] += int(np.rint(values * UNIT).sum())


def summary(sums: Sums, models: Sequence[str], lag: int | None = 0) -> Metrics:
    """The answer of `/v1/metrics`."""
    means = {model: _means(sums, model, "all") for model in models}
    segments = {
        segment: {model: _means(sums, model, segment) for model in models} for segment in SEGMENTS[1:]
    }
    standing = _on_common_posts(sums, means)
    ranked = sorted(models, key=lambda model: -standing[model])
    return Metrics(
        posts=sums.get("posts", 0),
        duplicates=sums.get("duplicates", 0),
        stale=sums.get("stale", 0),
        untagged=sums.get("untagged", 0),
        deletes=sums.get("deletes", 0),
        renames=sums.get("renames", 0),
        forgets=sums.get("forgets", 0),
        rejected=sums.get("rejected", 0),
        lag=lag,
        models=means,
        segments=cast(Segments, segments),
        leaderboard=[
            Place(model=model, f1_plus=standing[model], lead=_lead(sums, model, rival) if rival else None)
            for model, rival in zip_longest(ranked, ranked[1:])
        ],
        leads=[lead for rival in models[1:] if (lead := _lead(sums, models[0], rival))],
    )


def _on_common_posts(sums: Sums, means: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    """Each model's F1+ on the posts of the one that was added last. The first posts are the hardest."""
    standing = {model: its["f1_plus"] for model, its in means.items()}
    if scored := [model for model, its in means.items() if its["posts"]]:
        newest = min(scored, key=lambda model: means[model]["posts"])
        for model in scored:
            posts, total, _ = _differences(sums, model, newest)
            if posts and means[model]["posts"] > posts:
                standing[model] = means[newest]["f1_plus"] + total / UNIT / posts
    return standing


def _differences(sums: Sums, model: str, rival: str) -> tuple[int, int, int]:
    """The posts that both scored, and the sums of the differences in F1+ and of their squares."""
    pair, sign = (f"{model} - {rival}", 1) if model < rival else (f"{rival} - {model}", -1)
    posts, total, squares = (sums.get(f"{pair} {name}", 0) for name in ("posts", "sum", "squares"))
    return posts, sign * total, squares


def _lead(sums: Sums, model: str, rival: str) -> Lead | None:
    """The mean difference in F1+ over the posts that both scored, with its 95% interval."""
    posts, total, squares = _differences(sums, model, rival)
    if posts < FEWEST_FOR_AN_INTERVAL:
        return None
    mean = total / UNIT / posts
    margin = NORMAL_95 * math.sqrt(max(squares / UNIT / posts - mean**2, 0) / (posts - 1))
    return {"over": rival, "posts": posts, "mean": mean, "low": mean - margin, "high": mean + margin}


def _means(sums: Sums, model: str, segment: str) -> Means:
    posts = sums.get(f"{model} {segment} posts", 0)
    totals = {name: sums.get(f"{model} {segment} {name}", 0) for name in Measures._fields}
    return {"posts": posts} | {name: total / UNIT / max(posts, 1) for name, total in totals.items()}
