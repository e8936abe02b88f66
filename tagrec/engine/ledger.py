"""The ledger's records: each user's current posts, however old."""

from msgspec import Struct

from tagrec.identity import tag_id

HOLDERS_NAMED = 4


class Posting(Struct, array_like=True, frozen=True, gc=False):
    """The tags that one post added and that still stand, as their author spelled them."""

    time: int
    order: int
    tags: tuple[str, ...]


class Pair(Struct, array_like=True, frozen=True, gc=False):
    """All that one user has said of one resource. Once deleted, only `removed` is left."""

    resource: str = ""
    postings: tuple[Posting, ...] = ()
    time: int = 0  # of its first post
    title: str = ""
    text: str = ""
    words: tuple[int, ...] = ()  # the word windows that it entered, whatever a later stemmer would say
    private: bool = False
    removed: int | None = None  # when a tag was last taken from it

    def is_public(self) -> bool:
        return bool(self.resource) and not self.private

    def tag_ids(self) -> list[int]:
        return [tag_id(tag) for posting in self.postings for tag in posting.tags]


class Profile(Struct, array_like=True, gc=False):
    """A user. Once forgotten, only `forgotten` is left."""

    name: str = ""
    posts: int = 0
    private_posts: int = 0
    events: int = 0  # every event changes this, so two consumers that work on one user always conflict
    forgotten: int | None = None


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


class Holders(Struct, array_like=True, frozen=True, gc=False):
    """How many users have a resource in public, and a few of them, whose pairs spell it."""

    count: int = 0
    users: tuple[int, ...] = ()

    def joined_by(self, user: int) -> "Holders":
        return Holders(self.count + 1, (*self.users, user)[:HOLDERS_NAMED])

    def left_by(self, user: int) -> "Holders":
        return Holders(self.count - 1, tuple(other for other in self.users if other != user))
