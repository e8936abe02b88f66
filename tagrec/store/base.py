"""The store: cells of bytes that change together, by one compare-and-set on the store's version."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

from tagrec.engine.cells import Address, Source, Version, Writes
from tagrec.errors import IncompatibleError, UnavailableError

FORMAT = b"1"
CLEARING = b"clearing"


class Store(Source, Protocol):
    """Safe to share between threads. Any method raises UnavailableError while the store is down."""

    def commit(self, expected: Version, writes: Writes) -> Version:
        """Write all and return the new version or, if the store is not at `expected`, nothing and None."""

    def scrub(self) -> None:
        """Remove from tagrec's own files all traces of what has been deleted or overwritten."""

    def clear(self) -> None:
        """Delete every cell, whatever the format. Nobody sees the store half cleared."""

    def close(self) -> None: ...


def by_owner(addresses: Sequence[Address]) -> dict[tuple[str, int], list[int]]:
    """The ids under each (table, owner), which both stores can read at once."""
    groups = defaultdict(list)
    for table, owner, id in addresses:
        groups[table, owner].append(id)
    return groups


def new_version() -> bytes:
    """Random, not counted: a store that lost its last second must not reach the same version again."""
    return FORMAT + b":" + secrets.token_hex(12).encode()


def known_format(version: Version) -> Version:
    if version == CLEARING:
        raise UnavailableError(
            "the store is being cleared; if that was cut short, run `tagrec rebuild` again"
        )
    if version is not None and (found := version.partition(b":")[0]) != FORMAT:
        raise IncompatibleError(
            f"the store has format {found.decode(errors='replace')[:20]!r}, and this tagrec reads format "
            f"{FORMAT.decode()}: upgrade tagrec, or run `tagrec rebuild` to make it again from the log"
        )
    return version
