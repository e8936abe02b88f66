"""Where queries for tags meet the engine, which serves one thread."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from tagrec.domain.answers import Suggestions
from tagrec.domain.events import Query
from tagrec.engine import Engine
from tagrec.engine.queries import Prepared
from tagrec.service.installation import Service
from tagrec.service.latency import Latency
from tagrec.state.stored_cells import StoredCells

Queries = Sequence[Query]
Outcomes = list[Suggestions | Exception]
Turn = tuple[Outcomes, list[Future[bytes]]]  # a request is answered, or else waits for its titles' vectors

AT_ONCE = 16  # the queries of one request, and the requests, that share their trips to the store
TURN_SECONDS = 0.003  # after this, each request gets only one more answer


class QueryRunner:
    """Answers on a thread of its own whatever could hold up the event loop. Waiting requests share a turn."""

    def __init__(self, service: Service, latency: Latency) -> None:
        self._cells = StoredCells(service.store)
        self._engine, self._latency = Engine(service.settings, self._cells), latency
        self._right_of_way = service.right_of_way.held
        self._can_hang = service.store.is_remote
        self._thread = ThreadPoolExecutor(1, "suggestions")
        self._boarding: tuple[list[Queries], asyncio.Task[list[Turn]]] | None = None
        self._turn = asyncio.Lock()

    async def ask(self, queries: Queries, *, costly: bool = False) -> Outcomes:
        """The outcomes of the first few queries, and at least one."""
        while True:
            outcomes, encodings = await self._try(queries, costly)
            if outcomes:
                return outcomes
            await asyncio.wait(map(asyncio.wrap_future, encodings))

    async def _try(self, queries: Queries, costly: bool) -> Turn:
        if not (costly or self._can_hang or self._turn.locked()):
            return self._answer([queries])[0]  # quicker than the trip to the thread
        if self._boarding is None or len(self._boarding[0]) == AT_ONCE:
            group: list[Queries] = []
            self._boarding = group, asyncio.create_task(self._in_turn(group))
        group, outcomes = self._boarding
        place = len(group)
        group.append(queries)
        return (await asyncio.shield(outcomes))[place]

    async def _in_turn(self, group: list[Queries]) -> list[Turn]:
        async with self._turn:
            if self._boarding and self._boarding[0] is group:
                self._boarding = None
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._answer, group)

    def _answer(self, requests: Sequence[Queries]) -> list[Turn]:
        engine, start = self._engine, time.perf_counter()
        shares = [_share(queries, len(requests)) for queries in requests]
        with self._right_of_way:
            self._cells.refresh()
            engine.fetch(query for share in shares for query in share)
            encodings = [[*filter(None, map(engine.awaited, share))] for share in shares]
            shares = [() if awaited else share for share, awaited in zip(shares, encodings, strict=True)]
            prepared = engine.prepare([query for share in shares for query in share])
            preparing, pending = (time.perf_counter() - start) / max(len(prepared), 1), iter(prepared)
            deadline = time.perf_counter() + TURN_SECONDS
            outcomes = [
                self._answer_until(deadline, [*islice(pending, len(one))], preparing) for one in shares
            ]
        return [*zip(outcomes, encodings, strict=True)]

    def _answer_until(self, deadline: float, queries: Sequence[Prepared], preparing: float) -> Outcomes:
        outcomes: Outcomes = []
        for query in queries:
            start = time.perf_counter()
            try:
                outcomes.append(self._engine.answer(query))
            except Exception as error:  # for its own request to raise, and no other
                return [*outcomes, error]
            end = time.perf_counter()
            self._latency.observe(preparing + end - start)
            if end > deadline:
                break
        return outcomes


def _share(queries: Queries, requests: int) -> Queries:
    """Those of a request's queries that are prepared in one turn. A prefix can take long, and so ends it."""
    most = max(1, AT_ONCE // requests)
    return queries[: next((at for at, query in enumerate(queries[:most], 1) if query.prefix), most)]
