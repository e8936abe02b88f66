"""One training run: from the ledger's public posts to a model in the store."""

import os
import sys
import threading
import time
from array import array
from contextlib import closing, suppress

import msgspec
import numpy as np

from tagrec.domain.errors import TagrecError
from tagrec.engine.tables import State
from tagrec.items.bookmarks import Bookmarks
from tagrec.items.models import train
from tagrec.kernels import Ints, ids
from tagrec.service.items.model_store import LEASE_SECONDS, Lease, read_label
from tagrec.settings import Settings
from tagrec.state.cells import ONLY, PUBLIC
from tagrec.state.stored_cells import StoredCells
from tagrec.store import open_store
from tagrec.store.store import Store

WAIT_SECONDS = 0.2


def train_in_store(settings: Settings, store: Store) -> None:
    """Return once the model in use has learned from all that is applied now, whoever trained it."""
    lease, asked, done = Lease(store), time.time(), threading.Event()
    events = State(settings, StoredCells(store)).applied()
    while not lease.take():
        time.sleep(WAIT_SECONDS)

    def keep_lease() -> None:
        while not done.wait(LEASE_SECONDS / 4):
            with suppress(TagrecError):  # the swap finds out
                lease.renew()

    keeper = threading.Thread(target=keep_lease)
    keeper.start()
    try:
        label = read_label(store)
        if label.trained < asked or label.events < events:
            _train(settings, State(settings, StoredCells(store)), lease)
    finally:
        done.set()
        keeper.join()
        lease.release()


def _train(settings: Settings, state: State, lease: Lease) -> None:
    started, events, withdrawals = time.time(), state.applied(), state.withdrawals.read(ONLY)
    # Before the ledger, so that whatever is withdrawn while that is read shows as a change.
    epochs = {item: holders.epoch for item, holders in state.holders.scan(PUBLIC) if holders.epoch}
    bookmarks, items, tags = _public_bookmarks(state)
    trained = train(bookmarks, settings.plsa_alpha, settings.plsa_topics)
    known = {
        "item_ids": items,
        "tag_ids": tags,
        "epochs": ids([epochs.get(one, 0) for one in items.tolist()]),
    }
    lease.swap_in(trained.arrays() | known, events, started, withdrawals)


def _public_bookmarks(state: State) -> tuple[Bookmarks, Ints, Ints]:
    """With the sorted ids of the items and of the tags, whose places are their rows."""
    users, resources, pairs, tags = (array("q") for _ in range(4))
    everyone = sorted(user for user, _ in state.profiles.scan(PUBLIC))
    for row, user in enumerate(everyone):
        for resource, pair in state.ledger.scan(user):
            if pair.is_public():
                tags.extend(its := pair.tag_ids())
                pairs.extend([len(users)] * len(its))
                users.append(row)
                resources.append(resource)
    item_ids, items = np.unique(np.array(resources, np.int64), return_inverse=True)
    tag_ids, tag_rows = np.unique(np.array(tags, np.int64), return_inverse=True)
    shape = len(everyone), len(item_ids), len(tag_ids)
    return Bookmarks.of(np.array(users), items, np.array(pairs), tag_rows, shape=shape), item_ids, tag_ids


def main() -> None:
    """The trainer's own process. Settings come on standard input, which closes when the parent ends."""

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    settings = Settings(**msgspec.json.decode(sys.stdin.buffer.readline()))
    threading.Thread(target=end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        with closing(open_store(settings)) as store:
            train_in_store(settings, store)
    except TagrecError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
