"""Typed tables of cells. A cell is a value at an address, and in a store its bytes.

`table[key]` never touches a store: it gives what has been loaded, and fails for anything else. `read` and
`load` fetch. `put` and `edit` are the only ways to write.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import islice, repeat
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

Key = tuple[int, int]  # (owner, id)
Value = TypeVar("Value")

PUBLIC = 0  # the owner of what everyone may see; what is private is owned by its author's id
ONLY: Key = (PUBLIC, 0)


class ConflictError(Exception):
    """Another consumer changed something that this batch depended on, so the batch must be redone."""


@dataclass(frozen=True)
class Codec(Generic[Value]):
    empty: Value
    decode: Callable[[bytes], Value]
    encode: Callable[[Value], bytes | None]  # None for a value that equals `empty`
    merge: Callable[[Value, Value, Value], Value]  # (base, mine, theirs)

    def parse(self, stored: bytes | None) -> Value:
        return self.empty if stored is None else self.decode(stored)


class Table(dict[Key, Value]):
    """All of a table, in memory. It is a dictionary for the speed of its look-ups alone."""

    def __init__(self, name: str, codec: Codec[Value]) -> None:
        self.name, self.codec = name, codec
        self._ids = defaultdict[int, list[int]](list)  # by owner
        self._listed = 0
        # If set, a cell that another process changes is read at once, cached or not, and handed to this.
        self.on_taken: Callable[[Key, Value], None] | None = None

    def __missing__(self, key: Key) -> Value:
        return self.codec.empty

    def _refuse(self, *arguments: object, **named: object) -> NoReturn:
        raise TypeError(
            f"write to table {self.name!r} with `put` or `edit`, or the change would not be committed"
        )

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    if TYPE_CHECKING:

        def read(self, key: Key) -> Value: ...
        def put(self, key: Key, value: Value) -> None: ...

    else:  # at the speed of C, as each post calls them dozens of times
        read, put = dict.__getitem__, dict.__setitem__

    def read_many(self, owner: int, ids: Sequence[int]) -> list[Value]:
        return list(map(self.get, zip(repeat(owner), ids), repeat(self.codec.empty)))

    def edit(self, key: Key) -> Value:
        """The cell's value, to be changed in place."""
        if key not in self:
            self.put(key, copy(self.codec.empty))
        return self[key]

    def owned_by(self, owner: int) -> dict[int, Value]:
        """All of an owner's cells by id. Some may be empty."""
        newest_first = [*islice(reversed(self), len(self) - self._listed)]  # keys are only ever added
        for other, id in reversed(newest_first):
            self._ids[other].append(id)
        self._listed = len(self)
        return {id: self[owner, id] for id in self._ids.get(owner, ())}

    def ids_of(self, owner: int) -> list[int]:
        """Those of `owned_by`, in order."""
        return sorted(self.owned_by(owner))

    def scan(self, owner: int) -> Iterator[tuple[int, Value]]:
        """An owner's cells by id as they were last committed, one at a time and in no order."""
        return iter(self.owned_by(owner).items())


Wanted = tuple[Table[Any], Iterable[Key]]


class Cells(ABC):
    """Where tables live."""

    def __init__(self) -> None:
        self.tables: dict[str, Any] = {}
        self.on_clear: list[Callable[[], None]] = []  # to drop what was worked out from cells

    def table(self, name: str, codec: Codec[Value]) -> Table[Value]:
        if name not in self.tables:
            self.tables[name] = self._new_table(name, codec)
        table: Table[Value] = self.tables[name]
        return table

    @abstractmethod
    def _new_table(self, name: str, codec: Codec[Value]) -> Table[Value]: ...

    def load(self, *wanted: Wanted) -> None:
        self.load_all(wanted)

    @abstractmethod
    def load_all(self, wanted: Iterable[Wanted]) -> None:
        """Fetch, in one trip, those of the cells that are not here yet."""


class MemoryCells(Cells):
    def _new_table(self, name: str, codec: Codec[Value]) -> Table[Value]:
        return Table(name, codec)

    def load_all(self, wanted: Iterable[Wanted]) -> None:
        """All are here, so a generator of them is spared its work."""
