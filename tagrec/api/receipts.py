"""GET /v1/receipts and /v1/importers: what the commands need to import a file and to say what came of it."""

from typing import Annotated

from fastapi import FastAPI, Query
from fastapi.responses import Response

from tagrec.api.openapi import answers, refuses
from tagrec.api.responses import answer
from tagrec.domain import limits
from tagrec.domain.answers import Importers, Receipt
from tagrec.service.installation import Service

Number = Annotated[int, Query(ge=0, lt=limits.EXACT_IN_JSON)]

EXAMPLE = Receipt({"events": 3, "added": 2, "kept_out": 1}, applied=120, lag=0, progress=120)


def add_routes(app: FastAPI, service: Service) -> None:
    @app.get("/v1/receipts")
    @answers(200, "The counts so far.", Receipt, EXAMPLE)
    @refuses(422, 503)
    def receipt(receipt: Number) -> Response:
        """What has come so far of the events that carry this receipt."""
        return answer(service.receipt(receipt))

    @app.get("/v1/importers")
    @answers(200, "The users.", Importers, Importers(["ada"]))
    @refuses(422, 503)
    def importers(collection: Number) -> Response:
        """The users who have had posts from this collection."""
        return answer(Importers(service.importers(collection)))
