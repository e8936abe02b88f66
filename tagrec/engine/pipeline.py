"""The one way to a ranking, for posts that are scored and for queries alike.

    fetch ─▶ candidates ─▶ fetch ─▶ features ─▶ score ─▶ rules

The fetches are the view's, and no other stage touches the store.
A model that ranks from windows skips the middle.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tagrec.engine.tables import State
from tagrec.engine.vectors import Vectors
from tagrec.engine.view import View
from tagrec.evidence import meaning
from tagrec.evidence.candidates import Candidates, candidates_of
from tagrec.evidence.context import Context
from tagrec.evidence.features import evidence_of
from tagrec.evidence.reasons import counted_reasons, strongest_reasons
from tagrec.evidence.source import Evidence, Scope
from tagrec.kernels import Ints
from tagrec.models import is_plugin, load_model
from tagrec.models.base import Model, Ranking, Scorer
from tagrec.models.plugin import Plugin
from tagrec.models.rules import best_candidates
from tagrec.state.cells import ONLY, Table, Wanted
from tagrec.state.meanings import ALL_POSTS


class Case(Struct, frozen=True, gc=False):
    """All that models are given of one post or query. Those of one scope share their evidence."""

    context: Context
    candidates: dict[Scope, Candidates]
    evidence: dict[Scope, Evidence] = {}


class Pipeline:
    def __init__(self, live: Sequence[str], state: State, view: View, vectors: Vectors | None) -> None:
        self._live, self._meanings, self._view, self._vectors = live, state.meanings, view, vectors
        self._models: dict[str, Model] = {
            name: Plugin(name) if is_plugin(name) else load_model(name) for name in live
        }
        scorers = {name: model for name, model in self._models.items() if isinstance(model, Scorer)}
        self._scopes = {name: model.scope for name, model in scorers.items()}
        self._states: dict[str, Table[Any]] = {
            name: state.cells.table(f"model-{name}", model.codec) for name, model in scorers.items()
        }

    def model_cells(self) -> list[Wanted]:
        """What the models have learned, for the first fetch."""
        return [(table, [ONLY]) for table in self._states.values()]

    def case(self, context: Context, names: Iterable[str]) -> Case:
        """With the candidates that these models need."""
        scopes = {self._scopes[name] for name in names if name in self._scopes}
        return Case(context, {scope: candidates_of(context, scope.candidates) for scope in scopes})

    def add_evidence(self, cases: Sequence[Case], *, spelled: bool = False) -> None:
        """The second fetch, for all of them at once, and then the features of each."""
        view = self._view
        each = [(case, scope, candidates) for case in cases for scope, candidates in case.candidates.items()]
        meanings = (
            (self._meanings, product(view.owners(case.context.user), [ALL_POSTS, *its.tags.tolist()]))
            for case, scope, its in each
            if scope.vectors
        )
        view.fetch_tags(((case.context, its.tags) for case, _, its in each), meanings, spelled=spelled)
        for case, scope, its in each:
            context = case.context
            evidence = evidence_of(context, its, *view.tag_columns(context, its.tags))
            if scope.vectors and self._vectors:
                known = self._vectors.meanings(context, its.tags.tolist(), view.owners(context.user))
                evidence = replace(evidence, meaning=meaning.describe(evidence.features, *known))
            case.evidence[scope] = evidence

    def evidence(self, context: Context, name: str) -> Evidence:
        self.add_evidence([case := self.case(context, [name])])
        return case.evidence[self._scopes[name]]

    def rank(self, name: str, case: Case, k: int) -> Ranking:
        if not isinstance(model := self._model(name), Scorer):
            return model.rank(case.context, k)
        scores = model.score(evidence := case.evidence[model.scope], self._states[name].read(ONLY))
        return best_candidates(
            case.context, evidence, scores, k, prefer_own_variants=model.prefers_own_variants
        )

    def learn(self, case: Case, truth: Ints) -> None:
        for name in self._live:
            if not isinstance(model := self._models[name], Scorer):
                model.learn(case.context, truth)
                continue
            model.learn(case.evidence[model.scope], truth, state := self._states[name].edit(ONLY))
            if context := model.rehearsal(case.context, truth, state):
                model.rehearse(self.evidence(context, name), truth, state)

    def explain(self, name: str, case: Case, tags: Sequence[int]) -> dict[int, list[str]]:
        """The main reasons for tags that were just ranked."""
        context, model = case.context, self._model(name)
        if not isinstance(model, Scorer):
            return {tag: [*counted_reasons(context, tag).values()] for tag in tags}
        evidence, state, reasons = case.evidence[model.scope], self._states[name].read(ONLY), {}
        titles = self._vectors.similar_titles(context, tags) if self._vectors and model.scope.vectors else {}
        for tag in tags:
            if pulls := model.pulls(evidence, row := evidence.tags.tolist().index(tag), state):
                reasons[tag] = strongest_reasons(context, evidence, row, pulls, titles.get(tag, ""))
            else:
                reasons[tag] = [*counted_reasons(context, tag).values()]
        return reasons

    def _model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = load_model(name)
        return self._models[name]
