"""A network with one hidden layer, which gives each candidate its log odds and learns by AdaGrad.

Its first unit is not rectified, and so is a linear path from the inputs to the output.
"""

import math

import numpy as np

from tagrec.evidence.pool import Numbers
from tagrec.kernels import Floats, Mask, step, summing_step
from tagrec.models.weights import SQUARED_GRADIENTS, VALUES

UNITS = 48
RATE = 0.1
NEGLIGIBLE_ERROR = 1e-3


@step
def activations(inputs: Numbers, hidden: Numbers) -> Numbers:
    """A row for each row of `inputs`, most of whose numbers are zero."""
    weights, units = hidden[VALUES], np.zeros((len(inputs), UNITS), np.float32)
    for tag in range(len(inputs)):
        for feature in range(inputs.shape[1]):
            value = inputs[tag, feature]
            if value:
                for unit in range(UNITS):
                    units[tag, unit] += value * weights[feature, unit]
        for unit in range(1, UNITS):
            units[tag, unit] = max(units[tag, unit], np.float32(0))
    return units


@summing_step
def logits_of(units: Numbers, output: Numbers) -> Floats:
    logits = np.empty(len(units))
    for tag in range(len(units)):
        logit = np.float32(0)
        for unit in range(UNITS):
            logit += units[tag, unit] * output[VALUES, unit]
        logits[tag] = logit
    return logits


def contributions(inputs: Numbers, hidden: Numbers, output: Numbers) -> Numbers:
    """Of one candidate's inputs. While the same units are active all is linear, so they sum to its logit."""
    active = inputs @ hidden[VALUES] > 0
    active[0] = True
    found: Numbers = inputs * (hidden[VALUES] @ (output[VALUES] * active))
    return found


@step
def errors_of(logits: Floats, chosen: Mask) -> Floats:
    """Of the logistic loss, which makes scores probabilities, plus a softmax loss for their order."""
    errors, highest, total, taken = np.empty(len(logits)), -np.inf, 0.0, 0
    for logit in logits:
        highest = max(highest, logit)
    for tag, logit in enumerate(logits):
        errors[tag] = math.exp(logit - highest)
        total += errors[tag]
        taken += chosen[tag]
    for tag, logit in enumerate(logits):
        errors[tag] = 2 * chosen[tag] - 1 / (1 + math.exp(-logit)) - taken * errors[tag] / total
    return errors


@step
def descend(
    inputs: Numbers, units: Numbers, errors: Floats, hidden: Numbers, output: Numbers, taught: Mask
) -> None:
    """One step. Unless every input is `taught`, only the weights of those inputs move."""
    by_input = np.zeros((inputs.shape[1], UNITS), np.float32)
    by_unit, slopes = np.zeros(UNITS, np.float32), np.empty(UNITS, np.float32)
    for tag in range(len(inputs)):
        error = np.float32(errors[tag])
        if abs(error) < NEGLIGIBLE_ERROR:
            continue
        for unit in range(UNITS):
            by_unit[unit] += error * units[tag, unit]
            slopes[unit] = error * output[VALUES, unit] if units[tag, unit] else 0
        for feature in range(inputs.shape[1]):
            value = inputs[tag, feature]
            if value:
                for unit in range(UNITS):
                    by_input[feature, unit] += value * slopes[unit]
    every = True
    for feature in range(len(taught)):
        every &= taught[feature]
        if taught[feature]:
            _adagrad(hidden[VALUES, feature], hidden[SQUARED_GRADIENTS, feature], by_input[feature])
    if every:
        _adagrad(output[VALUES], output[SQUARED_GRADIENTS], by_unit)


@step
def _adagrad(values: Numbers, squares: Numbers, gradient: Numbers) -> None:
    for unit in range(UNITS):
        squares[unit] += gradient[unit] * gradient[unit]
        values[unit] += np.float32(RATE) * gradient[unit] / np.sqrt(squares[unit])
