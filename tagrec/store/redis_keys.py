"""Where cells are in Redis: a public one has a key to itself, and an owner's share a hash for each table.

A key names one of a fixed number of hash tags, which on a cluster is its shard. A lone Redis has the same
keys, so its data can be copied to a cluster as it is.
"""

from binascii import a2b_base64, b2a_base64
from itertools import product
from string import ascii_letters, digits
from struct import Struct

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from tagrec.state.stored_cells import Address
from tagrec.store.base import CHANGES, HEAD, STAMPS

SHARDS = 96  # part of the format; evenly shared by 3, 4, 6, 8, 12, 16, 24, 32 or 48 masters
ID, ID_LETTERS = Struct("<q"), 11  # in base 64
WHOLE_KEY, PASSING_KEY = b"", b"~"  # in place of a field; the second for a key that expires


def _hash_tags() -> list[str]:
    """One in each equal range of slots."""
    tags = map("".join, product(digits + ascii_letters, repeat=2))
    by_range = {key_slot(tag.encode()) * SHARDS // REDIS_CLUSTER_HASH_SLOTS: tag for tag in tags}
    return [by_range[shard] for shard in range(SHARDS)]


def shard_of(address: Address) -> int:
    table, owner, id = address
    return HEAD if table in (CHANGES, STAMPS) else (owner or id) % SHARDS


class Keys:
    def __init__(self, name: str) -> None:
        self.name = name
        self._version = f"{name}:version"  # as in format 1, so that older programs see the format and stop
        # The head's is last. A hash tag that is a whole key has the slot of that key.
        self._prefixes = [f"{name}:{{{tag}}}".encode() for tag in (*_hash_tags(), self._version)]

    def stamp(self, shard: int) -> bytes:
        return self._version.encode() if shard == HEAD else self._prefixes[shard] + b"stamp"

    def undo(self, shard: int) -> bytes:
        return self._prefixes[shard] + b"undo"

    def cell(self, address: Address) -> tuple[bytes, bytes]:
        """Its key and its field."""
        table, owner, id = address
        prefix = self._prefixes[shard_of(address)]
        if owner:
            return prefix + table.encode() + _text(owner) + b":", ID.pack(id)
        return prefix + table.encode() + _text(id), PASSING_KEY if table == CHANGES else WHOLE_KEY

    def public_pattern(self, table: str) -> str:
        return f"{self.name}:{{??}}{table}{'[^:]' * ID_LETTERS}"

    @staticmethod
    def id_in(public_key: bytes) -> int:
        return int(*ID.unpack(a2b_base64(public_key[-ID_LETTERS:] + b"=")))


def _text(id: int) -> bytes:
    """Short, as most keys are longer than their cells' values."""
    return b2a_base64(ID.pack(id))[:ID_LETTERS]
