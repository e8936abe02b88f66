"""The paper's models as the paper ran them, on LIBLINEAR, sharing none of our solver's shortcuts."""

from typing import NamedTuple

import numpy as np
from liblinear import liblinearutil
from scipy import sparse, special

from tagrec.state import windows

DEFAULT = "-s 0 -c 1 -B -1 -q"
TIGHT = f"{DEFAULT} -e 1e-9"


class Post(NamedTuple):
    place: tuple
    tags: tuple
    features: tuple


def posts_of(window):
    posts = []
    for entry in windows.entries(window):
        time, order, sizes = window[entry : entry + windows.HEADER].tolist()
        tags = entry + windows.HEADER
        features = tags + (sizes & windows.SIZE_MASK)
        end = features + (sizes >> windows.SIZE_BITS & windows.SIZE_MASK)
        parts = tuple(window[tags:features].tolist()), tuple(window[features:end].tolist())
        posts.append(Post((time, order), *parts))
    return posts


def training_posts(model, context):
    if model in ("tr", "tu"):
        return posts_of(context.resource_window if model == "tr" else context.user_window)
    either = {*posts_of(context.user_window), *posts_of(context.resource_window)}
    posts = sorted((post for post in either if post.place[1] not in context.own_orders), reverse=True)
    posts = posts[: context.window_size]
    if model == "tru":
        return posts
    request = set(context.snapshot.tolist())
    return [post._replace(features=tuple(request.intersection(post.features))) for post in posts]


class Reference:
    """One request's examples, ready to train on."""

    def __init__(self, model, context):
        examples = [(tag, post.features) for post in training_posts(model, context) for tag in post.tags]
        self.tags = list(dict.fromkeys(tag for tag, _ in examples))
        if not examples:
            return
        labels = {tag: label for label, tag in enumerate(self.tags)}
        columns = {}
        cells = [columns.setdefault(feature, len(columns)) for _, row in examples for feature in row]
        starts = np.cumsum([0, *(len(row) for _, row in examples)])
        shape = len(examples), max(1, len(columns))
        matrix = sparse.csr_matrix((np.ones(len(cells)), cells, starts), shape=shape)
        self.problem = liblinearutil.problem(np.array([labels[tag] for tag, _ in examples], float), matrix)
        self.request = [columns[tag] for tag in context.snapshot.tolist() if tag in columns]

    def train(self, options=DEFAULT):
        return liblinearutil.train(self.problem, options)

    def sigmoids(self):
        """Each tag's own sigmoid, at a tight tolerance."""
        if not self.tags:
            return {}
        model = self.train(TIGHT)
        classes = model.get_nr_class()
        # Two classes share one weight vector, which is the first label's. A lone class has its own.
        vectors = 1 if classes == 2 else classes
        weights = np.ctypeslib.as_array(model.w, (model.get_nr_feature(), vectors))
        logits = weights[self.request].sum(axis=0)
        if classes == 2:
            logits = np.append(logits, -logits)
        tags = [self.tags[label] for label in model.get_labels()]
        return dict(zip(tags, special.expit(logits).tolist(), strict=True))
