"""What a back end gives the store: shards of cells, each of which changes at once, by compare-and-set.

A shard's *stamp* is the version of the last commit that wrote to it. The *head* is the shard that every
commit writes to. A file, or a lone Redis, has no other.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from tagrec.state.stored_cells import Address, Writes

HEAD = -1
CHANGES, STAMPS = "changes", "stamps"  # the store's own tables, which are in the head
MOST_LISTED = 1000

Stamp = bytes  # empty for a shard that was never written


class Found(NamedTuple):
    stamp: Stamp
    values: list[bytes | None]


class Listing(NamedTuple):
    stamp: Stamp | None  # None if the cells are in many shards
    cells: dict[int, bytes | None]  # by id; a value may be left out, as of more than MOST_LISTED cells


class Part(NamedTuple):
    """What to write to one shard, if it has the stamp `expected`."""

    expected: Stamp
    stamp: Stamp
    cells: Writes
    undoable: bool = False


class Shards(Protocol):
    """Safe to share between threads. Any method raises UnavailableError while the back end is down."""

    is_remote: bool  # a call may then hang, and calls on several threads overlap
    others: Sequence[int] = ()  # the shards beside the head

    def shard_of(self, address: Address) -> int:
        return HEAD

    def read(self, wanted: Mapping[int, Sequence[Address]]) -> dict[int, Found]: ...

    def listing(self, table: str, owner: int) -> Listing: ...

    def write(self, parts: Mapping[int, Part]) -> bool:
        """Whether every shard took its part."""

    def empty(self, stamp: Stamp) -> None:
        """Give the head this stamp, and then delete everything else, whatever its format."""

    def adopt_first_format(self) -> None:
        """Put the cells of format 1 where they are looked for now. Safe to interrupt, and to run twice."""

    def scrub(self) -> None:
        """Remove from tagrec's own files all traces of what has been deleted or overwritten."""

    def close(self) -> None: ...


class UndoableShards(Shards, Protocol):
    """What a back end with several shards adds."""

    def undo(self, shard: int, stamp: Stamp, claim: bytes) -> Stamp | None:
        """Take back the shard's last undoable part, if it has this stamp, and add the claim to the earlier.

        Returns the stamp that it then has, or None if the part is no longer kept.
        """

    def drop_undo(self, seconds: float) -> None:
        """Stop keeping what would undo the parts that are older than this."""


def by_owner(addresses: Iterable[Address]) -> dict[tuple[str, int], list[int]]:
    groups = defaultdict(list)
    for table, owner, id in addresses:
        groups[table, owner].append(id)
    return groups
