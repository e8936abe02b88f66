"""GET and POST /v1/tags."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from fastapi import FastAPI, Request
from fastapi.responses import Response

from tagrec import limits
from tagrec.answers import Suggestions
from tagrec.api.bodies import read_json_body, split_array
from tagrec.api.latency import Latency
from tagrec.api.responses import answer
from tagrec.engine import Engine
from tagrec.errors import InvalidError
from tagrec.events import Query, check, decode_query
from tagrec.service import Service

REPEATED = ("given", "exclude")


class _Scalars(msgspec.Struct):
    """What `Query` converts, as an address holds only text. JSON has types, so there `true` is no number."""

    k: float = 0
    min_score: float = 0
    explain: bool = False


def _query(encoded: bytes) -> Query:
    query = decode_query(encoded)
    try:
        msgspec.json.decode(encoded, type=_Scalars)
    except msgspec.ValidationError as error:
        raise InvalidError(str(error)) from None
    return query


def _addressed(query_string: bytes) -> Query:
    """Read by hand, as FastAPI would take longer over it than the answer does."""
    fields: dict[str, Any] = {}
    for name, value in parse_qsl(query_string.decode(errors="replace"), keep_blank_values=True):
        if name in REPEATED:
            fields.setdefault(name, []).append(value)
        else:
            fields[name] = value
    return check(Query, fields)


def add_routes(app: FastAPI, service: Service, latency: Latency) -> None:
    # One thread uses the engine. For SQLite that is the event loop's own, which saves handing each query
    # over. Redis can hang, and must not take publishing and the health checks with it.
    engine = Engine(service.settings, service.store)
    apart = ThreadPoolExecutor(1, "suggestions") if service.settings.redis else None

    async def answered(query: Query) -> Suggestions:
        if apart is None:
            return timed(query)
        return await asyncio.get_running_loop().run_in_executor(apart, timed, query)

    def timed(query: Query) -> Suggestions:
        start = time.perf_counter()
        engine.state.refresh()
        engine.prefetch([query])
        suggestions = engine.suggest(query)
        latency.observe(time.perf_counter() - start)
        return suggestions

    @app.get("/v1/tags", response_model=Suggestions)
    async def suggest(request: Request) -> Response:
        """Ranks tags for a user and a resource."""
        return answer(await answered(_addressed(request.scope["query_string"])))

    @app.post("/v1/tags", response_model=list[Suggestions])
    async def suggest_many(request: Request) -> Response:
        """Answers an array of queries, in order."""
        answers = []
        try:
            for encoded in split_array(await read_json_body(request), limits.REQUEST_QUERIES, "queries"):
                answers.append(await answered(_query(encoded)))
                await asyncio.sleep(0)  # let other requests in
        except InvalidError as error:
            raise InvalidError(f"query {len(answers)}: {error}") from None
        return answer(answers)
