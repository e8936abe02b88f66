"""The store's shards on Redis: one on a lone server, and many on a cluster."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, filterfalse, islice

from tagrec.state.cells import PUBLIC
from tagrec.state.stored_cells import Address
from tagrec.store import redis_keys
from tagrec.store import redis_scripts as scripts
from tagrec.store.base import HEAD, MOST_LISTED, Found, Listing, Part, Stamp, UndoableShards
from tagrec.store.redis_keys import ID, SHARDS, Keys
from tagrec.store.redis_nodes import Command, Nodes
from tagrec.store.versions import unclaimed

Cell = tuple[bytes, bytes, bytes]  # key, field, value


class RedisShards(UndoableShards):
    is_remote = True

    def __init__(self, url: str, name: str) -> None:
        self._nodes, self._keys = Nodes(url), Keys(name)
        self.others = range(SHARDS if self._nodes.is_cluster else 0)

    def shard_of(self, address: Address) -> int:
        return redis_keys.shard_of(address) if self.others else HEAD

    def read(self, wanted: Mapping[int, Sequence[Address]]) -> dict[int, Found]:
        commands = []
        for shard, addresses in wanted.items():
            cells = [*map(self._keys.cell, addresses)]
            keys = [self._keys.stamp(shard), *(key for key, _ in cells)]
            commands.append(_script(scripts.READ, keys, [field for _, field in cells]))
        replies = zip(wanted, self._nodes.run(commands), strict=True)
        return {shard: Found(stamp or b"", values) for shard, (stamp, *values) in replies}

    def listing(self, table: str, owner: int) -> Listing:
        if owner == PUBLIC:
            keys = self._nodes.keys(self._keys.public_pattern(table))
            return Listing(None, dict.fromkeys(map(Keys.id_in, keys)))
        address = table, owner, 0
        places = self._keys.stamp(self.shard_of(address)), self._keys.cell(address)[0]
        ((stamp, whole, found),) = self._nodes.run([_script(scripts.LIST, places, [MOST_LISTED])])
        fields, values = (found[::2], found[1::2]) if whole else (found, [None] * len(found))
        ids = (id for (id,) in map(ID.unpack, fields))
        return Listing(stamp or b"", dict(zip(ids, values, strict=True)))

    def write(self, parts: Mapping[int, Part]) -> bool:
        self._nodes.check_eviction()  # the policy can change while Redis runs
        commands = []
        for shard, (expected, stamp, writes, undoable) in parts.items():
            cells = [(*self._keys.cell(address), value or b"") for address, value in writes.items()]
            commands.append(self._writing(shard, expected, stamp, scripts.KEEP_UNDO * undoable, cells))
        return all(self._nodes.run(commands))

    def undo(self, shard: int, stamp: Stamp, claim: bytes) -> Stamp | None:
        places = self._keys.stamp(shard), self._keys.undo(shard)
        ((found, entry),) = self._nodes.run([_script(scripts.LAST_UNDO, places)])
        if found != stamp or not entry:
            return None if found == stamp else bytes(found)
        earlier, cells = (
            unclaimed(entry[0]) + claim,
            [*zip(entry[1::3], entry[2::3], entry[3::3], strict=True)],
        )
        (done,) = self._nodes.run([self._writing(shard, stamp, earlier, scripts.UNDO, cells)])
        return earlier if done else stamp

    def drop_undo(self, seconds: float) -> None:
        lists = map(self._keys.undo, (HEAD, *self.others))
        self._nodes.run([_script(scripts.DROP_UNDO, [key], [seconds]) for key in lists])

    def empty(self, stamp: Stamp) -> None:
        # The stamps keep out a commit that is under way, and go last, so that a node cannot lose the
        # deletions unnoticed.
        stamps = [*map(self._keys.stamp, (HEAD, *self.others))]
        self._nodes.run([("SET", key, stamp) for key in stamps])
        unstamped = filterfalse({*stamps}.__contains__, self._nodes.keys(f"{self._keys.name}:*"))
        while keys := [*islice(unstamped, MOST_LISTED)]:
            self._nodes.run([("UNLINK", key) for key in keys])
        self._nodes.run([("UNLINK", key) for key in stamps[1:]])

    def adopt_first_format(self) -> None:
        """It had a hash `NAME:TABLE:OWNER` with the ids as its fields, and never a cluster."""
        for old in self._nodes.keys(f"{self._keys.name}:[a-z]*:*"):
            _, table, owner = old.decode().split(":")
            while ids := self._nodes.run([("HRANDFIELD", old, MOST_LISTED)])[0]:
                cells = [self._keys.cell((table, int(owner), int(id))) for id in ids]
                fields = chain.from_iterable(zip(ids, (field for _, field in cells), strict=True))
                self._nodes.run([_script(scripts.ADOPT, [old, *(key for key, _ in cells)], fields)])

    def scrub(self) -> None:
        """Redis's files are its own. They drop old values when it next rewrites them."""

    def close(self) -> None:
        self._nodes.close()

    def _writing(
        self, shard: int, expected: Stamp, stamp: Stamp, undo: bytes, cells: Sequence[Cell]
    ) -> Command:
        keys = [self._keys.stamp(shard), self._keys.undo(shard), *(cell[0] for cell in cells)]
        return _script(
            scripts.WRITE, keys, [expected, stamp, undo, *(part for cell in cells for part in cell[1:])]
        )


def _script(text: str, keys: Sequence[bytes], arguments: Iterable[object] = ()) -> Command:
    """With its text, so that no node can lack it."""
    return "EVAL", text, len(keys), *keys, *arguments
