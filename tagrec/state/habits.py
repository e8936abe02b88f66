"""How one user writes tags, as far as that decides what a title should offer them."""

from msgspec import Struct

from tagrec.domain.identity import FAMILY_SHIFT, fold, tag_id
from tagrec.domain.matching import loose, mention_families

WORD_SEPARATORS = " ", "-", "_", ""
JOINING_TAGS = 20  # a user with this many tags for each that has a separator runs words together


class Habits(Struct, array_like=True, frozen=True, gc=False):
    separators: tuple[int, ...] = (0,) * len(WORD_SEPARATORS)  # how many of their distinct tags have each
    # A tag's id does not show that `editeur` mentions `éditeur`, so such tags are listed by that family.
    by_mention: dict[int, tuple[str, ...]] = {}

    def plus(self, tag: str, change: int) -> "Habits":
        """With a tag that the user has begun or ceased to use."""
        folded, separators, by_mention = fold(tag), [*self.separators], self.by_mention
        used = next(at for at, separator in enumerate(WORD_SEPARATORS) if separator in folded)
        separators[used] = max(separators[used] + change, 0)
        for family in {*mention_families(loose(folded))} - {tag_id(tag) >> FAMILY_SHIFT}:
            tags = {*by_mention.get(family, ())} - {folded} | ({folded} if change > 0 else set())
            listed = by_mention | {family: tuple(sorted(tags))}
            by_mention = {key: listed[key] for key in sorted(listed) if listed[key]}
        return Habits(tuple(separators), by_mention)

    def has_tags(self) -> bool:
        return any(self.separators)

    def separator(self) -> str:
        *separated, plain = self.separators
        if plain >= JOINING_TAGS * max(sum(separated), 1):
            return ""
        return WORD_SEPARATORS[separated.index(max(separated))]
