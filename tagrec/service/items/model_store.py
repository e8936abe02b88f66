"""The item model in the store: written in chunks beside the one in use, then swapped in by one commit."""

import io
import secrets
import time
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from tagrec.domain.errors import UnavailableError
from tagrec.state.cells import PUBLIC
from tagrec.state.stored_cells import Address, Writes
from tagrec.store.store import Store

LABEL: Address = ("item-model", 0, 0)
CHUNKS = "item-chunk"
CHUNK_BYTES = 512 * 1024  # small enough to commit between two batches of a busy consumer
LEASE_SECONDS = 20.0


class Label(msgspec.Struct, frozen=True):
    """Which model is in use, and which trainer may replace it."""

    model: int = 0  # 0 for none; a trainer's id is the id of the model that it writes
    chunks: int = 0
    events: int = 0  # how many the store had applied when its training began
    trained: float = 0.0
    seconds: float = 0.0
    trainer: int = 0
    lease_ends: float = 0.0
    leftovers: tuple[int, ...] = ()  # models whose chunks are still to be deleted
    withdrawals: int = 0  # how many the store had seen when its training began


def chunk_address(model: int, index: int) -> Address:
    """One after the other, which spreads them evenly over a cluster."""
    return CHUNKS, PUBLIC, model + index


def read_label(store: Store) -> Label:
    return _label(store.read([LABEL]).values[0])


def read_model(store: Store, label: Label) -> dict[str, Any] | None:
    """None if it was replaced while it was read."""
    packed = io.BytesIO()
    for index in range(label.chunks):
        (chunk,) = store.read([chunk_address(label.model, index)]).values
        if chunk is None:
            return None
        packed.write(chunk)
    packed.seek(0)
    return dict(np.load(packed, allow_pickle=False))


class Lease:
    """The right to train. Every write checks it, so a trainer that lost it while frozen changes nothing."""

    def __init__(self, store: Store) -> None:
        self._store, self._id = store, secrets.randbits(62) + 1

    def take(self) -> bool:
        def taken(label: Label) -> Label | None:
            if label.lease_ends > time.time():
                return None
            crashed = (label.trainer,) if label.trainer not in (0, label.model) else ()
            return _renewed(replace(label, trainer=self._id, leftovers=(*label.leftovers, *crashed)))

        return self._commit(taken, {})

    def renew(self) -> None:
        self._write(_renewed)

    def release(self) -> None:
        self._commit(lambda label: replace(label, lease_ends=0.0) if label.trainer == self._id else None, {})

    def swap_in(self, arrays: Mapping[str, Any], events: int, started: float, withdrawals: int = 0) -> None:
        packed = io.BytesIO()
        np.savez(packed, allow_pickle=False, **arrays)
        starts = range(0, packed.tell(), CHUNK_BYTES)
        for index, start in enumerate(starts):
            chunk = bytes(packed.getbuffer()[start : start + CHUNK_BYTES])
            self._write(_renewed, {chunk_address(self._id, index): chunk})
        now = time.time()
        new = Label(self._id, len(starts), events, now, now - started, self._id, now + LEASE_SECONDS)
        self._write(
            lambda label: replace(new, leftovers=(*label.leftovers, label.model), withdrawals=withdrawals)
        )
        for model in read_label(self._store).leftovers:
            # From the last, as they are counted from the first.
            for index in reversed(range(self._count_chunks(model))):
                self._write(_renewed, {chunk_address(model, index): None})
        self._write(lambda label: replace(label, leftovers=()))

    def _count_chunks(self, model: int) -> int:
        return next(
            index for index in count() if not self._store.read([chunk_address(model, index)]).values[0]
        )

    def _write(self, change: Callable[[Label], Label], writes: Writes | None = None) -> None:
        if not self._commit(lambda label: change(label) if label.trainer == self._id else None, writes or {}):
            raise UnavailableError("another trainer has taken over")

    def _commit(self, change: Callable[[Label], Label | None], writes: Writes) -> bool:
        while True:
            version, (stored,) = self._store.read([LABEL])
            if (label := change(_label(stored))) is None:
                return False
            if self._store.commit(version, writes | {LABEL: msgspec.msgpack.encode(label)}):
                return True


def _label(stored: bytes | None) -> Label:
    return msgspec.msgpack.decode(stored, type=Label) if stored else Label()


def _renewed(label: Label) -> Label:
    return replace(label, lease_ends=time.time() + LEASE_SECONDS)
