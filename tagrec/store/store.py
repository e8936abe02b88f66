"""The store: cells of bytes that change together, by one compare-and-set on the store's version."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import cast

from tagrec.domain.errors import UnavailableError
from tagrec.state.stored_cells import Address, CellValues, Changes, Version, Writes
from tagrec.store import changes, versions
from tagrec.store.agreement import STAMPS_CELL, Agreement, encode_stamps, stamps_in
from tagrec.store.base import HEAD, MOST_LISTED, Found, Part, Shards, UndoableShards

UNDO_SECONDS = 30.0


class Store:
    """Safe to share between threads. Any method raises UnavailableError while the store is down."""

    def __init__(self, shards: Shards) -> None:
        self._shards, self.is_remote = shards, shards.is_remote
        self._agreement = Agreement(cast(UndoableShards, shards))  # never asked where there is one shard
        self.scrub, self.close = shards.scrub, shards.close
        self.adopt_first_format = shards.adopt_first_format

    def read(self, addresses: Sequence[Address]) -> CellValues:
        """The cells as they all stood at one version."""
        if not self._shards.others:
            stamp, values = self._shards.read({HEAD: addresses})[HEAD]
            return CellValues(versions.version_in(stamp), values)
        wanted = self._by_shard(addresses)
        found = self._read_agreed(wanted)
        by_address = {at: value for shard in wanted for at, value in zip(wanted[shard], found[shard].values)}  # noqa: B905
        return CellValues(versions.version_in(found[HEAD].stamp), [by_address[at] for at in addresses])

    def changes_since(self, version: Version) -> Changes:
        return changes.since(version, self.read)

    def ids(self, table: str, owner: int) -> Iterable[int]:
        return self._listing(table, owner).keys()

    def scan(self, table: str, owner: int) -> Iterator[tuple[int, bytes]]:
        """The id and value of each of an owner's cells in a table, in no order."""
        cells = self._listing(table, owner)
        yield from ((id, value) for id, value in cells.items() if value)
        unread = (id for id, value in cells.items() if not value)
        while some := [*islice(unread, MOST_LISTED)]:
            values = self.read([(table, owner, id) for id in some]).values
            yield from ((id, value) for id, value in zip(some, values, strict=True) if value)

    def commit(self, expected: Version, writes: Writes) -> Version | None:
        """Write all and return the new version or, if the store is not at `expected`, nothing and None."""
        version = versions.after(expected)
        cells = writes | changes.cells_for(expected, version, writes)
        if not self._shards.others:
            return version if self._shards.write({HEAD: Part(expected, version, cells)}) else None
        if not (claimed := self._agreement.claim(expected, sum(map(len, filter(None, writes.values()))))):
            return None
        head, stamps = claimed
        parts = {shard: {at: cells[at] for at in its} for shard, its in self._by_shard(cells).items()}
        of_head = parts.pop(HEAD)
        if not any(stamps):  # so that from now on, a shard that was emptied is known by its stamp
            parts = {shard: parts.get(shard, {}) for shard in self._shards.others}
        of_head[STAMPS_CELL] = encode_stamps(stamps, parts, version)
        try:
            if not self._shards.write({one: Part(stamps[one], version, parts[one], True) for one in parts}):
                self._agreement.restore(head)
                return None
            return version if self._shards.write({HEAD: Part(head, version, of_head, True)}) else None
        except UnavailableError:
            with suppress(UnavailableError):
                self._agreement.release(head)
            raise

    def audit(self) -> None:
        """Mend whatever a node has lost. Only then is it safe to drop the older means of doing so."""
        if self._shards.others:
            self._read_agreed({shard: [] for shard in self._shards.others})
            self._agreement.shards.drop_undo(UNDO_SECONDS)

    def clear(self, first: Writes) -> None:
        """Delete every cell, whatever the format, and write these. Nobody sees the store in between."""
        self._shards.empty(versions.CLEARING)
        if not self.commit(versions.CLEARING, first):
            raise UnavailableError("the store changed while it was cleared: run `tagrec rebuild` again")

    def _by_shard(self, addresses: Iterable[Address]) -> dict[int, list[Address]]:
        wanted, shard_of = defaultdict(list), self._shards.shard_of
        for address in addresses:
            wanted[shard_of(address)].append(address)
        return wanted

    def _read_agreed(self, wanted: dict[int, list[Address]]) -> dict[int, Found]:
        """The head too. A shard counts only with the stamp that the head has for it."""
        others = wanted.keys() - {HEAD}
        head = [*wanted.get(HEAD, ()), *[STAMPS_CELL] * bool(others)]
        found, odd, earlier = dict[int, Found](), others, None
        while True:
            found |= self._shards.read({shard: wanted[shard] for shard in odd} | {HEAD: head})
            stamp, values = found[HEAD]
            versions.version_in(stamp)
            stamps = stamps_in(values[-1], self._shards) if others else []
            if not (odd := {shard for shard in others if found[shard].stamp != stamps[shard]}):
                return found
            if stamp == earlier:  # or else a commit may just have got in between
                self._agreement.settle(stamp)
            earlier = stamp

    def _listing(self, table: str, owner: int) -> dict[int, bytes | None]:
        shard = self._shards.shard_of((table, owner, 0))
        while True:
            stamp, cells = self._shards.listing(table, owner)
            if stamp is None:
                self._read_agreed({one: [] for one in self._shards.others})
            elif shard == HEAD:
                versions.version_in(stamp)
            elif self._read_agreed({shard: []})[shard].stamp != stamp:
                continue
            return cells
