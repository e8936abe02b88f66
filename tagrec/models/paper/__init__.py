"""The four models of Quevedo et al.: a fresh logistic regression for each request, from a window of posts.

A post's features are the tags that its resource had before it, and each of its own tags is a class.
"""

import numpy as np

from tagrec.evidence.context import Context
from tagrec.kernels.top import top_rows
from tagrec.models.base import NO_RANKING, Ranking
from tagrec.models.paper.examples import pose
from tagrec.models.paper.solver import solve
from tagrec.models.rules import best_allowed
from tagrec.state import windows
from tagrec.state.windows import Window


def tr(context: Context, k: int) -> Ranking:
    """Learn from the resource's posts."""
    return _rank(context, context.resource_window, k)


def tu(context: Context, k: int) -> Ranking:
    """Learn from the user's posts."""
    return _rank(context, context.user_window, k)


def tru(context: Context, k: int) -> Ranking:
    """Learn from the posts of the resource and of the user."""
    return _rank(context, joint_window(context), k)


def trutr(context: Context, k: int) -> Ranking:
    """Learn as `tru` does, from only those features that the requested resource has."""
    return _rank(context, joint_window(context), k, request_only=True)


def joint_window(context: Context) -> Window:
    """The newest posts of the user or of the resource, without the user's posts on the resource."""
    own = windows.without(context.user_window, context.own_orders)
    others = windows.without(context.resource_window, context.own_orders)
    return windows.union(own, others, context.window_size)


def _rank(context: Context, window: Window, k: int, *, request_only: bool = False) -> Ranking:
    if not len(context.snapshot):  # a new resource: no weight counts, so every class ties
        tags, _ = windows.counts(window)
        return best_allowed(context, tags, np.full(len(tags), 0.5), k)
    tags, classes, problem = pose(window, context.snapshot, request_only=request_only)
    allowed = context.allows(tags)
    tags, classes = tags[allowed], classes[allowed]
    if not k or not len(tags):
        return NO_RANKING
    logits = solve(problem, classes, k)
    rows = top_rows(logits, k)
    return Ranking(tags[rows], 1 / (1 + np.exp(-logits[rows])))
