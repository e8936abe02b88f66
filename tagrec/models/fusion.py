"""One logistic model over all the evidence, learned online by AdaGrad. It is our extension of the paper.

A feature's weight is not one number but a linear function of the post's own features, so that the resource's
tags can count for much with a user who adopts them, and for little with one who does not.
"""

import math

import numpy as np

from tagrec.evidence.features import FEATURES, STARTING_WEIGHTS
from tagrec.evidence.pool import Records, table
from tagrec.evidence.post_features import POST_FEATURES
from tagrec.evidence.source import Evidence
from tagrec.kernels import Floats, Ints, Mask, kernel, step, summing_step
from tagrec.models import calibration
from tagrec.models.rehearsing import Rehearsing, chosen_among
from tagrec.models.weights import PLANES, SQUARED_GRADIENTS, VALUES, Named, Weights, named_weights

# In `linear`, the first row always counts, and each other times a post feature.
ROWS, COLUMNS = ("always", *(POST_FEATURES.names or ())), FEATURES.names or ()

# The more a user's interests drift, the more recency counts, and the less frequency does.
STARTING_DRIFT = {"medium": 0.5, "fast": 0.3, "latest": 0.2, "own_share": -0.6, "own_count": -0.3}
RATE, POST_FEATURE_RATE = 0.15, 0.06


def _initial() -> Named:
    linear = np.zeros((len(PLANES), len(ROWS), len(COLUMNS)))
    linear[VALUES, 0] = [weight for group in STARTING_WEIGHTS.values() for weight in group.values()]
    for feature, weight in STARTING_DRIFT.items():
        linear[VALUES, ROWS.index("drifts"), COLUMNS.index(feature)] = weight
    linear[SQUARED_GRADIENTS] = 30  # so that a few posts cannot throw the many weights far
    linear[SQUARED_GRADIENTS, 0] = 3
    return Named((PLANES, ROWS, COLUMNS), linear)


class Fusion(Rehearsing):
    codec = named_weights(linear=_initial(), calibration=calibration.initial())
    inputs, rehearses_first = COLUMNS, 2000

    def score(self, evidence: Evidence, state: Weights) -> Floats:
        return _score(
            evidence.features, evidence.post_features, state.arrays["linear"], state.arrays["calibration"]
        )

    def pulls(self, evidence: Evidence, row: int, state: Weights) -> dict[str, float]:
        weights = _weights_for(table(evidence.post_features)[0], state.arrays["linear"])
        return dict(zip(COLUMNS, (table(evidence.features)[row] * weights).tolist(), strict=True))

    def teach(self, evidence: Evidence, truth: Ints, state: Weights, taught: Mask, calibrated: int) -> None:
        tags, features, post_features = evidence.tags, evidence.features, evidence.post_features
        linear, bend = state.arrays["linear"], state.arrays["calibration"]
        _learn(tags, features, post_features, linear, bend, truth, taught, calibrated)


@step
def _weights_for(post_features: Floats, linear: Floats) -> Floats:
    values = linear[VALUES]
    current: Floats = values[0].copy()
    for row in range(len(post_features)):
        for feature in range(len(current)):
            current[feature] += post_features[row] * values[1 + row, feature]
    return current


@summing_step
def _logits(features: Records, post_features: Records, linear: Floats) -> Floats:
    numbers, current = table(features), _weights_for(table(post_features)[0], linear)
    logits = np.zeros(len(features))
    for tag in range(len(logits)):
        logit = 0.0
        for feature in range(len(current)):
            logit += current[feature] * numbers[tag, feature]
        logits[tag] = logit
    return logits


@kernel
def _score(features: Records, post_features: Records, linear: Floats, bend: Floats) -> Floats:
    return calibration.probabilities(_logits(features, post_features, linear), bend)


@kernel
def _learn(
    tags: Ints,
    features: Records,
    post_features: Records,
    linear: Floats,
    bend: Floats,
    truth: Ints,
    taught: Mask,
    calibrated: int,
) -> None:
    numbers, scales = table(features), table(post_features)[0]
    logits, chosen = _logits(features, post_features, linear), chosen_among(tags, truth)
    gradient = np.zeros(numbers.shape[1])
    for tag in range(len(tags)):
        error = chosen[tag] - 1 / (1 + math.exp(-logits[tag]))
        for feature in range(len(gradient)):
            gradient[feature] += error * numbers[tag, feature]
    for feature in range(len(gradient)):
        gradient[feature] *= taught[feature]
    calibration.calibrate(logits, chosen, bend, calibrated)
    for row in range(linear.shape[1]):
        scale, rate = (scales[row - 1], POST_FEATURE_RATE) if row else (1.0, RATE)
        _adagrad(linear[VALUES, row], linear[SQUARED_GRADIENTS, row], gradient, scale, rate)


@step
def _adagrad(values: Floats, squares: Floats, gradient: Floats, scale: float, rate: float) -> None:
    for feature in range(len(gradient)):
        squares[feature] += (scale * gradient[feature]) ** 2
        values[feature] += rate * scale * gradient[feature] / math.sqrt(squares[feature])
