"""A site's rules for tags: those that it blocks, and if it closes its vocabulary, those that it allows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tagrec.domain.identity import fold, tag_id
from tagrec.domain.matching import loose, mention_families
from tagrec.domain.text import Wording
from tagrec.evidence.restriction import Restriction
from tagrec.kernels import Ints, ids
from tagrec.settings import Settings
from tagrec.state.habits import WORD_SEPARATORS, Habits


class Vocabulary:
    def __init__(self, settings: Settings) -> None:
        self.allowed = {tag_id(tag): tag for tag in settings.allowed_tags}
        self._blocked, self._only = ids(sorted(map(tag_id, settings.blocked_tags))), ids(sorted(self.allowed))
        self._by_mention = defaultdict[int, list[str]](list)
        for tag in self.allowed.values():
            for family in {*mention_families(loose(fold(tag)))}:
                self._by_mention[family].append(tag)

    def restriction(self, barred: Ints) -> Restriction:
        return Restriction(barred, self._blocked, self._only, bool(self.allowed))

    def seeds(self, wording: Wording, habits: Habits) -> Mapping[int, str]:
        """The tags that a post's words spell, which may be suggested although no window has them."""
        if self.allowed:
            return {tag_id(tag): tag for tag in _mentioned(self._by_mention, wording)}
        keywords, lesser, _ = wording.keywords
        if lesser and habits.has_tags():  # for a newcomer, nothing would rank a phrase above its own words
            keywords += lesser
        seeds = _coined(keywords, habits.separator()) if keywords else {}
        if habits.by_mention and (own := [*_mentioned(habits.by_mention, wording)]):
            plain = {*map(loose, own)}  # who has `éditeur` needs no new `editeur`
            new = {id: tag for id, tag in seeds.items() if loose(fold(tag)) not in plain}
            return {tag_id(tag): tag for tag in own} | new
        return seeds


def any_coined(wording: Wording) -> dict[int, str]:
    """The new tags that it may offer, whoever asks."""
    leading, lesser, _ = wording.keywords
    phrases = [keyword for keyword in leading + lesser if " " in keyword]
    restyled = [phrase.replace(" ", separator) for phrase in phrases for separator in WORD_SEPARATORS[1:]]
    return _coined([*leading, *lesser, *restyled], " ")


def _coined(keywords: Iterable[str], separator: str) -> dict[int, str]:
    return {tag_id(tag := keyword.replace(" ", separator)): tag for keyword in keywords}


def _mentioned(by_mention: Mapping[int, Sequence[str]], wording: Wording) -> Iterator[str]:
    families = wording.arrays.phrases.tolist() + wording.arrays.parts.tolist()
    return (tag for family in filter(by_mention.__contains__, families) for tag in by_mention[family])
