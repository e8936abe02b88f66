"""A window as bytes: its length, its entries' headers, a number for each use of an id, and each id once.

A header is stored as the bits in which it differs from the one before, seven to a byte. Most windows are too
short for a general compressor, and the long ones repeat a few ids.
"""

import numpy as np
from numpy.typing import NDArray

from tagrec.kernels import kernel, step
from tagrec.kernels.index import enrol, new_index
from tagrec.state.windows import COUNT, FIRST, HEADER, ORDER, SECOND, SIZES, TIME, Window, after

Bytes = NDArray[np.uint8]

NUMBERS = 4  # of a header: seconds, microseconds (which most dates lack), order, sizes
MORE = 0x80  # of a number follows


def pack(window: Window) -> bytes:
    return _pack(window).tobytes()


def unpack(stored: bytes) -> Window:
    return _unpack(np.frombuffer(stored, np.uint8))


@kernel
def _pack(window: Window) -> Bytes:
    packed, uses = np.empty(12 * len(window) + 30, np.uint8), np.empty(len(window), np.int64)
    at = _put(packed, _put(packed, 0, len(window)), window[COUNT])
    entry, previous, used = FIRST, np.zeros(NUMBERS, np.int64), np.uint64(0)
    while entry < len(window):
        time, order, sizes = window[entry + TIME], window[entry + ORDER], window[entry + SIZES]
        for field, number in enumerate((time // SECOND, time % SECOND, order, sizes)):
            at, previous[field] = _put(packed, at, number ^ previous[field]), number
        start, entry = entry + HEADER, after(window, entry)
        for id in window[start:entry]:
            uses[used], used = id, used + np.uint64(1)
    index = new_index(len(window))
    rows, distinct = enrol(index, uses[:used]), index.size[0]
    at = _put(packed, at, distinct)
    for plane in range(_planes(distinct)):
        digits, at = packed[at:], at + len(rows)
        for use in range(len(rows)):
            digits[use] = rows[use] >> 8 * plane
    _copy(index.ids.view(np.uint8), packed[at:], 8 * distinct)
    return packed[: at + 8 * distinct]


@kernel
def _unpack(packed: Bytes) -> Window:
    length, at = _take(packed, 0)
    window, entry, header = np.empty(length, np.int64), FIRST, np.zeros(NUMBERS, np.int64)
    window[COUNT], at = _take(packed, at)
    while entry < length:
        for field in range(NUMBERS):
            difference, at = _take(packed, at)
            header[field] ^= difference
        window[entry + TIME] = header[0] * SECOND + header[1]
        window[entry + ORDER], window[entry + SIZES] = header[2], header[3]
        entry = after(window, entry)
    distinct, at = _take(packed, at)
    rows, ids = np.zeros(length - FIRST - HEADER * window[COUNT], np.uint32), np.empty(distinct, np.int64)
    for plane in range(_planes(distinct)):
        digits, at = packed[at:], at + len(rows)
        for use in range(len(rows)):
            rows[use] |= np.uint32(digits[use]) << 8 * plane
    _copy(packed[at:], ids.view(np.uint8), 8 * distinct)
    entry, used = FIRST, np.uint64(0)
    while entry < length:
        start, entry = entry + HEADER, after(window, entry)
        for place in range(start, entry):
            window[np.uint64(place)], used = ids[rows[used]], used + np.uint64(1)
    return window


@step
def _planes(distinct: int) -> int:
    """How many bytes it takes to number so many ids."""
    return 1 if distinct <= 1 << 8 else 2 if distinct <= 1 << 16 else 4


@step
def _copy(source: Bytes, target: Bytes, count: int) -> None:
    for at in range(count):
        target[at] = source[at]


@step
def _put(packed: Bytes, at: int, number: int) -> int:
    bits = np.uint64(number)
    while bits >= MORE:
        packed[at], at, bits = bits | np.uint64(MORE), at + 1, bits >> np.uint64(7)
    packed[at] = bits
    return at + 1


@step
def _take(packed: Bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while packed[at] >= MORE:
        number, shift, at = number | (packed[at] & (MORE - 1)) << shift, shift + 7, at + 1
    return number | (packed[at] & (MORE - 1)) << shift, at + 1
