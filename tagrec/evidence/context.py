"""What is being asked, and the history that its user may see."""

from collections.abc import Mapping

from msgspec import Struct

from tagrec.domain.events import Post, Query
from tagrec.domain.text import NO_WORDING, Wording
from tagrec.evidence.restriction import NO_RESTRICTION, Restriction, permitted
from tagrec.kernels import NO_IDS, Ints, Mask
from tagrec.state.windows import Window


class Subject(Struct, frozen=True, gc=False):
    """What a post or a query is about. It decides which windows a post enters, and a query reads."""

    user: int
    resource: int
    address: str  # the resource as it was written
    words: tuple[int, ...]


class Context(Struct, kw_only=True, frozen=True):
    user: int
    resource: int
    time: int
    windows: Mapping[str, Window]  # by kind; several of one kind lie end to end
    window_size: int
    snapshot: Ints  # the resource's commonest tags so far
    restriction: Restriction = NO_RESTRICTION
    wording: Wording = NO_WORDING
    given: Ints = NO_IDS  # typed so far, or on the pair already
    own_orders: Ints = NO_IDS  # of the user's posts on the resource, sorted
    seeds: Ints = NO_IDS  # candidates that may be in no window
    spellings: Mapping[int, str] = {}  # of the seeds
    asked: Post | Query | None = None
    details: Mapping[str, str] = {}  # such as the title: as asked, or else as the user's post has them

    @property
    def user_window(self) -> Window:
        return self.windows["user"]

    @property
    def resource_window(self) -> Window:
        return self.windows["resource"]

    @property
    def everyone_window(self) -> Window:
        return self.windows["everyone"]

    def allows(self, tags: Ints) -> Mask:
        return permitted(tags, self.restriction)
