"""A learned bend in the logistic curve, so that the top tags' scores are the rates at which they are taken.

A model spends its weights on the many unlikely candidates, and misjudges the few that a user sees.
"""

import math

import numpy as np

from tagrec.kernels import Floats, Mask, step
from tagrec.kernels.top import top_rows
from tagrec.models.weights import PLANES, SQUARED_GRADIENTS, VALUES, Named

KNOTS, LOWEST_LOGIT, KNOT_SPACING = 11, -5.0, 0.9
KNOT_NAMES = tuple(f"{LOWEST_LOGIT + knot * KNOT_SPACING:.1f}" for knot in range(KNOTS))
RATE = 0.12
LEAST_SLOPE = 0.1


def initial() -> Named:
    bend = np.zeros((len(PLANES), KNOTS))
    bend[SQUARED_GRADIENTS] = 3
    return Named((PLANES, KNOT_NAMES), bend)


@step
def probabilities(logits: Floats, bend: Floats) -> Floats:
    """In place."""
    for tag in range(len(logits)):
        logits[tag] = _probability(logits[tag], bend[VALUES])
    return logits


@step
def calibrate(logits: Floats, chosen: Mask, bend: Floats, best: int) -> None:
    """On that many of the best candidates."""
    for tag in top_rows(logits, best):
        _calibrate(logits[tag], chosen[tag], bend[VALUES], bend[SQUARED_GRADIENTS])


@step
def _between_knots(logit: float) -> tuple[int, float]:
    """The knot below the logit, and how far it is to the next."""
    place = min(max((logit - LOWEST_LOGIT) / KNOT_SPACING, 0.0), KNOTS - 1.001)
    return int(place), place - int(place)


@step
def _probability(logit: float, shifts: Floats) -> float:
    knot, onward = _between_knots(logit)
    return 1 / (1 + math.exp(-logit - (1 - onward) * shifts[knot] - onward * shifts[knot + 1]))


@step
def _calibrate(logit: float, chosen: bool, shifts: Floats, squared_gradients: Floats) -> None:
    knot, onward = _between_knots(logit)
    error = chosen - _probability(logit, shifts)
    for at, gradient in (knot, error * (1 - onward)), (knot + 1, error * onward):
        squared_gradients[at] += gradient * gradient
        shifts[at] += RATE * gradient / math.sqrt(squared_gradients[at])
    for at in range(1, KNOTS):  # the curve must keep rising, or it would reorder tags
        shifts[at] = max(shifts[at], shifts[at - 1] - (1 - LEAST_SLOPE) * KNOT_SPACING)
