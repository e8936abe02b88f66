"""What the compiled loops share: their decorators and their array types."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numba.experimental import structref
from numba.extending import register_jitable
from numpy.typing import NDArray

Ints = NDArray[np.int64]
RowNumbers = NDArray[np.uint32]  # unsigned, so that indexing by them needs no check for a negative index
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])

COMPILED = (
    "kernels/*.py",
    "evidence/**/*.py",
    "models/**/*.py",
    "items/*.py",
    "state/packing.py",
    "state/windows.py",
    "domain/*.py",
)
NO_IDS: Ints = np.empty(0, np.int64)
ABSENT = -1  # as an index it is the last element, so a spare one there saves a branch


def ids(values: Collection[int]) -> Ints:
    return np.fromiter(values, np.int64, len(values)) if values else NO_IDS


@cache
def _fingerprint() -> int:
    paths = (path for pattern in COMPILED for path in Path(__file__).parents[1].glob(pattern))
    return crc32(b"".join(path.read_bytes() for path in sorted(paths)))


@cache
def _may_cache() -> bool:
    """For a user without a home, numba would run what it finds under `./~`, whoever put it there."""
    has_home = Path(os.path.expanduser("~")).is_absolute()  # noqa: PTH111 (Path's own would raise)
    return has_home or bool(numba.config.CACHE_DIR) or os.access(Path(__file__).parent, os.W_OK)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk if possible, and let other threads run meanwhile."""
    # numba names its cache after this, and by itself misses a change to a callee or constant in another file.
    function.__qualname__ += f"_{_fingerprint():08x}"
    options = {"nogil": True, "error_model": "numpy"}
    with suppress(RuntimeError):  # numba found no folder to write in
        return cast(Function, numba.njit(cache=_may_cache(), **options)(function))
    return cast(Function, numba.njit(**options)(function))


def step(function: Function) -> Function:
    """A part of kernels: compiled into each that calls it, and plain Python elsewhere."""
    return cast(Function, register_jitable(error_model="numpy")(function))


class Shared(structref.StructRefProxy):  # type: ignore[misc]
    """A record that compiled code makes from its annotated fields, in order, and hands on by reference.

    A named tuple of many arrays would be copied at each call, which is slow to run and to compile.
    """

    def __init_subclass__(cls) -> None:
        numba_type = structref.register(type(f"{cls.__name__}Type", (numba.types.StructRef,), {}))
        structref.define_constructor(cls, numba_type, [*cls.__annotations__])


def in_turn(steps: Sequence[Callable[..., Any]]) -> Callable[..., tuple[Any, ...]]:
    """One step that calls each of these, and returns their results. Compiled code cannot loop over functions.

    It takes a tuple of the arguments that all share, and one with a further argument for each, or with none.
    """
    first, rest = steps[0], in_turn(steps[1:]) if len(steps) > 1 else _none_left

    def calling(shared: tuple[Any, ...], each: tuple[Any, ...]) -> tuple[Any, ...]:
        return (first(*(shared + each[:1])),) + rest(shared, each[1:])  # noqa: RUF005

    calling.__qualname__ += f"_{first.__name__}_{len(steps)}"  # compiled functions are linked by name
    return step(calling)


@step
def _none_left(shared: tuple[Any, ...], each: tuple[Any, ...]) -> tuple[Any, ...]:
    return ()


def summing_step(function: Function) -> Function:
    """A step whose sums may be taken in any order, so that they run on vectors."""
    return cast(Function, register_jitable(error_model="numpy", fastmath={"reassoc"})(function))
