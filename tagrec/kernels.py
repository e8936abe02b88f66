"""What the compiled loops share: their decorator, their array types and a hash table of tags."""

from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])

NO_IDS: Ints = np.empty(0, np.int64)
ABSENT = -1


def ids(values: Collection[int]) -> Ints:
    return np.fromiter(values, np.int64, len(values)) if values else NO_IDS


@cache
def _fingerprint() -> int:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return crc32(b"".join(source for source in sources if b"\n@step\n" in source))


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    # numba names its cache after this, and by itself misses a change to a step that another file holds.
    function.__qualname__ += f"_{_fingerprint():08x}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def step(function: Function) -> Function:
    """A part of kernels: compiled into each that calls it, and plain Python elsewhere."""
    return cast(Function, register_jitable(error_model="numpy")(function))


@step
def new_slots(capacity: int) -> NDArray[np.int32]:
    """An empty hash table for up to `capacity` ids. A slot holds a row of the array of ids beside it."""
    size = 16
    while size < 2 * capacity:
        size *= 2
    slots = np.empty(size, np.int32)
    slots[:] = ABSENT
    return slots


@step
def slot_of(slots: NDArray[np.int32], ids: Ints, wanted: int) -> int:
    """The slot that holds `wanted`, or the free one where it belongs. Ids are hashes already."""
    last = len(slots) - 1
    slot = wanted & last
    while slots[slot] != ABSENT and ids[slots[slot]] != wanted:
        slot = (slot + 1) & last
    return slot


@step
def index_of(ids: Ints) -> NDArray[np.int32]:
    """A hash table in which `slots[slot_of(slots, ids, id)]` is the id's row, or ABSENT."""
    slots = new_slots(4 * len(ids))  # sparse, because most look-ups miss
    for row in range(len(ids)):
        slots[slot_of(slots, ids, ids[row])] = row
    return slots


@kernel
def top_rows(scores: Floats, k: int) -> Ints:
    """The rows of the k highest scores, best first. Of equal scores the earlier row wins."""
    rows = np.empty(min(k, len(scores)), np.int64)
    filled = 0
    for row in range(len(scores) if k else 0):
        if filled == len(rows) and scores[row] <= scores[rows[filled - 1]]:
            continue
        filled = min(filled + 1, len(rows))
        place = filled - 1
        while place > 0 and scores[rows[place - 1]] < scores[row]:
            rows[place] = rows[place - 1]
            place -= 1
        rows[place] = row
    return rows
