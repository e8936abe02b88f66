"""One-against-the-rest logistic regression (L2, C = 1, no bias), solved only as far as a top k needs.

Classes queue for lanes, and all start from the optimum of a class without positives. The penalty makes the
function 1-strongly convex, so the optimum lies in a ball whose diameter is the step from the weights down the
whole gradient. A class leaves its lane when that ball pins its logit down, or keeps it out of the top k.
"""

import numpy as np

from tagrec.kernels import ABSENT, Floats, Ints, kernel
from tagrec.models.lanes import (
    COLUMN_FIELDS,
    DIRECTION,
    EXPECTED,
    GRADIENT,
    LANE_FIELDS,
    MARGIN,
    OLD_GRADIENT,
    POWER,
    RATE,
    ROW_FIELDS,
    STEP,
    TARGET,
    WEIGHT,
    Problem,
    Sparse,
    move,
    multiply,
    search,
    survey,
    turn,
)

WIDTH = 32
TOLERANCE = 0.003  # the most that a logit is off by; a sigmoid is off by a quarter of that
START_TOLERANCE = 0.3
MAX_STEPS = 2000
DECIMALS = 6
LOGIT, DRIFT, SQUARES, BOUND_FIELDS = range(4)


def solve(problem: Problem, tag_counts: Ints, k: int) -> Floats:
    """The request's logit in each class, given how many tags each class has on offer.

    It is -inf for a class with none, and may be for one whose tags are not among the best k.
    """
    rows, columns, positives, masses, copies, request = problem
    start_columns = np.zeros((COLUMN_FIELDS, len(copies), 1))
    start_rows = np.zeros((ROW_FIELDS, len(masses), 1))
    start_rows[EXPECTED, :, 0] = masses / 2
    multiply(columns, start_rows[EXPECTED], start_columns[GRADIENT])
    nothing = Sparse(np.zeros(2, np.int64), np.empty(0, np.int64))
    one = np.ones(1, np.int64)
    scales = 1 / (1 / copies + start_columns[GRADIENT, :, 0] / 2)
    _, start_columns, start_rows = _run(
        rows,
        columns,
        nothing,
        masses,
        copies,
        request,
        scales,
        start_columns,
        start_rows,
        one - 1,
        one,
        np.full(1, -np.inf),
        START_TOLERANCE,
    )
    scales = 1 / (1 / copies + (start_columns[GRADIENT, :, 0] - start_columns[WEIGHT, :, 0] / copies))
    queue = np.argsort(-_promise(problem), kind="stable")
    queue = queue[tag_counts[queue] > 0]
    best = np.full(min(k, int(tag_counts.sum())), -np.inf)
    logits, _, _ = _run(
        rows,
        columns,
        positives,
        masses,
        copies,
        request,
        scales,
        start_columns,
        start_rows,
        queue,
        tag_counts,
        best,
        TOLERANCE,
    )
    return logits.round(DECIMALS)


def _promise(problem: Problem) -> Floats:
    """A guess at the order of the classes. Solving the best ones first lets the others stop sooner."""
    overlaps, promise = np.empty((len(problem.masses), 1)), np.empty((len(problem.positives.starts) - 1, 1))
    multiply(problem.rows, (problem.request * problem.copies)[:, None].copy(), overlaps)
    multiply(problem.positives, overlaps, promise)
    return promise[:, 0]


@kernel
def _run(
    matrix,
    transposed,
    positives,
    masses,
    copies,
    request,
    scales,
    start_columns,
    start_rows,
    queue,
    tag_counts,
    best,
    tolerance,
):
    width = min(WIDTH, len(queue))
    columns = np.empty((COLUMN_FIELDS, len(copies), width))
    rows = np.empty((ROW_FIELDS, len(masses), width))
    lanes = np.empty((LANE_FIELDS, width))
    bounds = np.empty((BOUND_FIELDS, width))
    logits = np.empty(len(tag_counts))
    for c in range(len(logits)):
        logits[c] = -np.inf
    solving, ages = np.empty(width, np.int64), np.empty(width, np.int64)
    for lane in range(width):
        solving[lane] = ABSENT
    reach = 0.0
    for column in range(len(copies)):
        reach += request[column] ** 2 * copies[column]
    entered = left = 0
    while left < len(queue):
        for lane in range(width):
            if solving[lane] == ABSENT and entered < len(queue):
                solving[lane], ages[lane] = queue[entered], 0
                entered += 1
                for field in range(COLUMN_FIELDS):
                    for column in range(len(copies)):
                        columns[field, column, lane] = start_columns[field, column, 0]
                for row in range(len(masses)):
                    rows[MARGIN, row, lane] = start_rows[MARGIN, row, 0]
                    rows[EXPECTED, row, lane] = start_rows[EXPECTED, row, 0]
                lanes[POWER, lane] = np.inf
                for at in range(positives.starts[solving[lane]], positives.starts[solving[lane] + 1]):
                    row = positives.members[at]
                    for cell in range(matrix.starts[row], matrix.starts[row + 1]):
                        columns[TARGET, matrix.members[cell], lane] += 1
                        columns[GRADIENT, matrix.members[cell], lane] -= 1
        turn(scales, columns, lanes)
        multiply(matrix, columns[DIRECTION], rows[RATE])
        survey(masses, copies, columns, rows, lanes)
        search(masses, rows, lanes)
        move(columns[WEIGHT], columns[DIRECTION], lanes[STEP])
        move(rows[MARGIN], rows[RATE], lanes[STEP])
        for column in range(len(copies)):
            for lane in range(width):
                columns[OLD_GRADIENT, column, lane] = columns[GRADIENT, column, lane]
        multiply(transposed, rows[EXPECTED], columns[GRADIENT])
        for lane in range(width):
            bounds[LOGIT, lane] = bounds[DRIFT, lane] = bounds[SQUARES, lane] = 0.0
        for column in range(len(copies)):
            size, asked = copies[column], request[column]
            penalty = 1 / size
            for lane in range(width):
                columns[GRADIENT, column, lane] += (
                    penalty * columns[WEIGHT, column, lane] - columns[TARGET, column, lane]
                )
            for lane in range(width):
                bounds[SQUARES, lane] += size * columns[GRADIENT, column, lane] ** 2
            if asked:
                for lane in range(width):
                    bounds[LOGIT, lane] += asked * columns[WEIGHT, column, lane]
                    bounds[DRIFT, lane] -= asked * size * columns[GRADIENT, column, lane] / 2
        for lane in range(width):
            if solving[lane] == ABSENT:
                continue
            ages[lane] += 1
            logit, drift = bounds[LOGIT, lane], bounds[DRIFT, lane]
            radius = (reach * bounds[SQUARES, lane]) ** 0.5 / 2
            if abs(drift) + radius <= tolerance or ages[lane] == MAX_STEPS:
                logits[solving[lane]] = logit
                _admit(best, logit, tag_counts[solving[lane]])
            elif logit + drift + radius + 2 * tolerance >= best[-1]:
                continue
            solving[lane] = ABSENT
            left += 1
    return logits, columns, rows


@kernel
def _admit(best: Floats, logit: float, count: int) -> None:
    """Put a logit `count` times into the falling list of the best so far."""
    place = len(best) - 1
    while place >= 0 and best[place] < logit:
        best[place] = min(logit, best[place - count]) if place >= count else logit
        place -= 1
