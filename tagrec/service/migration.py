"""Brings a store of format 1 to the present format, in commits that each leave it ready to go on.

The tables that changed have new names. A commit writes some new cells and deletes the old ones that they
came from, so a kill loses nothing, and processes that start together share the work.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

import lz4.block
import msgspec
import numpy as np

from tagrec.domain.errors import IncompatibleError
from tagrec.domain.identity import digest, tag_id
from tagrec.domain.pages import page_id
from tagrec.engine import now
from tagrec.engine.holders import joined
from tagrec.engine.own_tags import count_use
from tagrec.engine.shape import Shape
from tagrec.engine.tables import State
from tagrec.kernels import Floats
from tagrec.models.weights import Named, saved
from tagrec.service.items.model_store import chunk_address, read_label
from tagrec.settings import Settings
from tagrec.state.cells import ONLY, PUBLIC, Codec, Key
from tagrec.state.codecs import conflict
from tagrec.state.first_format import unmarked_removal
from tagrec.state.ledger import Kind, Pair, Profile, Step
from tagrec.state.stored_cells import Address, StoredCells
from tagrec.state.windows import COUNT, FIRST, Window, after, log_order, union
from tagrec.store.store import Store
from tagrec.store.versions import ClearingError, FirstFormatError

logger = logging.getLogger(__name__)

UNDER_WAY: Address = ("migration", 0, 0)
OLD_PROFILES, OLD_PAIRS, OLD_HOLDERS, OLD_WEIGHTS = "profile", "ledger", "holders", "weights"
OLD_OWN_TAGS, OLD_REJECTED, OLD_CHUNKS = "own-tag", "rejected", "item-model-chunk"
OLD_WINDOWS, OLD_RESOURCE_WINDOWS = ("user", "word", "everyone"), "resource"
OLD_PAIR_FIELDS = range(2, 4)  # of an entry of a window: its user and its resource
CELLS_A_COMMIT, CHUNKS_A_COMMIT = 500, 8

# Format 1 kept a model's weights in one array, in this order, under the model's name and their number.
FUSION_ROWS = "always user_posts resource_posts pause adopts repeats invents drifts tags_per_post"
FUSION_COLUMNS = """bias promise novel novel_length has_own_variant used own_count own_share latest posts_ago
    seconds_ago since_first fast medium slow timely session streak broken_streak like_words by_words
    like_snapshot like_snapshot_linear by_snapshot like_lately offered resource_count resource_share
    resource_linear familiar used_and_offered used_by_share medium_by_share accepted refused needs_offer
    variant_offered in_title in_host in_path in_text early title_cover whole cover taken taken_linear phrase
    rare_word whole_popular whole_literal same_start best_title_word host best_other_word word_mean
    word_excess word_lift everyone overall unmentioned needs_mention any_given given_promise with_own
    with_resource with_words with_everyone apart variant_given"""
FUSION_KNOTS = "-5.0 -4.1 -3.2 -2.3 -1.4 -0.5 0.4 1.3 2.2 3.1 4.0"
RIVER_COLUMNS = "own_share medium like_snapshot resource_share taken word_mean everyone with_own intercept"

Convert = Callable[[State, Sequence[tuple[Address, bytes]]], None]


class OldPair(msgspec.Struct, array_like=True):
    resource: str
    postings: list[tuple[int, int, tuple[str, ...]]]  # time, order, tags
    time: int
    title: str
    text: str
    words: tuple[int, ...]
    private: bool
    removed: int | None


class OldProfile(msgspec.Struct, array_like=True):
    name: str
    posts: int
    private_posts: int
    events: int
    forgotten: int | None


def migrate(settings: Settings, store: Store) -> None:
    """Return once the store has the present format, or one that its next reader will refuse."""
    if not _begin(store):
        return
    logger.warning("Upgrading the store. This happens once, and is safe to interrupt.")
    store.adopt_first_format()
    profiles = {
        user: msgspec.msgpack.decode(its, type=OldProfile) for user, its in store.scan(OLD_PROFILES, PUBLIC)
    }
    users, label = [*profiles], read_label(store)
    private_users = [user for user, profile in profiles.items() if profile.private_posts]
    partitions = State(settings, StoredCells(store)).offsets.read(ONLY)
    conversions: tuple[tuple[str, Sequence[int], Convert], ...] = (
        (OLD_PAIRS, users, _convert_pairs),
        (OLD_OWN_TAGS, users, _drop),
        *((kind, [PUBLIC, *private_users], _convert_windows) for kind in OLD_WINDOWS),
        (OLD_RESOURCE_WINDOWS, [PUBLIC, *private_users], _merge_into_pages),  # the new pairs say which
        (OLD_PROFILES, [PUBLIC], _convert_profiles),  # only now, as they say whose pairs are left
        (OLD_HOLDERS, [PUBLIC], _drop),
        (OLD_WEIGHTS, [PUBLIC], _convert_weights),
        (OLD_REJECTED, [*partitions], _convert_rejected),
        (OLD_CHUNKS, [label.model, label.trainer, *label.leftovers], partial(_convert_chunks, label.model)),
    )
    for table, owners, convert in conversions:
        addresses = ((table, owner, id) for owner in owners for id in store.ids(table, owner))
        while some := list(islice(addresses, CHUNKS_A_COMMIT if table == OLD_CHUNKS else CELLS_A_COMMIT)):
            _replace_cells(settings, store, some, convert)
    shape = _shape(State(settings, StoredCells(store)))
    _replace_cells(settings, store, [UNDER_WAY], lambda state, cells: state.shape.put(ONLY, shape))


def _begin(store: Store) -> bool:
    """Whether there is work to do. The first commit changes the format, so that older versions keep out."""
    with suppress(IncompatibleError, ClearingError):
        while True:
            try:
                return store.read([UNDER_WAY]).values[0] is not None
            except FirstFormatError as error:
                store.commit(error.version, {UNDER_WAY: b"1"})
    return False


def _replace_cells(settings: Settings, store: Store, addresses: list[Address], convert: Convert) -> None:
    while True:
        version, values = store.read(addresses)
        cells = [(address, value) for address, value in zip(addresses, values, strict=True) if value]
        if not cells:
            return
        convert(State(settings, changed := StoredCells(store)), cells)
        if store.commit(version, changed.changes() | dict.fromkeys(addresses)):
            return


def _convert_pairs(state: State, cells: Sequence[tuple[Address, bytes]]) -> None:
    keys = [(user, resource) for (_, user, resource), _ in cells]
    olds = dict(zip(keys, (msgspec.msgpack.decode(value, type=OldPair) for _, value in cells), strict=True))
    uses = (
        (user, tag_id(tag)) for (user, _), old in olds.items() for *_, tags in old.postings for tag in tags
    )
    holders = ((PUBLIC, resource) for _, resource in keys)
    state.load((state.ledger, keys), (state.own_tags, uses), (state.holders, holders))
    for (user, resource), old in olds.items():
        pair = Pair(old.resource, tuple(_steps(old)), old.words, old.private)
        state.ledger.put((user, resource), pair)
        for spelling in (spelling for step in pair.steps for spelling in step.tags):
            count_use(state, user, tag_id(spelling), spelling, resource, +1)
        if pair.is_public():
            state.holders.put((PUBLIC, resource), joined(state.holders.read((PUBLIC, resource)), pair))


def _steps(old: OldPair) -> Iterator[Step]:
    """All its posts count as made at once, at the latest time that it knows."""
    if old.removed is not None:
        yield unmarked_removal(Kind.REPLACE if old.resource else Kind.DELETE, old.removed)
    if not old.resource:
        return
    postings = old.postings or [(old.time, 0, ())]
    latest = max(
        old.time, *(time for time, _, _ in postings), old.time if old.removed is None else old.removed
    )
    details = {name: value for name, value in (("title", old.title), ("text", old.text)) if value}
    for at, (time, order, tags) in enumerate(postings, 1):
        yield Step(latest, 0, 0, time, order, tags, details if at == len(postings) else {}, migrated=True)
    if old.private:  # nobody knows since when, so no event from before now uncovers it
        yield Step(now(), 0, private=True, undated=True, kind=Kind.HIDE)


def _convert_windows(state: State, cells: Sequence[tuple[Address, bytes]]) -> None:
    state.load(*((state.windows[kind], [(owner, key)]) for (kind, owner, key), _ in cells))
    for (kind, owner, key), value in cells:
        state.windows[kind].put((owner, key), _old_window(value)[0])


def _merge_into_pages(state: State, cells: Sequence[tuple[Address, bytes]]) -> None:
    """Format 1 had a window for each resource. Any one of its pairs has the resource's address."""
    table, olds = state.windows["resource"], [(owner, *_old_window(value)) for (_, owner, _), value in cells]
    state.load((state.ledger, [pairs[0] for *_, pairs in olds]))
    keys = [(owner, page_id(state.ledger[pairs[0]].resource)) for owner, _, pairs in olds]
    state.load((table, keys))
    for key, (_, window, _) in zip(keys, olds, strict=True):
        # Format 1 recorded no size, and this process may have been given a smaller one.
        size = max(state.size("window"), int(window[COUNT]), int(table[key][COUNT]))
        table.put(key, union(window, table[key], size))


def _old_window(value: bytes) -> tuple[Window, list[Key]]:
    """The window as it is laid out now, and the pair of each entry."""
    window, gone = np.frombuffer(lz4.block.decompress(value), np.int64), list[int]()
    entry, dropped = FIRST, len(OLD_PAIR_FIELDS)
    while entry < len(window):
        gone += (entry + field for field in OLD_PAIR_FIELDS)
        entry = after(window, entry + dropped)
    fields = window[gone].tolist()
    return np.delete(window, gone), [*zip(fields[::dropped], fields[1::dropped], strict=True)]


def _convert_profiles(state: State, cells: Sequence[tuple[Address, bytes]]) -> None:
    state.load((state.profiles, [(PUBLIC, user) for (_, _, user), _ in cells]))
    for (_, _, user), value in cells:
        old = msgspec.msgpack.decode(value, type=OldProfile)
        forgotten = None if old.forgotten is None else unmarked_removal(Kind.FORGET, old.forgotten)
        profile = Profile(old.name, old.posts, old.private_posts, old.events, forgotten=forgotten)
        state.profiles.put((PUBLIC, user), profile)


def _convert_weights(state: State, cells: Sequence[tuple[Address, bytes]]) -> None:
    def named(values: Floats, *axes: str) -> Named:
        return Named(tuple(tuple(names.split()) for names in axes), values)

    for (_, _, id), value in cells:
        posts, *flat = np.frombuffer(lz4.block.decompress(value)).tolist()
        if id == digest("fusion 1400"):
            planes, both = np.reshape(flat, (2, 10, 70)), "values squared_gradients"
            linear = named(planes[:, :9], both, FUSION_ROWS, FUSION_COLUMNS)
            model, arrays = (
                "fusion",
                {"linear": linear, "calibration": named(planes[:, 9, :11], both, FUSION_KNOTS)},
            )
        elif id == digest("river 9"):
            model, arrays = "river", {"linear": named(np.array(flat), RIVER_COLUMNS)}
        else:
            continue
        _put_bytes(state, (f"model-{model}", *ONLY), saved(int(posts), arrays))


def _convert_rejected(state: State, cells: Sequence[tuple[Address, bytes]]) -> None:
    for (_, partition, offset), value in cells:
        state.rejected.put((PUBLIC, log_order(partition, offset)), state.rejected.codec.decode(value))


def _convert_chunks(in_use: int, state: State, cells: Sequence[tuple[Address, bytes]]) -> None:
    for (_, model, index), value in cells:
        if model == in_use:
            _put_bytes(state, chunk_address(model, index), value)


def _drop(state: State, cells: Sequence[tuple[Address, bytes]]) -> None:
    """They are made again from the pairs."""


def _put_bytes(state: State, address: Address, value: bytes) -> None:
    table, owner, id = address
    state.cells.table(table, Codec(b"", bytes, bytes, conflict)).put((owner, id), value)


def _shape(state: State) -> Shape:
    """Format 1 recorded none. Its chart names the latest models, and its fullest windows bound the sizes."""
    timeline = state.timeline.read(ONLY)
    latest = max((*timeline.whole, *timeline.latest), key=lambda point: point.posts, default=None)
    tables = {
        "window": (state.windows["everyone"], state.windows["user"]),
        "word_window": (state.windows["word"],),
    }
    sizes = {
        name: max((int(window[COUNT]) for table in its for _, window in table.scan(PUBLIC)), default=0)
        for name, its in tables.items()
    }
    return Shape(sizes, tuple(latest.models) if latest else (), least=True, migrated=state.offsets.read(ONLY))
