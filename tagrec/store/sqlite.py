"""The store's one shard as a SQLite file."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from queue import LifoQueue

from tagrec.disk.database import Database
from tagrec.state.stored_cells import Address
from tagrec.store.base import CHANGES, HEAD, MOST_LISTED, Found, Listing, Part, Shards, Stamp, by_owner

CREATE = """CREATE TABLE IF NOT EXISTS cells (
    name TEXT NOT NULL, owner INTEGER NOT NULL, id INTEGER NOT NULL, value BLOB NOT NULL,
    UNIQUE (name, owner, id)
)"""
OWNED = "FROM cells WHERE name = ? AND owner = ?"
GET = f"SELECT id, value {OWNED} AND id"
PUT = """INSERT INTO cells VALUES (?, ?, ?, ?)
    ON CONFLICT (name, owner, id) DO UPDATE SET value = excluded.value"""
MOST_IDS = 100  # in one statement; each number of them is a statement to prepare and cache
READERS = 6
STAMP: Address = ("version", 0, 0)


class SqliteShard(Shards):
    is_remote = False

    def __init__(self, path: Path) -> None:
        # NORMAL may lose the last commits in a power cut, never part of one. The log restores them.
        self._writing = Database(path, "the store", synchronous="NORMAL")
        with self._writing.use() as db:
            db.execute(CREATE)
        # Several, so that a query waits for no commit and no long read.
        self._readers = [Database(path, "the store", synchronous="NORMAL") for _ in range(READERS)]
        self._idle = LifoQueue[Database]()
        for reader in self._readers:
            self._idle.put(reader)

    def read(self, wanted: Mapping[int, Sequence[Address]]) -> dict[int, Found]:
        found: dict[tuple[str, int], dict[int, bytes]] = {}
        with self._reading() as db:
            stamp = _stamp(db)
            for place, ids in by_owner(addresses := wanted[HEAD]).items():
                values = found[place] = {}
                for start in range(0, len(ids), MOST_IDS):
                    some = ids[start : start + MOST_IDS]
                    values.update(db.execute(f"{GET} IN (?{',?' * (len(some) - 1)})", (*place, *some)))
        return {HEAD: Found(stamp, [found[table, owner].get(id) for table, owner, id in addresses])}

    def listing(self, table: str, owner: int) -> Listing:
        with self._reading() as db:
            cells = dict(db.execute(f"SELECT id, value {OWNED} LIMIT {MOST_LISTED}", (table, owner)))
            if len(cells) == MOST_LISTED:
                cells = dict(db.execute(f"SELECT id, NULL {OWNED}", (table, owner))) | cells
            return Listing(_stamp(db), cells)

    def write(self, parts: Mapping[int, Part]) -> bool:
        expected, stamp, cells, _ = parts[HEAD]
        with self._writing.transaction() as db:
            if _stamp(db) != expected:
                return False
            db.executemany(PUT, ((*at, value) for at, value in (cells | {STAMP: stamp}).items() if value))
            db.executemany(f"DELETE {OWNED} AND id = ?", [at for at, value in cells.items() if not value])
        return True

    def empty(self, stamp: Stamp) -> None:
        with self._writing.transaction() as db:
            db.execute("DELETE FROM cells")
            db.execute(PUT, (*STAMP, stamp))

    def adopt_first_format(self) -> None:
        """They are in their places."""

    def scrub(self) -> None:
        with self._writing.transaction() as db:
            db.execute("DELETE FROM cells WHERE name = ?", (CHANGES,))
        self._writing.scrub()

    def close(self) -> None:
        for database in *self._readers, self._writing:
            database.close()

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        reader = self._idle.get()
        try:
            with reader.transaction("DEFERRED") as db:
                yield db
        finally:
            self._idle.put(reader)


def _stamp(db: sqlite3.Connection) -> Stamp:
    row = db.execute(f"{GET} = ?", STAMP).fetchone()
    return row[1] if row else b""
