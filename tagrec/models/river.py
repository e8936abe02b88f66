"""River's logistic regression over each candidate tag's evidence: the incremental model to compare with."""

from collections.abc import Hashable

import numpy as np
from river import linear_model, optim

from tagrec import windows
from tagrec.kernels import Floats, Ints, top_rows
from tagrec.models.base import Context, Model, Ranking

CANDIDATES = 50
FEATURES = ("user share", "user recency", "resource share", "everyone's share")


class River(Model):
    def __init__(self) -> None:
        self._regression = linear_model.LogisticRegression(optimizer=optim.SGD(0.05), intercept_lr=0.05)

    def initial_weights(self) -> Floats:
        return np.array([*[2.0] * len(FEATURES), -4.0])

    def rank(self, context: Context, weights: Floats, k: int) -> Ranking:
        tags, examples = _examples(context)
        self._restore(weights)
        scores = [self._regression.predict_proba_one(example)[True] for example in examples]
        return context.best(tags, np.array(scores, float), k)

    def learn(self, context: Context, weights: Floats, truth: Ints) -> None:
        tags, examples = _examples(context)
        chosen = set(truth.tolist())
        self._restore(weights)
        for tag, example in zip(tags.tolist(), examples, strict=True):
            self._regression.learn_one(example, tag in chosen)
        learned = self._regression.weights
        weights[:] = [*(learned[name] for name in FEATURES), self._regression.intercept]

    def _restore(self, weights: Floats) -> None:
        # River saves only by pickle, which is unsafe to load from a store. Plain SGD has no other state.
        *slopes, self._regression.intercept = weights.tolist()
        self._regression._weights.update(dict(zip(FEATURES, slopes, strict=True)))


def _examples(context: Context) -> tuple[Ints, list[dict[Hashable, float]]]:
    user, resource, everyone = context.user_window, context.resource_window, context.everyone_window
    tallies = [
        windows.tally(window, decay ** np.arange(window[0]) / (decay ** np.arange(window[0])).sum())
        for window, decay in ((user, 1.0), (user, 0.7), (resource, 1.0), (everyone, 1.0))
    ]
    tags = np.unique(np.concatenate([found for found, _ in tallies]))
    evidence = np.zeros((len(tags), len(FEATURES)))
    for column, (found, shares) in enumerate(tallies):
        evidence[np.searchsorted(tags, found), column] = np.sqrt(shares)
    allowed = context.allows(tags)
    rows = top_rows(evidence[allowed].sum(axis=1), CANDIDATES)
    return tags[allowed][rows], [
        dict(zip(FEATURES, row, strict=True)) for row in evidence[allowed][rows].tolist()
    ]
