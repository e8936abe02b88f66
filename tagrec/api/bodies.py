"""Reads request bodies within the limits."""

import msgspec
from fastapi import HTTPException, Request

from tagrec import limits
from tagrec.events import parse_json


async def read_json_body(request: Request) -> bytes:
    # A browser sends JSON to another site only if that site agrees, which tagrec never does.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "send the body with 'Content-Type: application/json'")
    too_large = HTTPException(413, "the request is over the limit of 16 MiB")
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.REQUEST_BYTES:
            raise too_large
    return bytes(body)


def split_array(body: bytes, most: int, noun: str) -> list[bytes]:
    """Each element's own bytes, unparsed."""
    elements = parse_json(body, list[msgspec.Raw])
    if len(elements) > most:
        raise HTTPException(413, f"the request has {len(elements):,} {noun}; the limit is {most:,}")
    return [bytes(element) for element in elements]
