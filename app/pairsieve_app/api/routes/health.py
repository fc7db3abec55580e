"""Probes and metrics."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from pairsieve_app.api.service import Served

router = APIRouter(tags=["Operations"])


class Health(BaseModel):
    status: str = "ok"


class Readiness(Health):
    workers: int


@router.get("/healthz", openapi_extra={"security": []})
async def healthz() -> Health:
    """The API process answers."""
    return Health()


@router.get("/readyz", openapi_extra={"security": []})
def readyz(request: Request, service: Served, worker: bool = False) -> Readiness:
    """The stored jobs have been read and Redis answers. With `worker=true`, a worker must be running too."""
    request.app.state.upkeep.require_started()
    presence = service.store.board.presence
    return Readiness(workers=len(presence.require() if worker else presence.workers()))


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    """For Prometheus."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)
