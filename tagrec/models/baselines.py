"""Counting models, to measure the others against. Ties go to the most recent use."""

import numpy as np

from tagrec.evidence.context import Context
from tagrec.kernels import Floats
from tagrec.models.base import Ranking
from tagrec.models.rules import best_allowed
from tagrec.state import windows
from tagrec.state.windows import COUNT, SECOND, TIME, Window


def mpt(context: Context, k: int) -> Ranking:
    return _most_popular(context, context.everyone_window, k)


def mptr(context: Context, k: int) -> Ranking:
    return _most_popular(context, context.resource_window, k)


def mptu(context: Context, k: int) -> Ranking:
    return _most_popular(context, context.user_window, k)


def mptru(context: Context, k: int) -> Ranking:
    # The union counts a post that is in both windows once.
    size = context.user_window[COUNT] + context.resource_window[COUNT]
    return _most_popular(context, windows.union(context.user_window, context.resource_window, size), k)


def recent(context: Context, k: int) -> Ranking:
    tags, _ = windows.counts(context.user_window)
    return best_allowed(context, tags, 1 / np.arange(1, len(tags) + 1), k)


def bll(context: Context, k: int) -> Ranking:
    """BLL+MPr, of Kowald et al., "Long Time No See", halved so that all scores sum to at most 1."""
    window = context.user_window
    seconds = np.maximum(context.time - window[windows.entries(window) + TIME], 0) / SECOND
    own, activation = windows.tally(window, (seconds + 1) ** -0.5)
    others, uses = windows.counts(context.resource_window)
    tags, first, rows = np.unique(np.concatenate([own, others]), return_index=True, return_inverse=True)
    scores = np.bincount(rows, np.concatenate([_shares(activation), _shares(uses)]), len(tags)) / 2
    by_recency = np.argsort(first)
    return best_allowed(context, tags[by_recency], scores[by_recency], k)


def _most_popular(context: Context, window: Window, k: int) -> Ranking:
    """A score is the share of the window's posts that have the tag."""
    tags, uses = windows.counts(window)
    return best_allowed(context, tags, uses / max(window[COUNT], 1), k)


def _shares(amounts: Floats) -> Floats:
    return amounts / (amounts.sum() or 1.0)
