"""The log as one partition in a SQLite file."""

import sqlite3
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from pathlib import Path

from tagrec.disk.database import Database
from tagrec.domain.errors import IncompatibleError
from tagrec.log.base import MOVE_ON, Batch, Message, Offsets, Record

FORMAT = 2
PARTITION = 0
POLL_SECONDS = 0.05  # how soon a reader notices another process's append


class SqliteLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._appended = threading.Condition()
        self._writing = _connect(path)
        try:
            self._prepare()
        except BaseException:
            self._writing.close()
            raise
        self._reading = _connect(path)  # its own, so that no read waits for a write to reach the disk

    def identity(self) -> str:
        with self._reading.use() as db:
            return str(db.execute("SELECT identity FROM log").fetchone()[0])

    def append(self, messages: Sequence[Message], awaited: bool = False) -> Offsets:
        if not messages:
            return {}
        with self._writing.transaction() as db:
            start, now_ms = _end(db), time.time_ns() // 1_000_000
            rows = (
                (offset, now_ms, _hashed(key), value) for offset, (key, value) in enumerate(messages, start)
            )
            db.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", rows)
            db.execute("UPDATE log SET next_offset = ?", (start + len(messages),))
        with self._appended:
            self._appended.notify_all()
        return {PARTITION: start + len(messages)}

    def erase(self, markers: Mapping[int, bytes]) -> None:
        with self._writing.transaction() as db:
            marked = f"SELECT key, offset FROM records WHERE offset IN ({','.join(map(str, markers))})"
            db.execute(
                f"WITH marked AS ({marked}) DELETE FROM records WHERE key IN (SELECT key FROM marked)"
                " AND offset < (SELECT offset FROM marked WHERE marked.key = records.key)"
            )
            db.executemany(
                "UPDATE records SET value = ? WHERE offset = ?",
                [(marker, at) for at, marker in markers.items()],
            )
            db.execute("UPDATE log SET scrubbed = 0")

    def drop(self, offsets: Sequence[int]) -> None:
        if offsets:
            with self._writing.transaction() as db:
                db.executemany("DELETE FROM records WHERE offset = ?", zip(offsets))
                db.execute("UPDATE log SET scrubbed = 0")

    def scrub(self) -> None:
        with self._reading.use() as db:
            if db.execute("SELECT scrubbed FROM log").fetchone()[0]:
                return
        self._writing.scrub()
        with self._writing.transaction() as db:
            db.execute("UPDATE log SET scrubbed = 1")

    def check(self) -> None:
        self.ends()

    def starts(self) -> Offsets:
        return {PARTITION: 0}

    def ends(self) -> Offsets:
        with self._reading.use() as db:
            return {PARTITION: _end(db)}

    def reader(self) -> "SqliteReader":
        return SqliteReader(self._path, self._appended)

    def close(self) -> None:
        self._reading.close()
        self._writing.close()

    def _prepare(self) -> None:
        with self._writing.transaction() as db:
            (found,) = db.execute("PRAGMA user_version").fetchone()
            if found == 0:
                # The end is stored, not derived from the rows, so deleting rows never frees an offset.
                db.execute("CREATE TABLE log (identity TEXT NOT NULL, next_offset INTEGER NOT NULL)")
                db.execute("INSERT INTO log VALUES (?, 0)", (uuid.uuid4().hex,))
                db.execute(
                    "CREATE TABLE records (offset INTEGER PRIMARY KEY, timestamp_ms INTEGER NOT NULL,"
                    " key BLOB NOT NULL, value BLOB NOT NULL)"
                )
            if found in (0, 1):
                db.execute("ALTER TABLE log ADD COLUMN scrubbed INTEGER NOT NULL DEFAULT 1")
                db.execute(f"PRAGMA user_version = {FORMAT}")
            elif found != FORMAT:
                raise IncompatibleError(
                    f"the log {self._path} has format {found}, and this tagrec reads format {FORMAT}: "
                    "use the version of tagrec that wrote it, or another data folder"
                )


class SqliteReader:
    def __init__(self, path: Path, appended: threading.Condition) -> None:
        self._connection = _connect(path)
        self._appended = appended

    def poll(self, offsets: Mapping[int, int], limit: int, timeout: float) -> Batch:
        start = offsets.get(PARTITION, 0)
        end = self._wait_past(start, time.monotonic() + timeout)
        if end == start:
            return Batch([], {})
        if end < start:
            raise IncompatibleError(
                f"the store needs offset {start}, but the log {self._connection.path} ends at {end}: "
                f"restore a newer copy of the log, or {MOVE_ON}"
            )
        with self._connection.use() as db:
            rows = db.execute(
                "SELECT ?, offset, timestamp_ms, value FROM records"
                " WHERE offset >= ? AND offset < ? ORDER BY offset LIMIT ?",
                (PARTITION, start, end, limit),
            )
            records = list(map(Record._make, rows))
        return Batch(records, {PARTITION: records[-1].offset + 1 if len(records) == limit else end})

    def partitions(self) -> tuple[int]:
        return (PARTITION,)

    def acknowledge(self, offsets: Mapping[int, int]) -> None:
        """No outside tool watches this log."""

    def close(self) -> None:
        self._connection.close()

    def _wait_past(self, start: int, deadline: float) -> int:
        with self._appended:  # held while looking, so that no append's signal falls between look and wait
            while True:
                with self._connection.use() as db:
                    end = _end(db)
                remaining = deadline - time.monotonic()
                if end != start or remaining <= 0:
                    return end
                self._appended.wait(min(remaining, POLL_SECONDS))


def _hashed(key: bytes) -> bytes:
    return blake2b(key, digest_size=8).digest()


def _connect(path: Path) -> Database:
    return Database(path, "the log", synchronous="FULL")


def _end(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT next_offset FROM log").fetchone()[0])
