"""Keeps several shards at one version. The head says which stamp each of the others must have.

A writer *claims* the head, writes the other shards, and then the head. A shard whose stamp is newer than the
head says has part of a commit that never ended, and takes it back. If its stamp is older, it has lost
commits, and the head takes them back, which leaves other shards too new. The log then brings it all again.
"""

import logging
import secrets
import time
from collections.abc import Container, Sequence
from contextlib import suppress

import msgspec

from tagrec.domain.errors import IncompatibleError, UnavailableError
from tagrec.state.cells import ONLY
from tagrec.state.stored_cells import Address, Version
from tagrec.store.base import HEAD, STAMPS, Part, Shards, Stamp, UndoableShards
from tagrec.store.versions import CLAIMED, number_of, unclaimed

logger = logging.getLogger(__name__)

STAMPS_CELL: Address = (STAMPS, *ONLY)
CLAIM_SECONDS, SLOWEST_BYTES_A_SECOND = 2, 2_000_000  # how long others wait for a writer
RESTORING_SECONDS = 10
SHORTEST_PAUSE, LONGEST_PAUSE = 0.0005, 0.02


class LossError(IncompatibleError):
    def __init__(self) -> None:
        super().__init__(
            "a Redis node has lost more writes than the others can take back: "
            "run `tagrec rebuild` to make the store again from the log"
        )


class Agreement:
    def __init__(self, shards: UndoableShards) -> None:
        self.shards = shards

    def claim(self, version: Version, size: int) -> tuple[Stamp, list[Stamp]] | None:
        """The head's stamp with the claim, and the others' stamps. None if the head was not free there."""
        head, stamps = self._head()
        if head == version and (claimed := self._take(head, CLAIM_SECONDS + size // SLOWEST_BYTES_A_SECOND)):
            return claimed, stamps
        if CLAIMED in head:
            self.settle(head)
        return None

    def settle(self, head: Stamp) -> None:
        """Wait for the writer who has claimed the head, if any. If it stays as it is, restore the shards."""
        _, _, claim = head.partition(CLAIMED)
        deadline, pause = time.monotonic() + int(claim.partition(b" ")[0] or 0), SHORTEST_PAUSE
        while time.monotonic() < deadline:
            time.sleep(pause := min(1.5 * pause, LONGEST_PAUSE))
            if self.shards.read({HEAD: []})[HEAD].stamp != head:
                return
        self.restore(head)

    def restore(self, head: Stamp) -> None:
        """Take every shard back to the latest version that all of them have, if the head has this stamp."""
        if not (claimed := self._take(head, RESTORING_SECONDS)):
            return
        start, claim = number_of(claimed), CLAIMED + claimed.partition(CLAIMED)[2]
        try:
            found = self.shards.read({shard: [] for shard in self.shards.others})
            have = {shard: its.stamp for shard, its in found.items()}
            head, stamps = self._head()
            while head.endswith(claim):
                claimed, odd = head, [shard for shard in have if have[shard] != stamps[shard]]
                if any(number_of(have[shard]) < number_of(stamps[shard]) for shard in odd):
                    self._undo(HEAD, head, claim)
                elif odd:
                    have |= {shard: self._undo(shard, have[shard]) for shard in odd}
                else:
                    break
                head, stamps = self._head()
        finally:
            with suppress(UnavailableError):  # the claim then runs out
                self.release(claimed)
        if lost := start - number_of(claimed):
            logger.warning("A Redis node lost writes, so the last %d commits will be made again", lost)

    def release(self, claimed: Stamp) -> None:
        self.shards.write({HEAD: Part(claimed, unclaimed(claimed), {})})

    def _take(self, head: Stamp, seconds: int) -> Stamp | None:
        claimed = b"%b%b%d %b" % (unclaimed(head), CLAIMED, seconds, secrets.token_urlsafe(9).encode())
        return claimed if self.shards.write({HEAD: Part(head, claimed, {})}) else None

    def _head(self) -> tuple[Stamp, list[Stamp]]:
        head, (stamps,) = self.shards.read({HEAD: [STAMPS_CELL]})[HEAD]
        return head, stamps_in(stamps, self.shards)

    def _undo(self, shard: int, stamp: Stamp, claim: bytes = b"") -> Stamp:
        if (earlier := self.shards.undo(shard, stamp, claim)) is None:
            raise LossError
        return earlier


def stamps_in(stored: bytes | None, shards: Shards) -> list[Stamp]:
    return msgspec.msgpack.decode(stored, type=list[bytes]) if stored else [b""] * len(shards.others)


def encode_stamps(stamps: Sequence[Stamp], written: Container[int], version: Version) -> bytes:
    return msgspec.msgpack.encode([version if shard in written else its for shard, its in enumerate(stamps)])
