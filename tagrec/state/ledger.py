"""The ledger's records: each user's current posts, however old, and the steps that led to them."""

from enum import IntEnum

from msgspec import Struct

from tagrec.domain.identity import tag_id


class Kind(IntEnum):
    POST = 0
    REPLACE = 1
    DELETE = 2
    HIDE = 3  # a wish for privacy that has outlived the rest of its post
    RENAME = 4
    FORGET = 5


class Step(Struct, array_like=True, frozen=True, gc=False):
    """What the ledger keeps of one event, so that a late or repeated one finds its place."""

    changed: int  # as its author says or, if undated, when the log took it
    number: int  # among its user's events, as they arrived
    mark: int = 0  # a checksum that only its repeats share; 0 if it names no time
    time: int = 0
    order: int = 0  # its place in the log
    tags: tuple[str, ...] = ()  # those that it was the first to give and that still stand, as spelled now
    details: dict[str, str] = {}  # its title and the like, until a later step overrules them
    private: bool | None = None
    imported: bool = False
    undated: bool = False
    kind: Kind = Kind.POST
    said: tuple[str, ...] | None = None  # its tags as they were posted, where `tags` differs
    repeat: bool = False
    migrated: bool = False  # it is from before the store's migration

    def posted(self) -> tuple[str, ...]:
        """For a rename, the old tag and the new one."""
        return self.tags if self.said is None else self.said


class Listing(Struct, array_like=True, frozen=True, gc=False):
    """What the files of one collection have said of a pair. A *fact* is the hash of a tag, title or mark."""

    run: int  # the latest import that had it
    facts: tuple[int, ...]
    missing: tuple[int, ...] = ()  # facts of earlier imports that this one has not repeated so far
    updated: bool = False  # this import is not the first that had it
    revived: bool = False
    foreign: bool = False  # the pair was there before, and not from a file
    spare: dict[str, str] = {}  # details of its rows that the pair does not have, should it lose its own


class Pair(Struct, array_like=True, frozen=True, gc=False):
    """All that one user has said of one resource. Once it is deleted, no text is left in it."""

    resource: str = ""
    steps: tuple[Step, ...] = ()  # in the order of `changed`
    words: tuple[int, ...] = ()  # the word windows that it entered, whatever a later stemmer would say
    private: bool = False
    presumed_private: bool = False  # it came from a file that does not say; any step that does overrules this
    listings: dict[int, Listing] = {}  # by collection

    @property
    def title(self) -> str:
        return self.details().get("title", "")

    @property
    def text(self) -> str:
        return self.details().get("text", "")

    def details(self) -> dict[str, str]:
        if len(self.steps) == 1:
            return self.steps[0].details
        return {name: value for step in self.steps for name, value in step.details.items()}

    def is_public(self) -> bool:
        return bool(self.resource) and not self.private

    def postings(self) -> list[Step]:
        """The steps that are entries of windows."""
        return [step for step in self.steps if step.tags]

    def orders(self) -> list[int]:
        """What its entries in windows are known by, sorted."""
        return sorted(step.order for step in self.steps if step.tags)

    def tag_ids(self) -> list[int]:
        return [tag_id(tag) for step in self.steps for tag in step.tags]

    def differs_from(self, other: "Pair") -> bool:
        """In anything that its user would see."""
        return self._seen() != other._seen()

    def _seen(self) -> object:
        tags = {tag for step in self.steps for tag in step.tags}
        details = {name: value for name, value in self.details().items() if value}
        return self.resource and (tags, details, self.private)


class Queue(Struct, array_like=True, frozen=True, gc=False):
    """The numbers of a user's events that wait: a long edit, and those that came after it."""

    first: int = 0
    end: int = 0
    turn: int = 0  # random, and new whenever the first has been worked on


class Profile(Struct, array_like=True, gc=False):
    """A user. Once forgotten, only times and hashes are left."""

    name: str = ""
    posts: int = 0
    private_posts: int = 0
    events: int = 0  # every event changes this, so two consumers that work on one user always conflict
    has_renames: bool = False
    collections: dict[int, int] = {}  # each one's first import
    forgotten: Step | None = None
    erased: tuple[int, ...] = ()  # the marks of forgotten events that their time alone would not keep out
    revived: tuple[int, ...] = ()  # collections whose undated rows may come in despite a forget
    idle_forgets: int = 0  # that came before any other event, and so had nothing to erase
    queue: Queue | None = None


class Uses(Struct, array_like=True, frozen=True, gc=False):
    """How often a tag is in use, in all and in each spelling."""

    count: int = 0
    spellings: dict[str, int] = {}
    literal: int = 0  # uses on a post whose words spelled the tag

    def plus(self, spelling: str, change: int, literal: bool = False) -> "Uses":
        spellings = self.spellings.copy()
        spellings[spelling] = uses = spellings.get(spelling, 0) + change
        if not uses:
            del spellings[spelling]
        return Uses(self.count + change, spellings, self.literal + change * literal) if spellings else Uses()

    def spelling(self) -> str:
        """The commonest; of equals, lower case first."""
        if len(self.spellings) == 1:
            return next(iter(self.spellings))
        return max(self.spellings, key=lambda spelling: (self.spellings[spelling], spelling))


class OwnUses(Uses, frozen=True):
    """One user's uses of a tag, and where."""

    resources: bytes = b""  # the newest, packed
    pages: int = 0  # of older ones


class Holders(Struct, array_like=True, frozen=True, gc=False):
    """How many users have a resource in public, and what they call it."""

    count: int = 0
    address: str = ""
    titles: dict[str, int] = {}  # the commonest few; no count is ever above the true one
    epoch: int = 0  # changes when a holder hides it or is forgotten

    def title(self) -> str | None:
        """The commonest; of equals, the first."""
        return max(self.titles, key=self.titles.__getitem__, default=None)
