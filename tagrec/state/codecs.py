"""How values become a cell's bytes, and how two consumers' changes to one cell combine."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

import msgspec

from tagrec.state import packing, windows
from tagrec.state.cells import Codec, ConflictError, Value
from tagrec.state.ledger import Holders, Uses

Name = TypeVar("Name", str, int)


def conflict(base: object, mine: object, theirs: object) -> NoReturn:
    raise ConflictError


def record(
    shape: type[Value], empty: Value, merge: Callable[[Value, Value, Value], Value] = conflict
) -> Codec[Value]:
    encode = msgspec.msgpack.Encoder().encode
    decode = msgspec.msgpack.Decoder(shape).decode
    return Codec(empty, decode, lambda value: None if value == empty else encode(value), merge)


def optional(shape: Any) -> Codec[Any]:
    return record(shape, None)


def latest(shape: Any, length: int) -> Codec[list[Any]]:
    """A list that keeps its last entries."""
    return record(list[shape], [], lambda base, mine, theirs: _both(base, mine, theirs)[-length:])


def window(size: Callable[[], int]) -> Codec[windows.Window]:
    return Codec(
        windows.EMPTY,
        packing.unpack,
        lambda value: packing.pack(value) if len(value) > len(windows.EMPTY) else None,
        lambda base, mine, theirs: windows.reconcile(base, mine, theirs, size()),
    )


def keep_theirs(base: Value, mine: Value, theirs: Value) -> Value:
    return theirs


def add_numbers(base: int, mine: int, theirs: int) -> int:
    return theirs + mine - base


def add_counts(base: dict[Name, int], mine: dict[Name, int], theirs: dict[Name, int]) -> dict[Name, int]:
    sums = {name: theirs.get(name, 0) + mine.get(name, 0) - base.get(name, 0) for name in mine | theirs}
    return {name: total for name, total in sums.items() if total}


def add_uses(base: Uses, mine: Uses, theirs: Uses) -> Uses:
    spellings = add_counts(base.spellings, mine.spellings, theirs.spellings)
    literal = add_numbers(base.literal, mine.literal, theirs.literal)
    return Uses(sum(spellings.values()), spellings, literal) if spellings else Uses()


def add_holders(base: Holders, mine: Holders, theirs: Holders) -> Holders:
    if not (count := add_numbers(base.count, mine.count, theirs.count)):
        return Holders()
    titles = add_counts(base.titles, mine.titles, theirs.titles)
    epoch = theirs.epoch if mine.epoch == base.epoch else max(mine.epoch, theirs.epoch + 1)
    return Holders(
        count, theirs.address or mine.address, {title: n for title, n in titles.items() if n > 0}, epoch
    )


def overlay(base: dict[int, int], mine: dict[int, int], theirs: dict[int, int]) -> dict[int, int]:
    """Add my change where they have the entry too. Elsewhere my value stands."""
    kept = {key: value for key, value in theirs.items() if key in mine or key not in base}
    shared = {key: mine[key] + kept[key] - base[key] for key in mine.keys() & kept.keys() & base.keys()}
    return kept | {key: value for key, value in mine.items() if value != base.get(key)} | shared


def advance(base: dict[int, int], mine: dict[int, int], theirs: dict[int, int]) -> dict[int, int]:
    """Offsets, by partition."""
    moved = {partition: offset for partition, offset in mine.items() if offset != base.get(partition)}
    if any(theirs.get(partition) != base.get(partition) for partition in moved):
        raise ConflictError
    return theirs | moved


def _both(base: Sequence[Value], mine: Sequence[Value], theirs: Sequence[Value]) -> list[Value]:
    """Their entries less those that I removed, then those that I added."""
    kept = [entry for entry in theirs if entry in mine or entry not in base]
    return [*kept, *(entry for entry in mine if entry not in base)]
