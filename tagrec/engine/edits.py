"""What each event makes of a pair in the ledger."""

from collections.abc import Callable

from msgspec.structs import replace

from tagrec.engine.ledger import Pair, Posting, Profile
from tagrec.events import Post
from tagrec.identity import tag_id
from tagrec.text import wording_of


def is_stale(post: Post, time: int, pair: Pair, profile: Profile) -> bool:
    """Whether the post would undo a removal that came after it, as an old export's would."""
    return not post.replace and any(
        removal is not None and time < removal for removal in (pair.removed, profile.forgotten)
    )


def new_tags(post: Post, pair: Pair) -> dict[int, str]:
    """The tags that the post adds, each in its first spelling."""
    had = set(pair.tag_ids())
    new: dict[int, str] = {}
    for spelling in post.tags:
        if (tag := tag_id(spelling)) not in had:
            new.setdefault(tag, spelling)
    return new


def described(pair: Pair, post: Post, time: int) -> Pair:
    """The pair with the post's title, text and privacy, and for an edit, without the tags that it omits."""
    title = pair.title if post.title is None else post.title
    text = pair.text if post.text is None else post.text
    pair = Pair(
        resource=pair.resource or post.resource,
        postings=pair.postings,
        time=pair.time if pair.resource else time,
        title=title,
        text=text,
        words=wording_of(post.resource, title, text).words,
        private=pair.private if post.private is None else post.private,
        removed=pair.removed,
    )
    if not post.replace:
        return pair
    listed = {tag_id(spelling): spelling for spelling in reversed(post.tags)}
    return _retagged(pair, listed.get, time)


def renamed(pair: Pair, old: int, new: str, time: int) -> Pair:
    target, had = tag_id(new), pair.tag_ids()
    spellings = dict(zip(had, (tag for posting in pair.postings for tag in posting.tags), strict=True))
    if old != target and target in had:
        del spellings[old]
    else:
        spellings[old] = new
    return _retagged(pair, spellings.get, time)


def deleted(pair: Pair, time: int) -> Pair:
    return Pair(removed=latest(pair.removed, time))


def latest(earlier: int | None, time: int) -> int:
    return time if earlier is None else max(earlier, time)


def _retagged(pair: Pair, respell: Callable[[int], str | None], time: int) -> Pair:
    """Give each tag the spelling that `respell` has for it, or drop it where there is none."""
    postings = []
    for posting in pair.postings:
        if tags := tuple(filter(None, (respell(tag_id(tag)) for tag in posting.tags))):
            postings.append(Posting(posting.time, posting.order, tags))
    changed = replace(pair, postings=tuple(postings))
    if changed.tag_ids() == pair.tag_ids():
        return changed
    return replace(changed, removed=latest(pair.removed, time))
