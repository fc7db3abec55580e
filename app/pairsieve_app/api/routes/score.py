"""Scoring one pair."""

from contextlib import nullcontext
from io import BytesIO

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from pairsieve.errors import BadRow, InvalidInput
from pairsieve.guards.access import WEB
from pairsieve.guards.limits import MB
from pairsieve.jobs.redis.scoring import ScoreCall
from pairsieve.schema.requests import Score, ScoreOptions, ScoreRequest
from pairsieve.sources.references import decode_inline
from pairsieve_app.api.bodies import read_json, validated
from pairsieve_app.api.forms import is_form, read_form
from pairsieve_app.api.openapi import body_of
from pairsieve_app.api.problems import documented
from pairsieve_app.api.service import Served, Service

router = APIRouter(prefix="/v1", tags=["One pair"])


@router.post(
    "/score",
    responses=documented(409, 413, 429),
    openapi_extra=body_of(ScoreRequest, form=ScoreOptions, file=("image", "The image file.")),
)
async def score_pair(request: Request, service: Served) -> Score:
    """The verdict that a job would give this pair, with every score even where an early rule fails."""
    limit = service.settings.limits.image_bytes
    image: bytes | str
    if is_form(request):
        file = BytesIO()
        form = await read_form(request, "image", lambda _: nullcontext(file), limit)
        image, options = file.getvalue(), validated(ScoreOptions, form.fields)
    else:
        options = body = await read_json(request, ScoreRequest, limit * 4 // 3 + 2 * MB)
        image = await run_in_threadpool(_url_or_bytes, body.image)
    return await service.scoring.score(await run_in_threadpool(_prepare, service, image, options), image)


def _prepare(service: Service, image: bytes | str, options: ScoreOptions) -> ScoreCall:
    return service.scoring.prepare(image, options, None if options.job is None else service.finished(options.job))


def _url_or_bytes(image: str) -> bytes | str:
    if image.lower().startswith(WEB):
        return image
    try:
        return decode_inline(image if image.startswith("data:") else image.rpartition("base64,")[2])
    except BadRow as error:
        raise InvalidInput(
            "Give an http(s) URL or base64. To send a file, use curl -F image=@PATH.", "image"
        ) from error
