"""The store as one SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tagrec.engine.cells import Address, Reading, Version, Writes
from tagrec.errors import UnavailableError
from tagrec.store.base import known_format, new_version

# synchronous=NORMAL may lose the last commits in a power cut, never part of one. The log restores them.
SET_UP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS cells (
    name TEXT NOT NULL, owner INTEGER NOT NULL, id INTEGER NOT NULL, value BLOB NOT NULL,
    UNIQUE (name, owner, id)
);
"""
AT = "name = ? AND owner = ? AND id = ?"
UPSERT = (
    "INSERT INTO cells VALUES (?, ?, ?, ?) ON CONFLICT (name, owner, id) DO UPDATE SET value = excluded.value"
)
SCAN = "SELECT id, value FROM cells WHERE name = ? AND owner = ? AND id >= ? ORDER BY id LIMIT 1000"
VERSION: Address = ("version", 0, 0)


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        # In WAL mode the reading connection never waits for the writing one.
        self._reader, self._writer = self._connect(), self._connect()
        self.read([])

    def read(self, addresses: Sequence[Address]) -> Reading:
        with self._transaction(self._reader, "BEGIN") as database:
            version = known_format(_get(database, VERSION))
            return Reading(version, [_get(database, address) for address in addresses])

    def scan(self, table: str, owner: int) -> Iterator[tuple[int, bytes]]:
        start = -(1 << 63)
        while start < 1 << 63:
            with self._transaction(self._reader, "BEGIN") as database:
                page = database.execute(SCAN, (table, owner, start)).fetchall()
            if not page:
                return
            yield from page
            start = page[-1][0] + 1

    def commit(self, expected: Version, writes: Writes) -> Version:
        with self._transaction(self._writer, "BEGIN IMMEDIATE") as database:
            if _get(database, VERSION) != expected:
                return None
            cells = writes | {VERSION: (version := new_version())}
            database.executemany(UPSERT, [(*at, value) for at, value in cells.items() if value is not None])
            gone = [at for at, value in cells.items() if value is None]
            database.executemany(f"DELETE FROM cells WHERE {AT}", gone)
        return version

    def close(self) -> None:
        for database, lock in self._reader, self._writer:
            with lock:
                database.close()

    def _connect(self) -> tuple[sqlite3.Connection, threading.Lock]:
        try:
            database = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            database.executescript(SET_UP)
        except sqlite3.Error as error:
            raise UnavailableError(f"cannot open the store {self._path}: {error}") from error
        return database, threading.Lock()

    @contextmanager
    def _transaction(
        self, connection: tuple[sqlite3.Connection, threading.Lock], begin: str
    ) -> Iterator[sqlite3.Connection]:
        database, lock = connection
        try:
            with lock, database:
                database.execute(begin)
                yield database
        except sqlite3.Error as error:
            raise UnavailableError(f"cannot use the store {self._path}: {error}") from error


def _get(database: sqlite3.Connection, address: Address) -> bytes | None:
    row = database.execute(f"SELECT value FROM cells WHERE {AT}", address).fetchone()
    return row[0] if row else None
