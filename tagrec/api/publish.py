"""POST /v1/events."""

import asyncio
import time
from typing import Annotated

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import Response
from pydantic import Field, RootModel

from tagrec.api.bodies import read_json_body, split_array
from tagrec.api.openapi import answers, refuses, takes_body
from tagrec.api.responses import answer
from tagrec.domain import events, limits
from tagrec.domain.answers import Accepted
from tagrec.domain.errors import InvalidError, UnavailableError
from tagrec.domain.identity import user_id
from tagrec.log.base import Log, Message, Offsets
from tagrec.service.installation import Service

PATIENCE_SECONDS = 30.0
SHORTEST_PAUSE, LONGEST_PAUSE = 0.001, 0.05
MOST_APPENDING = 16  # of the 40 threads that all routes share

PAIR = {"user": "ada", "resource": "https://example.org/a"}
EXAMPLES = {
    "post": PAIR | {"tags": ["python", "testing"], "title": "Testing in Python"},
    "edit": PAIR | {"tags": ["python"], "replace": True},
    "delete": {"type": "delete"} | PAIR,
    "rename": {"type": "rename", "user": "ada", "from": "fonts", "to": "font"},
    "forget": {"type": "forget", "user": "ada"},
    "several": [PAIR | {"tags": ["python"]}, {"user": 7, "resource": 12, "tags": ["gift"], "private": True}],
}


class Event(RootModel[events.Event]):
    """At most 64 KiB of JSON."""


class Appender:
    """Keeps a log that is down from taking every thread, and from making each request wait in turn."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._turns = asyncio.Semaphore(MOST_APPENDING)
        self._failures, self._cause = 0, ""

    async def append(self, messages: list[Message], awaited: bool) -> Offsets:
        failures_on_arrival = self._failures
        async with self._turns:
            if self._failures > failures_on_arrival:
                raise UnavailableError(self._cause)
            try:
                return await run_in_threadpool(self._log.append, messages, awaited)
            except UnavailableError as error:
                self._failures, self._cause = self._failures + 1, str(error)
                raise


def add_routes(app: FastAPI, service: Service) -> None:
    appender = Appender(service.log)

    @app.post("/v1/events", status_code=202)
    @takes_body(Event | Annotated[list[Event], Field(max_length=limits.REQUEST_EVENTS)], **EXAMPLES)
    @answers(200, "The events are applied.", Accepted, Accepted(1))
    @answers(202, "The events are durable in the log.", Accepted, Accepted(1))
    @refuses(422, 503)
    async def publish(request: Request, wait: bool = False) -> Response:
        """Takes one event or an array of them: all, or none if one is invalid."""
        messages = await run_in_threadpool(_messages, await read_json_body(request))
        offsets = await appender.append(messages, wait)
        applied = wait and await _applied(request, service, offsets, messages)
        return answer(Accepted(len(messages)), 200 if applied else 202)


def _messages(body: bytes) -> list[Message]:
    body = body.strip()
    elements = split_array(body, limits.REQUEST_EVENTS, "events") if body.startswith(b"[") else [body]
    messages = []
    for index, encoded in enumerate(elements):
        try:
            messages.append(Message(events.decode_event(encoded).user.encode(), encoded))
        except InvalidError as error:
            raise InvalidError(f"event {index}: {error}") from None
    return messages


async def _applied(request: Request, service: Service, offsets: Offsets, sent: list[Message]) -> bool:
    """Wait for as long as consumers make progress and the client stays. The events are durable either way."""
    users = {user_id(message.key.decode()) for message in sent}
    pause, last_progress, deadline = SHORTEST_PAUSE, None, 0.0
    try:
        while True:
            behind, progress = await run_in_threadpool(service.awaited, offsets, users)
            if not behind:
                return True
            if progress != last_progress:
                last_progress, deadline = progress, time.monotonic() + PATIENCE_SECONDS
            elif time.monotonic() > deadline or await request.is_disconnected():
                return False
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, LONGEST_PAUSE)
    except UnavailableError:
        return False
