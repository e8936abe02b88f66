"""What a query may see of a list of posts. Tags are folded strings, and windows are lists, newest first.

A later post of a user on the same resource may add tags. Edits, which take posts out again, are not modelled.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from tagrec.domain.identity import FAMILY_SHIFT, canonical, fold, tag_id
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
    spelled: set[str]  # tags that the words spell, used or not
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


def folded(tags):
    return list(dict.fromkeys(map(fold, tags)))


class History:
    def __init__(self, window, word_window, snapshot, allowed_tags=(), blocked_tags=()):
        self.window, self.word_window, self.snapshot = window, word_window, snapshot
        self.allowed, self.blocked = set(folded(allowed_tags)), set(folded(blocked_tags))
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
        if self.allowed:
            spelled = {tag for tag in self.allowed if family_of(tag) in phrases}
        else:
            spelled = set(wording.coined.values())
        return Scene(
            time=query["time"],
            own=[post for post in visible if post.user == user][: self.window],
            resource=on_resource,
            everyone=visible[: self.window],
            words=[
                Word(
                    stem, place, weight, [post for post in visible if stem in post.words][: self.word_window]
                )
                for stem, place, weight in zip(
                    wording.words, arrays.places.tolist(), arrays.weights.tolist(), strict=True
                )
            ],
            snapshot=self._commonest(on_resource),
            phrases=list(zip(phrases, arrays.phrase_places.tolist(), strict=True)),
            starts=set(arrays.starts.tolist()),
            spelled=spelled,
            given=given,
            barred=given | self.blocked | set(folded(query["exclude"])),
            allowed=self.allowed,
            uses=Counter(tag for post in visible for tag in post.tags),
            literal_uses=Counter(
                tag for post in visible for tag in post.tags if is_mentioned(tag, post.words)
            ),
        )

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
