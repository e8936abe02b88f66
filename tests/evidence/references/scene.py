"""What a query may see of a list of posts. Tags are folded strings, and windows are lists, newest first.

A later post of a user on the same resource may add tags. Edits, which take posts out again, are not modelled.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from tagrec.domain.identity import FAMILY_SHIFT, canonical, fold, tag_id
from tagrec.domain.matching import loose
from tagrec.domain.pages import page_of
from tagrec.domain.text import is_mentioned, wording_of


class Post(NamedTuple):
    user: str
    resource: str
    time: float
    private: bool
    tags: list[str]
    words: tuple[int, ...]
    snapshot: list[str]  # the resource's commonest tags, as the user saw them before posting


class Word(NamedTuple):
    stem: int
    loose_stem: int
    place: int
    weight: float
    posts: list[Post]


@dataclass(frozen=True, eq=False)
class Scene:
    time: float
    own: list[Post]
    resource: list[Post]
    everyone: list[Post]
    words: list[Word]
    snapshot: list[str]
    phrases: list[tuple[int, int]]  # the family and the place of each short run of words
    starts: set[int]  # the first letters of the words of title and address
    parts: set[int]  # the families of the starts and ends of the title's long words
    spelled: list[str]  # tags that the words spell, used or not
    given: set[str]
    barred: set[str]
    allowed: set[str]  # empty if the vocabulary is open
    uses: Counter  # in all visible posts, however old
    literal_uses: Counter  # those whose post mentioned the tag

    @property
    def word_posts(self):
        """A post counts once for each word that it shares with the query."""
        return [post for word in self.words for post in word.posts]

    @property
    def windows(self):
        return self.own, self.resource, self.word_posts, self.everyone


def family_of(tag):
    return tag_id(tag) >> FAMILY_SHIFT


def loose_family(tag):
    return family_of(loose(tag))


def last_level_family(tag):
    return loose_family(tag.rpartition("/")[2])


def mentioned_by(families, tags):
    return [tag for one in families for tag in tags if one in (loose_family(tag), last_level_family(tag))]


def in_style(phrase, own_tags):
    """With the separator that most of the user's tags have, or none if they hardly use any."""
    counts = Counter(next(one for one in (" ", "-", "_", "") if one in tag) for tag in own_tags)
    joins = counts[""] >= 20 * max(len(own_tags) - counts[""], 1)
    return phrase.replace(" ", "" if joins else max(" -_", key=counts.__getitem__))


def folded(tags):
    return list(dict.fromkeys(map(fold, tags)))


class History:
    def __init__(self, window, word_window, snapshot, allowed_tags=(), blocked_tags=()):
        self.window, self.word_window, self.snapshot = window, word_window, snapshot
        self.allowed, self.blocked = folded(allowed_tags), set(folded(blocked_tags))
        self.posts, self.first_events = [], {}

    def add(self, event):
        user, resource = pair = event["user"], canonical(event["resource"])
        private = self.first_events.setdefault(pair, event).get("private", False)
        if tags := [tag for tag in folded(event["tags"]) if tag not in self._tags_of(pair)]:
            snapshot = self._commonest(self._resource_window(user, resource))
            words = self._wording(event).words
            self.posts.append(Post(user, resource, event["time"], private, tags, words, snapshot))

    def scene(self, query):
        user, resource = pair = query["user"], canonical(query["resource"])
        visible, wording = self._visible(user), self._wording(query)
        on_resource, arrays = self._resource_window(user, resource), wording.arrays
        given = self._tags_of(pair) | set(folded(query["given"]))
        phrases = arrays.phrases.tolist()
        return Scene(
            time=query["time"],
            own=[post for post in visible if post.user == user][: self.window],
            resource=on_resource,
            everyone=visible[: self.window],
            words=[
                Word(stem, *rest, [post for post in visible if stem in post.words][: self.word_window])
                for stem, *rest in zip(
                    wording.words,
                    arrays.loose_ids.tolist(),
                    arrays.places.tolist(),
                    arrays.weights.tolist(),
                    strict=True,
                )
            ],
            snapshot=self._commonest(on_resource),
            phrases=list(zip(phrases, arrays.phrase_places.tolist(), strict=True)),
            starts=set(arrays.starts.tolist()),
            parts=set(arrays.parts.tolist()),
            spelled=folded(self._spelled(user, wording)),
            given=given,
            barred=given | self.blocked | set(folded(query["exclude"])),
            allowed=set(self.allowed),
            uses=Counter(tag for post in visible for tag in post.tags),
            literal_uses=Counter(
                tag for post in visible for tag in post.tags if is_mentioned(tag, post.words)
            ),
        )

    def _spelled(self, user, wording):
        families = [*wording.arrays.phrases, *wording.arrays.parts]
        if self.allowed:
            return mentioned_by(families, self.allowed)
        own_tags = sorted({tag for post in self.posts if post.user == user for tag in post.tags})
        # A mention of the tag's own family finds it in the windows instead.
        hidden = [tag for one in families for tag in mentioned_by([one], own_tags) if family_of(tag) != one]
        leading, lesser, _ = wording.keywords
        new = [in_style(keyword, own_tags) for keyword in leading + (lesser if own_tags else ())]
        return hidden + [tag for tag in new if loose(fold(tag)) not in map(loose, hidden)]

    def _visible(self, user):
        """Newest first; of equal times, the later arrival."""
        posts = [post for post in self.posts if post.user == user or not post.private]
        return sorted(posts, key=lambda post: post.time)[::-1]

    def _resource_window(self, user, resource):
        page = page_of(resource)
        return [post for post in self._visible(user) if page_of(post.resource) == page][: self.window]

    def _commonest(self, posts):
        """Of equally common tags, the one used last comes first."""
        uses = Counter(tag for post in posts for tag in post.tags)
        return [tag for tag, _ in uses.most_common(self.snapshot)]

    def _tags_of(self, pair):
        return {tag for post in self.posts if (post.user, post.resource) == pair for tag in post.tags}

    def _wording(self, asked):
        """The user's earlier title and text for the resource stand in for omitted ones."""
        known = self.first_events.get((asked["user"], canonical(asked["resource"])), {}) | asked
        return wording_of(asked["resource"], known.get("title", ""), known.get("text", ""))
