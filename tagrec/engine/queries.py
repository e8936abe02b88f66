"""Answers queries: completes a prefix, ranks, spells and explains."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import astuple, replace

from tagrec.domain.answers import Suggestion, Suggestions
from tagrec.domain.events import Query, effective_time
from tagrec.domain.identity import fold, tag_id
from tagrec.domain.matching import Fit, fit, loose
from tagrec.engine.pipeline import Case, Pipeline
from tagrec.engine.tables import State
from tagrec.engine.view import View
from tagrec.evidence.context import Context
from tagrec.evidence.sources import WINDOW_KINDS
from tagrec.kernels import ids
from tagrec.state import windows
from tagrec.state.cells import PUBLIC


class Prepared(Struct, frozen=True, gc=False):
    query: Query
    model: str
    case: Case
    completions: dict[int, Fit]  # the tags that complete its prefix: the best fits, then the most used, first


class Queries:
    def __init__(self, state: State, view: View, pipeline: Pipeline) -> None:
        self._state, self._view, self._pipeline = state, view, pipeline

    def prepare(self, queries: Sequence[Query], served: str, now: int) -> list[Prepared]:
        """Takes them from the first fetch to their features, together."""
        prepared = []
        for query in queries:
            context, completions = self._narrowed(query, effective_time(query.time, now))
            name = query.model or served
            prepared.append(Prepared(query, name, self._pipeline.case(context, [name]), completions))
        self._pipeline.add_evidence([one.case for one in prepared], spelled=True)
        return prepared

    def answer(self, prepared: Prepared) -> Suggestions:
        query, name, case, completions = astuple(prepared)
        state, user = self._state, case.context.user
        inside = sum(found is Fit.INSIDE_WORD for found in completions.values())  # they go last
        ranking = self._pipeline.rank(name, case, query.k + inside)
        scores = dict(zip(ranking.tags.tolist(), ranking.scores.tolist(), strict=True))
        # A model ranks only what it has evidence for. The other completions follow, most used first.
        withheld = {*ranking.withheld.tolist()}
        tags = [*scores, *(tag for tag in completions if tag not in scores and tag not in withheld)]
        tags = [tag for tag in tags if scores.get(tag, 0.0) >= query.min_score]
        tags = sorted(tags, key=lambda tag: completions.get(tag) == Fit.INSIDE_WORD)[: query.k]

        found = (
            self._pipeline.explain(name, case, [tag for tag in tags if tag in scores])
            if query.explain
            else {}
        )

        def reasons(tag: int) -> list[str]:
            return found.get(tag) or [
                "you have used it" if state.own_tags[user, tag].count else "it fits what you typed"
            ]

        return Suggestions(
            model=name,
            known_user=state.profiles[PUBLIC, user].posts > 0,
            tags=[
                Suggestion(spelling, scores.get(tag, 0.0), reasons(tag) if query.explain else None)
                for tag, spelling in self._view.spell(case.context, tags, ranking.spellings).items()
            ],
        )

    def _narrowed(self, query: Query, time: int) -> tuple[Context, dict[int, Fit]]:
        """The context narrowed to the tags that complete the prefix, and those completions."""
        view, context = self._view, self._view.context(query, time)
        if not (prefix := loose(fold(query.prefix))):
            return context, {}
        own = {tag: uses for tag, uses in self._state.own_tags.owned_by(context.user).items() if uses.count}
        shared = (context.windows[kind.name] for kind in WINDOW_KINDS if not kind.personal)
        others = list({tag for joined in shared for tag in windows.all_tags(joined).tolist()} - own.keys())
        in_use = zip(others, view.uses(context, others), strict=True)
        spellings = {
            **context.spellings,
            **view.vocabulary.allowed,
            **{tag: uses.spelling() for tag, uses in in_use if uses.count},
            **{tag: uses.spelling() for tag, uses in own.items()},
        }
        fits = {tag: found for tag, spelling in spellings.items() if (found := fit(prefix, spelling))}
        fits |= dict.fromkeys(self._renamed_from(prefix, context.user) & own.keys(), Fit.WORD_START)
        matching = ids(sorted(fits))
        allowed = matching[context.allows(matching)].tolist()
        if len(starting := [tag for tag in allowed if fits[tag] is Fit.WORD_START]) >= query.k:
            allowed = starting  # the others would not be shown, and should take no candidate's place
        restriction = context.restriction._replace(only=ids(allowed), closed=True)
        best = sorted(allowed, key=lambda tag: (fits[tag], own[tag].count if tag in own else 0), reverse=True)
        context = replace(context, restriction=restriction, seeds=ids(best), spellings=spellings)
        return context, {tag: fits[tag] for tag in best}

    def _renamed_from(self, prefix: str, user: int) -> set[int]:
        """What the user has renamed tags with this prefix to, at once or in several steps."""
        tags = set[int]()
        for old, new in (rename.posted() for rename in self._state.renames_of(user)):
            if tag_id(old) in tags or fit(prefix, old) is Fit.WORD_START:
                tags.add(tag_id(new))
        return tags
