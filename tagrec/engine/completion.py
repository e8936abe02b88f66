"""Finds the tags that complete a prefix: among all of the user's own, and others' in the windows."""

from typing import NamedTuple

from msgspec.structs import replace

from tagrec.domain.identity import fold, tag_id
from tagrec.domain.matching import Fit, fit, loose, loose_name
from tagrec.engine.tables import State
from tagrec.engine.view import View
from tagrec.evidence.context import Context
from tagrec.evidence.sources import WINDOW_KINDS
from tagrec.kernels import ids
from tagrec.state import windows
from tagrec.state.cells import PUBLIC

KEPT_TAGS = 1 << 18  # of all users together


class OwnTag(NamedTuple):
    name: str  # loose
    spelling: str
    uses: int


class Completion:
    def __init__(self, state: State, view: View) -> None:
        self._state, self._view = state, view
        self._kept: dict[int, tuple[bytes | None, dict[int, OwnTag]]] = {}  # by user, with their profile then
        self._kept_tags = 0
        state.cells.on_clear.append(self._clear)

    def narrowed(self, context: Context, typed: str, k: int) -> tuple[Context, dict[int, Fit]]:
        """The context narrowed to the completions, and those: the best fits, then the most used, first."""
        if not (prefix := loose(fold(typed))):
            return context, {}
        view, own = self._view, self._own_tags(context.user)
        shared = (context.windows[kind.name] for kind in WINDOW_KINDS if not kind.personal)
        others = list({tag for joined in shared for tag in windows.all_tags(joined).tolist()} - own.keys())
        in_use = zip(others, view.uses(context, others), strict=True)
        spellings = {
            **context.spellings,
            **view.vocabulary.allowed,
            **{tag: uses.spelling() for tag, uses in in_use if uses.count},
            **{tag: one.spelling for tag, one in own.items() if prefix in one.name},
        }
        fits = {tag: found for tag, spelling in spellings.items() if (found := fit(prefix, spelling))}
        fits |= dict.fromkeys(self._renamed_from(prefix, context.user) & own.keys(), Fit.WORD_START)
        matching = ids(sorted(fits))
        allowed = matching[context.allows(matching)].tolist()
        if len(starting := [tag for tag in allowed if fits[tag] is Fit.WORD_START]) >= k:
            allowed = starting  # the others would not be shown, and should take no candidate's place
        restriction = context.restriction._replace(only=ids(allowed), closed=True)
        best = sorted(allowed, key=lambda tag: (fits[tag], own[tag].uses if tag in own else 0), reverse=True)
        context = replace(context, restriction=restriction, seeds=ids(best), spellings=spellings)
        return context, {tag: fits[tag] for tag in best}

    def _own_tags(self, user: int) -> dict[int, OwnTag]:
        """Read once for all keystrokes, as whatever changes a user's tags also changes their profile."""
        profiles = self._state.profiles
        profile = profiles.codec.encode(profiles.read((PUBLIC, user)))
        if user not in self._kept or self._kept[user][0] != profile:
            if self._kept_tags > KEPT_TAGS:
                self._clear()
            tags = {
                tag: OwnTag(loose_name(spelling := uses.spelling()), spelling, uses.count)
                for tag, uses in self._state.own_tags.owned_by(user).items()
                if uses.count
            }
            self._kept[user] = profile, tags
            self._kept_tags += 1 + len(tags)
        return self._kept[user][1]

    def _clear(self) -> None:
        self._kept.clear()
        self._kept_tags = 0

    def _renamed_from(self, prefix: str, user: int) -> set[int]:
        """What the user has renamed tags with this prefix to, at once or in several steps."""
        tags = set[int]()
        for old, new in (rename.posted() for rename in self._state.renames_of(user)):
            if tag_id(old) in tags or fit(prefix, old) is Fit.WORD_START:
                tags.add(tag_id(new))
        return tags
