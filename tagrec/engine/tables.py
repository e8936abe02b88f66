"""The tables that the engine and its consumer keep. The comment beside each gives its keys."""

from collections.abc import Collection, Mapping
from functools import partial

from tagrec.domain.answers import Receipt
from tagrec.domain.identity import digest
from tagrec.engine.shape import Shape
from tagrec.evidence.sources import WINDOW_KINDS
from tagrec.evidence.tag_columns import COUNT_COLUMNS
from tagrec.kernels.row_cache import RowCache
from tagrec.metrics.timeline import Timeline
from tagrec.settings import Settings
from tagrec.state import codecs, meanings
from tagrec.state.cells import ONLY, PUBLIC, Cells, Key, Wanted
from tagrec.state.codecs import add_counts, record
from tagrec.state.habits import Habits
from tagrec.state.ledger import Holders, OwnUses, Pair, Profile, Step, Uses

REJECTS_SHOWN = 5
RECEIPT_COUNTS_KEPT = 500  # a receipt has up to five or so
IMPORTER_GROUPS = 256  # one file may bring a whole site's users

StoredRecord = tuple[int, int, int, bytes | None]


class State:
    def __init__(self, settings: Settings, cells: Cells) -> None:
        self.settings, self.cells, self.load = settings, cells, cells.load
        table, numbers, counts, markers = (
            cells.table,
            dict[int, int],
            dict[str, int],
            dict[int, tuple[int, bytes]],
        )

        self.profiles = table("profiles", record(Profile, Profile()))  # (PUBLIC, user)
        self.ledger = table("pairs", record(Pair, Pair()))  # (user, resource)
        self.renames = table("renames", record(tuple[Step, ...], tuple[Step, ...]()))  # (PUBLIC, user)
        self.ids = table("ids", record(numbers, numbers()))  # (PUBLIC, user)
        self.importers = table("importers", record(bool, False))  # see `importer`
        self.own_tags = table("own-tags", record(OwnUses, OwnUses()))  # (user, tag), public and private alike
        self.habits = table("habits", record(Habits, Habits()))  # (PUBLIC, user), read only for that user
        self.tag_pages = table("tag-pages", record(bytes, b""))  # (user, page)

        self.windows = {  # (owner, key), where a personal window's owner is PUBLIC
            kind.name: table(f"@{kind.name}", codecs.window(partial(self.size, kind.size)))
            for kind in WINDOW_KINDS
        }
        self.tags = table("tag", record(Uses, Uses(), codecs.add_uses))  # (owner, tag)
        self.tag_counts = RowCache(COUNT_COLUMNS)  # of `tags`, as every ranking needs those of its candidates
        cells.on_clear.append(self.tag_counts.clear)
        self.tags.on_taken = self._note_count
        self.vectors = table("vectors", record(bytes, b""))  # (user, resource)
        self.meanings = table("meanings", meanings.CODEC)  # (owner, tag)
        self.holders = table("items", record(Holders, Holders(), codecs.add_holders))  # (PUBLIC, resource)
        self.popular = table("popular", record(numbers, numbers(), codecs.overlay))  # ONLY
        self.withdrawals = table("withdrawals", record(int, 0, codecs.add_numbers))  # ONLY

        self.sums = table("sums", record(counts, counts(), add_counts))  # ONLY
        self.receipts = table("receipts", record(counts, counts(), add_counts))  # ONLY
        self.rejected = table("reasons", record(str, ""))  # (PUBLIC, place in the log)
        self.latest_rejected = table("latest-rejected", codecs.latest(Key, REJECTS_SHOWN))  # ONLY
        self.timeline = table("timeline", record(Timeline, Timeline(), codecs.keep_theirs))  # ONLY
        self.offsets = table("offsets", record(numbers, numbers(), codecs.advance))  # ONLY
        self.log_identity = table("log", record(str, "", codecs.keep_theirs))  # ONLY
        self.shape = table("shape", record(Shape, Shape()))  # ONLY

        self.waiting = table("waiting", codecs.optional(StoredRecord))  # (user, number in their queue)
        self.backlog = table("backlog", record(numbers, numbers(), add_counts))  # ONLY: how many, by user
        self.turns = table("turns", record(int, 0, codecs.add_numbers))  # ONLY: that the backlog has had
        self.unerased = table("unerased", record(markers, markers()))  # ONLY: by user, for the embedded log

    def size(self, setting: str) -> int:
        size: int = getattr(self.settings, setting)
        return size

    def put_tag(self, key: Key, uses: Uses) -> None:
        self.tags.put(key, uses)
        self._note_count(key, uses)

    def _note_count(self, key: Key, uses: Uses) -> None:
        self.tag_counts.put(*key, (uses.count, uses.literal))

    def renames_of(self, user: int) -> tuple[Step, ...]:
        return self.renames.read((PUBLIC, user)) if self.profiles.read((PUBLIC, user)).has_renames else ()

    def add_to_receipt(self, receipt: int, outcomes: Mapping[str, int]) -> None:
        counts = self.receipts.edit(ONLY)
        for outcome, count in outcomes.items():
            if count:
                name = f"{receipt} {outcome}"
                counts[name] = counts.pop(name, 0) + count  # to the end, which is cut last
        while len(counts) > RECEIPT_COUNTS_KEPT:
            del counts[next(iter(counts))]

    def receipt(self, receipt: int, ends: Mapping[int, int]) -> Receipt:
        self.load(*self.progress_cells(), (self.receipts, [ONLY]))  # together, so that no lag means final
        start = f"{receipt} "
        counts = {
            name[len(start) :]: n for name, n in self.receipts.read(ONLY).items() if name.startswith(start)
        }
        lag = self.behind(ends, users=()) + counts.pop("waiting", 0) + len(self.due_erasures())
        return Receipt(counts, self.applied(), lag, self.progress())

    def importer_names(self, collection: int) -> list[str]:
        owners = (importer(collection, group)[0] for group in range(IMPORTER_GROUPS))
        users = [user for owner in owners for user in self.importers.ids_of(owner)]
        return [profile.name for profile in self.profiles.read_many(PUBLIC, users) if profile.name]

    def progress_cells(self) -> list[Wanted]:
        return [(table, [ONLY]) for table in (self.offsets, self.backlog, self.turns, self.unerased)]

    def behind(self, target: Mapping[int, int], users: Collection[int] | None = None) -> int:
        """How many of the log's records before `target` it has yet to reflect.

        Of those that others have passed, it counts everyone's or only these users'.
        """
        self.load(*self.progress_cells())
        passed = dict.fromkeys(self.unerased[ONLY], 1) | self.backlog[ONLY]
        waiting = sum(count for user, count in passed.items() if users is None or user in users)
        return distance(self.offsets[ONLY], target) + waiting

    def due_erasures(self) -> list[int]:
        """A user's waiting events are in the store, so the files are rewritten only after them."""
        return [user for user in self.unerased.read(ONLY) if user not in self.backlog.read(ONLY)]

    def progress(self) -> int:
        """It grows whenever consumers get anything done."""
        return self.applied() + self.turns.read(ONLY)

    def applied(self) -> int:
        """How many of the log's records it has taken in."""
        return sum(self.offsets.read(ONLY).values())


def importer(collection: int, user: int) -> Key:
    """The key that says whether the collection has posts of the user."""
    return digest(f"{collection} {user % IMPORTER_GROUPS}"), user


def distance(start: Mapping[int, int], target: Mapping[int, int]) -> int:
    return sum(max(0, offset - start.get(partition, 0)) for partition, offset in target.items())
