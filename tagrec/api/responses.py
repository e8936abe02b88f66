"""JSON answers, encoded straight from dataclasses and dictionaries."""

import msgspec
from fastapi.responses import Response


def answer(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def problem(status: int, detail: str) -> Response:
    return answer({"detail": detail}, status)
