"""Tables over a store's cells. They keep what they have read until a commit changes it, and remember their
own changes, so that those can be merged with another's."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from itertools import filterfalse, repeat
from typing import Any, NamedTuple, Protocol

from tagrec.state.cells import ONLY, Cells, Codec, Key, Table, Value, Wanted

Address = tuple[str, int, int]  # (table, owner, id)
Writes = dict[Address, bytes | None]  # None deletes
Version = bytes  # differs after every commit; empty for a store that has had none
Places = list[tuple[str, int, list[int]]]  # (table, owner, ids)

MOST_CACHED_BYTES = 128 * 1024 * 1024  # as stored; in memory it is two or three times that
CELL_OVERHEAD_BYTES = 400
FREED_AT_ONCE = 256


class CellValues(NamedTuple):
    version: Version
    values: list[bytes | None]


class Changes(NamedTuple):
    latest: Version
    versions: list[Version]  # that lead there
    places: Places | None  # None if they are no longer known, or the store has gone back


class CellStore(Protocol):
    def commit(self, expected: Version, writes: Writes) -> Version | None: ...
    def read(self, addresses: Sequence[Address]) -> CellValues: ...
    def changes_since(self, version: Version) -> Changes: ...
    def ids(self, table: str, owner: int) -> Iterable[int]: ...
    def scan(self, table: str, owner: int) -> Iterator[tuple[int, bytes]]: ...


class StoredTable(Table[Value]):
    def __init__(self, name: str, codec: Codec[Value], cells: "StoredCells") -> None:
        super().__init__(name, codec)
        self._cells = cells
        self.before: dict[Key, Value] = {}  # what each changed cell held at the last commit
        self.sizes: dict[Key, int] = {}

    def __missing__(self, key: Key) -> Value:
        raise LookupError(f"a cell of table {self.name!r} was used before it was loaded")

    def read(self, key: Key) -> Value:
        if key not in self:
            self._cells.load((self, [key]))
        return self[key]

    def read_many(self, owner: int, ids: Sequence[int]) -> list[Value]:
        if not all(map(self.__contains__, zip(repeat(owner), ids))):
            self._cells.load((self, zip(repeat(owner), ids)))
        return list(map(self.__getitem__, zip(repeat(owner), ids)))

    def put(self, key: Key, value: Value) -> None:
        if key not in self.before:
            self.before[key] = self.read(key)
        dict.__setitem__(self, key, value)

    def edit(self, key: Key) -> Value:
        if key not in self.before:
            self.put(key, copy(self.read(key)))
        return self[key]

    def owned_by(self, owner: int) -> dict[int, Value]:
        return dict(self.scan(owner)) | {id: self[owner, id] for other, id in self.before if other == owner}

    def ids_of(self, owner: int) -> list[int]:
        changed = (id for other, id in self.before if other == owner)
        return sorted({*self._cells.store.ids(self.name, owner), *changed})

    def scan(self, owner: int) -> Iterator[tuple[int, Value]]:
        return ((id, self.codec.decode(value)) for id, value in self._cells.store.scan(self.name, owner))

    def take(self, key: Key, stored: bytes | None, *, is_news: bool) -> None:
        """What the store holds now, with the changes that were made here. Raises ConflictError."""
        value = self.codec.parse(stored)
        if key in self.before:
            base, mine, self.before[key] = self.before[key], self[key], value
            value = (
                self.codec.merge(base, mine, value) if is_news or stored != self.codec.encode(base) else mine
            )
        dict.__setitem__(self, key, value)
        if self.on_taken:
            self.on_taken(key, value)


Cell = tuple[StoredTable[Any], Key]


class StoredCells(Cells):
    def __init__(self, store: CellStore) -> None:
        super().__init__()
        self.store = store
        self.version: Version = b""  # no cached cell is older than this
        self._later_versions = set[Version]()  # at which some were read
        self._litter: list[object] = []  # freed bit by bit, as all at once it would hold up a query
        self._cached_bytes = 0

    def _new_table(self, name: str, codec: Codec[Value]) -> Table[Value]:
        return StoredTable(name, codec, self)

    def load_all(self, wanted: Iterable[Wanted]) -> None:
        del self._litter[-FREED_AT_ONCE:]
        missing: dict[tuple[str, Key], Any] = {
            (table.name, key): (table, key)
            for table, keys in wanted
            for key in filterfalse(table.__contains__, keys)
        }
        for (table, key), stored in self._read([*missing.values()]) if missing else ():
            dict.__setitem__(table, key, table.codec.parse(stored))

    def refresh(self) -> None:
        """Start a batch or a request."""
        if self._cached_bytes > MOST_CACHED_BYTES:
            self.clear()
        elif self._cached_bytes:
            self._catch_up()

    def commit(self, *, hopeful: bool = False, paced: Callable[[list[Cell]], Iterable[Cell]] = iter) -> None:
        """Write what was changed here, merged with what others have committed. Raises ConflictError.

        Asking for that is cheaper than a large commit that is refused. If `hopeful`, it first just tries.
        """
        changes: Writes = {}
        asking = not hopeful or bool(self._later_versions)
        while True:
            for table, key in self._catch_up() if asking else ():
                changes.pop((table.name, *key), None)
            unencoded = [(table, key) for table, key in self._changed() if (table.name, *key) not in changes]
            for table, key in paced(unencoded):
                changes[table.name, *key] = table.codec.encode(table[key])
            if not (asking and unencoded) and (version := self.store.commit(self.version, changes)):
                return self._note_commit(version, changes)
            asking = True

    def clear(self) -> None:
        for table in self.tables.values():
            table.before.clear()
        self._drop_unchanged()
        self._later_versions.clear()

    def changes(self) -> Writes:
        return {(table.name, *key): table.codec.encode(table[key]) for table, key in self._changed()}

    def _changed(self) -> list[Cell]:
        return [(table, key) for table in self.tables.values() for key in table.before]

    def _catch_up(self) -> list[Cell]:
        """Take in the commits of others. Returns the cells that were read again."""
        latest, versions, places = self.store.changes_since(self.version)
        if places is None or not self._later_versions.issubset(versions):
            self._drop_unchanged()
            again, is_news = self._changed(), False
        else:
            again, is_news = self._drop(places), True
        self.version, self._later_versions = latest, set()
        try:
            for (table, key), stored in self._read(again) if again else ():
                table.take(key, stored, is_news=is_news)
        except BaseException:
            self.clear()
            raise
        return again

    def _note_commit(self, version: Version, changes: Writes) -> None:
        self.version, self._later_versions = version, set()
        for (name, owner, id), value in changes.items():
            self._count(self.tables[name], (owner, id), value)
        self._litter.clear()
        for table in self.tables.values():
            self._litter += table.before.values()
            table.before.clear()

    def _read(self, cells: Sequence[Cell]) -> Iterator[tuple[Cell, bytes | None]]:
        version, values = self.store.read([(table.name, *key) for table, key in cells])
        if not self._cached_bytes:
            self.version = version
        elif version != self.version:
            self._later_versions.add(version)
        for (table, key), stored in zip(cells, values, strict=True):
            self._count(table, key, stored)
        return zip(cells, values, strict=True)

    def _drop(self, places: Places) -> list[Cell]:
        """Returns those that are better read again at once, all in one trip."""
        again: dict[tuple[str, Key], Cell] = {}
        for name, owner, ids in places:
            if not (table := self.tables.get(name)):
                continue
            keys = zip(repeat(owner), ids)
            for key in keys if table.on_taken else filter(table.__contains__, keys):
                if table.on_taken or key == ONLY or key in table.before:
                    again[name, key] = table, key
                else:
                    dict.__delitem__(table, key)
                    self._cached_bytes -= table.sizes.pop(key)
        return [*again.values()]

    def _drop_unchanged(self) -> None:
        self._litter.clear()
        for table in self.tables.values():
            self._litter += table.keys()
            self._litter += table.values()
            changed = {key: table[key] for key in table.before}
            dict.clear(table)
            dict.update(table, changed)
            table.sizes.clear()
        for drop in self.on_clear:
            drop()
        self._cached_bytes = 0

    def _count(self, table: StoredTable[Any], key: Key, stored: bytes | None) -> None:
        size = CELL_OVERHEAD_BYTES + len(stored or b"")
        self._cached_bytes += size - table.sizes.get(key, 0)
        table.sizes[key] = size
