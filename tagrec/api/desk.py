"""Where queries for tags meet the engine, which serves one thread."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from tagrec.answers import Suggestions
from tagrec.api.latency import Latency
from tagrec.engine import Engine
from tagrec.errors import InvalidError
from tagrec.events import Query
from tagrec.service import Service

Outcomes = list[Suggestions | InvalidError]

AT_ONCE = 16  # queries that share their trips to the store


class Desk:
    """Answers on the event loop's own thread, which suits a store that cannot hang."""

    def __init__(self, service: Service, latency: Latency) -> None:
        self._engine, self._latency = Engine(service.settings, service.store), latency
        self._right_of_way = service.right_of_way.held

    async def ask(self, queries: Sequence[Query]) -> Outcomes:
        return self._answer(queries)

    def _answer(self, queries: Sequence[Query]) -> Outcomes:
        outcomes: Outcomes = []
        start = time.perf_counter()
        with self._right_of_way:
            self._engine.state.refresh()
            self._engine.prefetch(queries)
            for query in queries:
                try:
                    outcomes.append(self._engine.suggest(query))
                except InvalidError as error:
                    outcomes.append(error)
        seconds = (time.perf_counter() - start) / len(queries)
        for _ in queries:
            self._latency.observe(seconds)
        return outcomes


class DeskApart(Desk):
    """Answers on a thread of its own, as Redis can hang. Queries that wait together are answered together."""

    def __init__(self, service: Service, latency: Latency) -> None:
        super().__init__(service, latency)
        self._thread = ThreadPoolExecutor(1, "suggestions")
        self._boarding: tuple[list[Query], asyncio.Task[Outcomes]] | None = None
        self._turn = asyncio.Lock()

    async def ask(self, queries: Sequence[Query]) -> Outcomes:
        if self._boarding is None or len(self._boarding[0]) >= AT_ONCE:
            group: list[Query] = []
            self._boarding = group, asyncio.create_task(self._in_turn(group))
        group, outcomes = self._boarding
        place = slice(len(group), len(group) + len(queries))
        group += queries
        return (await asyncio.shield(outcomes))[place]

    async def _in_turn(self, group: list[Query]) -> Outcomes:
        async with self._turn:
            if self._boarding and self._boarding[0] is group:
                self._boarding = None
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._answer, group)
