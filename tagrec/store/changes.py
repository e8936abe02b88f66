"""Which cells each recent commit changed, so that caches drop those alone.

The entries are cells in a ring, by their commit's number. A large one has its list in a shorter ring.
"""

from collections.abc import Callable, Collection, Sequence

import lz4.block
import msgspec

from tagrec.state.cells import PUBLIC
from tagrec.state.stored_cells import Address, CellValues, Changes, Places, Version, Writes
from tagrec.store.base import CHANGES, by_owner
from tagrec.store.versions import number_of

KEPT, LARGE_KEPT, LARGE_CELLS = 256, 16, 128
READ_AHEAD = 3  # entries that are asked for with the version, and so kept empty


class Entry(msgspec.Struct, array_like=True):
    parent: Version
    version: Version
    places: Places | None


_decoder = msgspec.msgpack.Decoder(Entry)


def cells_for(parent: Version, version: Version, changed: Collection[Address]) -> Writes:
    number, places = number_of(version), [(*place, ids) for place, ids in by_owner(changed).items()]
    cells: Writes = {
        _place(number + READ_AHEAD): None,
        _place(number): _encode(Entry(parent, version, places)),
    }
    if len(changed) > LARGE_CELLS:
        cells[_large_place(number)] = cells[_place(number)]
        cells[_place(number)] = _encode(Entry(parent, version, None))
    return cells


def since(version: Version, read: Callable[[Sequence[Address]], CellValues]) -> Changes:
    first = number_of(version) + 1
    latest, stored = read([_place(first + at) for at in range(READ_AHEAD)])
    if latest == version:
        return Changes(latest, [], [])
    numbers, unknown = range(first, number_of(latest) + 1), Changes(latest, [], None)
    if not 0 < len(numbers) < KEPT:
        return unknown
    if len(numbers) > READ_AHEAD:
        stored += read([*map(_place, numbers[READ_AHEAD:])]).values
    entries = [_decode(one) for one in stored[: len(numbers)] if one]
    versions = [entry.version for entry in entries]
    if [version, *versions] != [*(entry.parent for entry in entries), latest]:
        return unknown
    if large := [entry.version for entry in entries if entry.places is None]:
        lists = [_decode(one) for one in read([_large_place(number_of(one)) for one in large]).values if one]
        if [entry.version for entry in lists] != large:
            return unknown
        entries += lists
    return Changes(latest, versions, [place for entry in entries for place in entry.places or ()])


def _encode(entry: Entry) -> bytes:
    """A post's resource is an id in several tables."""
    return bytes(lz4.block.compress(msgspec.msgpack.encode(entry)))


def _decode(stored: bytes) -> Entry:
    return _decoder.decode(lz4.block.decompress(stored))


def _place(number: int) -> Address:
    return CHANGES, PUBLIC, number % KEPT


def _large_place(number: int) -> Address:
    return CHANGES, PUBLIC, KEPT + number % LARGE_KEPT
