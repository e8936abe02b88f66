"""The best few of many scores, by loops that count and copy and never branch on a score."""

import numpy as np

from tagrec.kernels import Floats, Ints, kernel, step


@kernel
def top_rows(scores: Floats, k: int) -> Ints:
    """The rows of the k highest scores, best first. Of equal scores the earlier row wins."""
    least = _kth_highest(scores, k) if len(scores) // 2 > k > 0 else -np.inf
    rows, kept = np.empty(len(scores), np.int64), np.empty(len(scores))
    count = ties = 0
    for row in range(len(scores) if k else 0):
        rows[np.uint64(count)], kept[np.uint64(count)] = row, scores[row]
        ties += scores[row] == least
        count += (scores[row] > least) | (scores[row] == least) & (ties <= k)
    ordered = np.empty(count, np.int64)
    for row in range(count):
        ahead = 0
        for other in range(count):
            ahead += (kept[other] > kept[row]) | (kept[other] == kept[row]) & (other < row)
        ordered[ahead] = rows[row]
    return ordered[:k]


@step
def _kth_highest(scores: Floats, k: int) -> float:
    """Quickselect, which keeps only the side that holds it."""
    left, count, place = scores.copy(), len(scores), k  # scores tend to fall, so that is a good first pivot
    while count:
        pivot, higher, equal = left[place], 0, 0
        for at in range(count):
            higher += left[at] > pivot
            equal += left[at] == pivot
        if higher < k <= higher + equal:
            return float(pivot)
        side, k = (1, k) if k <= higher else (-1, k - higher - equal)
        kept = 0
        for at in range(count):
            score = left[at]
            left[np.uint64(kept)] = score
            kept += side * score > side * pivot
        count, place = kept, kept // 2
    return -np.inf
