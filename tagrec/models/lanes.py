"""Conjugate gradients for many classes side by side, one in each lane, which the processor runs as vectors.

Every class minimises the same function of its weights w, but for the target b, the sum of its positive rows:

    ½·Σ_j w_j²/copies_j + Σ_p masses_p·softplus(row_p·w) - b·w

No number passes from one lane to another, so a class's result does not depend on its neighbours. Directions
and steps are rounded to 32 bits. That wipes out the noise from the order of a sum, which would otherwise grow
and split classes that are mirror images of each other.
"""

from typing import NamedTuple

import numpy as np

from tagrec.kernels import Floats, Ints, kernel

# A lane's numbers: for each column, for each row, and for the lane as a whole.
WEIGHT, TARGET, GRADIENT, OLD_GRADIENT, DIRECTION, COLUMN_FIELDS = range(6)
MARGIN, RATE, EXPECTED, ROW_FIELDS = range(4)
POWER, OLD_POWER, OVERLAP, STEP, LOW, HIGH, SLOPE, BEND, BASE_SLOPE, BASE_BEND, FLAT, LANE_FIELDS = range(12)

FLAT_ENOUGH = 0.2  # the share of its first slope at which a line search stops
MAX_TRIALS = 60


class Sparse(NamedTuple):
    """A matrix of ones. Line i has them at `members[starts[i]:starts[i + 1]]`."""

    starts: Ints
    members: Ints


class Problem(NamedTuple):
    rows: Sparse  # the columns of each row
    columns: Sparse  # the rows of each column
    positives: Sparse  # the rows of each class, once for each example
    masses: Floats  # how many examples a row stands for
    copies: Floats  # how many equal features a column stands for
    request: Floats  # the share of those features that the request has


@kernel
def multiply(matrix: Sparse, source: Floats, product: Floats) -> None:
    starts, members = matrix
    width = source.shape[1]
    for line in range(len(product)):
        at, stop = starts[line], starts[line + 1]
        for lane in range(width):
            product[line, lane] = 0.0
        while at + 4 <= stop:  # four at a time, because storing costs more than adding
            a, b, c, d = members[at], members[at + 1], members[at + 2], members[at + 3]
            for lane in range(width):
                product[line, lane] += source[a, lane] + source[b, lane] + source[c, lane] + source[d, lane]
            at += 4
        while at < stop:
            a = members[at]
            for lane in range(width):
                product[line, lane] += source[a, lane]
            at += 1


@kernel
def sigmoid(margin: float) -> float:
    """Good to 1e-10, in plain arithmetic: a call to exp would keep loops from becoming vector code."""
    x = min(max(margin, -40.0), 40.0) * (-1 / 256)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    for _ in range(8):
        power *= power
    return 1 / (1 + power)


@kernel
def turn(scales: Floats, columns: Floats, lanes: Floats) -> None:
    """Choose the next direction, by Polak and Ribière's rule with `scales` as the preconditioner."""
    gradient, old_gradient, direction = columns[GRADIENT], columns[OLD_GRADIENT], columns[DIRECTION]
    power, old_power, overlap = lanes[POWER], lanes[OLD_POWER], lanes[OVERLAP]
    width = len(power)
    for lane in range(width):
        old_power[lane], power[lane], overlap[lane] = power[lane], 0.0, 0.0
    for column, scale in enumerate(scales):
        for lane in range(width):
            power[lane] += scale * gradient[column, lane] * gradient[column, lane]
            overlap[lane] += scale * gradient[column, lane] * old_gradient[column, lane]
    for lane in range(width):
        overlap[lane] = max(0.0, (power[lane] - overlap[lane]) / old_power[lane])
    for column, scale in enumerate(scales):
        for lane in range(width):
            turned = overlap[lane] * direction[column, lane] - scale * gradient[column, lane]
            direction[column, lane] = np.float32(turned)


@kernel
def survey(masses: Floats, copies: Floats, columns: Floats, rows: Floats, lanes: Floats) -> None:
    """Find the slope and the bend along each direction, where it starts."""
    weight, target, gradient, direction = (
        columns[WEIGHT],
        columns[TARGET],
        columns[GRADIENT],
        columns[DIRECTION],
    )
    slope, bend, base_slope, base_bend = lanes[SLOPE], lanes[BEND], lanes[BASE_SLOPE], lanes[BASE_BEND]
    rate, expected = rows[RATE], rows[EXPECTED]
    width = len(slope)
    for lane in range(width):
        slope[lane] = bend[lane] = base_slope[lane] = base_bend[lane] = 0.0
    for column in range(len(copies)):
        penalty = 1 / copies[column]
        for lane in range(width):
            base_slope[lane] += (penalty * weight[column, lane] - target[column, lane]) * direction[
                column, lane
            ]
        for lane in range(width):
            slope[lane] += gradient[column, lane] * direction[column, lane]
            base_bend[lane] += penalty * direction[column, lane] * direction[column, lane]
    for row in range(len(masses)):
        share = 1 / masses[row]
        for lane in range(width):
            bend[lane] += expected[row, lane] * (1 - share * expected[row, lane]) * rate[row, lane] ** 2


@kernel
def search(masses: Floats, rows: Floats, lanes: Floats) -> None:
    """Find how far to go: Newton's method, which falls back on halving an interval that holds the minimum."""
    margin, rate, expected = rows[MARGIN], rows[RATE], rows[EXPECTED]
    step, low, high, flat = lanes[STEP], lanes[LOW], lanes[HIGH], lanes[FLAT]
    slope, bend, base_slope, base_bend = lanes[SLOPE], lanes[BEND], lanes[BASE_SLOPE], lanes[BASE_BEND]
    width = len(step)
    for lane in range(width):
        step[lane], flat[lane] = 0.0, FLAT_ENOUGH * abs(slope[lane])
        low[lane] = high[lane] = -2 * slope[lane] / base_bend[lane]
        low[lane], high[lane] = min(low[lane], 0.0), max(high[lane], 0.0)
    for _ in range(MAX_TRIALS):
        moved = False
        for lane in range(width):
            if abs(slope[lane]) > flat[lane]:
                if slope[lane] < 0:
                    low[lane] = step[lane]
                else:
                    high[lane] = step[lane]
                newton = step[lane] - slope[lane] / (bend[lane] + base_bend[lane])
                inside = abs(newton - step[lane]) < 0.75 * (high[lane] - low[lane])
                step[lane] = np.float32(newton if inside else (low[lane] + high[lane]) / 2)
                moved = True
        if not moved:
            return
        for lane in range(width):
            slope[lane], bend[lane] = base_slope[lane] + step[lane] * base_bend[lane], 0.0
        for row, mass in enumerate(masses):
            for lane in range(width):
                expected[row, lane] = mass * sigmoid(margin[row, lane] + step[lane] * rate[row, lane])
            share = 1 / mass
            for lane in range(width):
                pull = expected[row, lane] * rate[row, lane]
                slope[lane] += pull
                bend[lane] += pull * (1 - share * expected[row, lane]) * rate[row, lane]


@kernel
def move(values: Floats, rates: Floats, steps: Floats) -> None:
    for line in range(len(values)):
        for lane in range(len(steps)):
            values[line, lane] += steps[lane] * rates[line, lane]
