"""What a source of evidence declares, and what its steps are given."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from tagrec.domain.text import Words
from tagrec.evidence.context import Context, Subject
from tagrec.evidence.pool import Chosen, Numbers, Pool, Records
from tagrec.kernels import Ints, Shared, step


class WindowKind(NamedTuple):
    """Windows that the engine keeps for a source. It adds, removes and hides their posts."""

    name: str  # of its table in the store
    keys: Callable[[Subject], Sequence[int]]
    size: Literal["window", "word_window"] = "window"  # the setting that bounds each
    keeps_snapshots: bool = False
    keeps_words: bool = False
    personal: bool = False  # only the author of its posts reads it, so private ones need no window apart


class Known(Shared):
    """All that is known of the candidates. Arrays have a row for each."""

    tags: Ints
    promise: Numbers
    totals: Any  # what each source's `total` returned, under the source's name
    posts: Any  # how many posts each kind of window has, under its name
    counts: Ints  # see `tag_columns`
    stems: Ints
    words: Words
    given: Ints


class Scope(NamedTuple):
    """How much evidence a model is given."""

    candidates: int = 64
    vectors: bool = False


class Evidence(Struct, frozen=True, gc=False):
    tags: Ints  # the most promising first
    features: Records
    post_features: Records
    totals: tuple[Any, ...]  # of each source, in their order
    meaning: Records = None  # the features from vectors, if they are in its scope


class Finding(NamedTuple):
    """One candidate's evidence, for a source to put into words."""

    row: int
    feature: Records
    totals: Any  # the source's own


@step
def _propose_nothing(pool: Pool) -> int:
    return 0


@step
def _total_nothing(pool: Pool, chosen: Chosen, notes: Any) -> int:
    return 0


class Source(NamedTuple):
    """Its three steps are compiled. Each runs after the same step of the sources listed before it."""

    name: str
    # Its features, each with the weight that it starts from, under the reason that it gives for a tag.
    features: Mapping[str, Mapping[str, float]]
    describe: Callable[[Records, Known], None]  # fills in those features
    window: WindowKind | None = None
    propose: Callable[[Pool], Any] = _propose_nothing  # adds to `pool.promise`, and returns notes for `total`
    total: Callable[[Pool, Chosen, Any], Any] = _total_nothing  # sums up the windows for each candidate
    # Sentences by reason: what its windows say of any tag, and what its evidence says of a candidate.
    counted_reasons: Callable[[Context, int], dict[str, str]] = lambda context, tag: {}
    reasons: Callable[[Context, Finding], dict[str, str]] = lambda context, finding: {}
