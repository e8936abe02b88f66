"""What `fusion` and `semantic` share: the posts from which they learn, and which weights each may move."""

from abc import abstractmethod

import numpy as np
from msgspec.structs import replace

from tagrec.evidence.context import Context
from tagrec.evidence.features import STARTING_WEIGHTS
from tagrec.evidence.source import Evidence
from tagrec.kernels import Ints, Mask, ids, step
from tagrec.models.base import Scorer
from tagrec.models.weights import Weights

CALIBRATED_TAGS = 5
REHEARSE_EVERY = 12  # posts


class Rehearsing(Scorer):
    """Posts arrive whole, so what a typed tag is worth is learned by replaying some with one revealed."""

    prefers_own_variants = True
    inputs: tuple[str, ...]
    rehearses_first: int  # on every one of so many posts

    def __init__(self) -> None:
        self._every_input: Mask = np.ones(len(self.inputs), np.bool_)
        self._of_given_tags: Mask = np.isin(self.inputs, [*STARTING_WEIGHTS["given"]])

    @abstractmethod
    def teach(self, evidence: Evidence, truth: Ints, state: Weights, taught: Mask, calibrated: int) -> None:
        """Move the weights of the `taught` inputs, and calibrate on that many of the best candidates."""

    def learn(self, evidence: Evidence, truth: Ints, state: Weights) -> None:
        state.posts += 1
        self.teach(evidence, truth, state, self._every_input, CALIBRATED_TAGS)

    def rehearsal(self, context: Context, truth: Ints, state: Weights) -> Context | None:
        if state.posts > self.rehearses_first and state.posts % REHEARSE_EVERY:
            return None
        tag = truth[context.resource % len(truth)]
        given, barred = (ids([*tags.tolist(), tag]) for tags in (context.given, context.restriction.barred))
        return replace(context, given=given, restriction=context.restriction._replace(barred=barred))

    def rehearse(self, evidence: Evidence, truth: Ints, state: Weights) -> None:
        self.teach(evidence, truth, state, self._of_given_tags, 0)


@step
def chosen_among(tags: Ints, truth: Ints) -> Mask:
    chosen = np.zeros(len(tags), np.bool_)
    for tag in range(len(tags)):
        for true_tag in truth:
            chosen[tag] |= true_tag == tags[tag]
    return chosen
