"""Reads requests within the limits."""

from functools import cache

import msgspec
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tagrec import limits
from tagrec.events import parse_json

HEAD_BYTES = 128 * 1024


class BoundedProtocol(HttpToolsProtocol):
    """Uvicorn's fast protocol, which by itself would buffer an address, a header or a trailer without end."""

    _buffered = 0

    def data_received(self, data: bytes) -> None:
        self._buffered += len(data)
        super().data_received(data)
        if self._buffered > HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("the address and headers are over the limit of 128 KiB")

    def on_body(self, body: bytes) -> None:
        self._buffered = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._buffered = 0
        super().on_message_complete()


async def read_json_body(request: Request) -> bytes:
    # A browser sends JSON to another site only if that site agrees, which tagrec never does.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "send the body with 'Content-Type: application/json'")
    too_large = HTTPException(413, "the request is over the limit of 16 MiB")
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limits.REQUEST_BYTES:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return bytes(body)


def split_array(body: bytes, most: int, noun: str) -> list[bytes]:
    """Each element's own bytes, unparsed."""
    could_be_too_many = body.count(b",") >= most
    if could_be_too_many and msgspec.structs.astuple(parse_json(body, _first(most + 1)))[most]:
        raise HTTPException(413, f"the request is over the limit of {most:,} {noun}")
    return [bytes(element) for element in parse_json(body, list[msgspec.Raw])]


@cache
def _first(count: int) -> type[msgspec.Struct]:
    """The start of an array. The decoder skips the rest, where a list would make millions of objects."""
    fields = [(f"element_{index}", msgspec.Raw, msgspec.Raw()) for index in range(count)]
    return msgspec.defstruct("Start", fields, array_like=True)
