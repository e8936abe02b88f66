"""GET /v1/metrics."""

from fastapi import FastAPI
from fastapi.responses import Response

from tagrec.api.responses import answer
from tagrec.service import Service


def add_routes(app: FastAPI, service: Service) -> None:
    @app.get("/v1/metrics")
    def metrics() -> Response:
        """Counts of events, and each live model's mean measures over every post so far."""
        return answer(service.metrics())
