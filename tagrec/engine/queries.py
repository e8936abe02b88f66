"""Answers queries: completes a prefix, ranks, spells and explains."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import astuple

from tagrec.domain.answers import Suggestion, Suggestions
from tagrec.domain.events import Query, effective_time
from tagrec.domain.matching import Fit
from tagrec.engine.completion import Completion
from tagrec.engine.pipeline import Case, Pipeline
from tagrec.engine.tables import State
from tagrec.engine.view import View
from tagrec.state.cells import PUBLIC


class Prepared(Struct, frozen=True, gc=False):
    query: Query
    model: str
    case: Case
    completions: dict[int, Fit]  # the tags that complete its prefix, best first


class Queries:
    def __init__(self, state: State, view: View, pipeline: Pipeline) -> None:
        self._state, self._view, self._pipeline = state, view, pipeline
        self._completion = Completion(state, view)

    def prepare(self, queries: Sequence[Query], served: str, now: int) -> list[Prepared]:
        """Takes them from the first fetch to their features, together."""
        prepared = []
        for query in queries:
            context = self._view.context(query, effective_time(query.time, now))
            context, completions = self._completion.narrowed(context, query.prefix, query.k)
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
