"""The pages for people. Their forms and buttons call the API."""

from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from pairsieve.errors import PairsieveError
from pairsieve.jobs.redis.errors import RedisError
from pairsieve.recipe.presets import PRESETS
from pairsieve.schema.records import to_records
from pairsieve.web.cards import cards
from pairsieve_app.api.problems import answer_browser
from pairsieve_app.api.rendering import page, wants_page
from pairsieve_app.api.routes.jobs import Offset
from pairsieve_app.api.routes.results import list_files
from pairsieve_app.api.routes.score import score_pair
from pairsieve_app.api.service import Served
from pairsieve_app.api.verdicts import read_page

_JOBS_PER_PAGE = 20
_VERDICTS_PER_PAGE = 48


class _PageRoute(APIRoute):
    """Shows a browser the problem document as a page."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                return await handle(request)
            except (PairsieveError, RequestValidationError, RedisError, OSError) as error:
                if not wants_page(request):
                    raise
                return answer_browser(request, error)

        return answer


router = APIRouter(route_class=_PageRoute)


@router.get("/")
def home_page(request: Request, service: Served, offset: Offset = 0) -> Response:
    jobs, total = service.store.page(offset, _JOBS_PER_PAGE)
    workers = len(service.store.board.presence.workers())
    paging = {"offset": offset, "size": _JOBS_PER_PAGE, "total": total, "filters": {}}
    return page(request, "home.html", jobs=jobs, paging=paging, workers=workers, presets=PRESETS, now=datetime.now(UTC))


@router.get("/jobs/{job_id}")
def job_page(
    job_id: str,
    request: Request,
    service: Served,
    kept: bool | None = None,
    stage: str | None = None,
    reason: str | None = None,
    offset: Offset = 0,
) -> Response:
    job = service.store.get(job_id)
    if job.state != "succeeded":
        return page(request, "job.html", job=job, now=datetime.now(UTC))
    ledger, report = service.finished(job_id), service.report(job_id)
    given: dict[str, str | bool | None] = {"kept": kept, "stage": stage, "reason": reason}
    verdicts, total = read_page(ledger, given, offset, _VERDICTS_PER_PAGE)
    filters = {name: value for name, value in given.items() if value is not None}
    return page(
        request,
        "job.html",
        job=job,
        now=datetime.now(UTC),
        report=report,
        pairs=cards(ledger, report, verdicts),
        records=to_records(verdicts),
        paging={"offset": offset, "size": _VERDICTS_PER_PAGE, "total": total, "filters": filters},
        files=list_files(job_id, service).files,
    )


@router.post("/score")
async def score_fragment(request: Request, service: Served) -> Response:
    return page(request, "score.html", verdict=await score_pair(request, service))
