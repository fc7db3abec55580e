"""Request bodies, read within their limits."""

from collections.abc import AsyncIterator
from typing import Any, TypeVar

import orjson
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ValidationError

from pairsieve.errors import InvalidInput, TooLarge, from_validation
from pairsieve.sources.jsonfile import unrounded

M = TypeVar("M", bound=BaseModel)


def validated(model: type[M], given: Any) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise from_validation(error.errors()) from error


async def read_json(request: Request, model: type[M], limit: int) -> M:
    """Whatever the Content-Type says, since `curl -d` says something else."""
    blocks = [block async for block in body_blocks(request, limit)]
    return await run_in_threadpool(lambda: validated(model, parsed(b"".join(blocks) or b"{}", None)))


def parsed(text: bytes | str, name: str | None) -> Any:
    try:
        value = orjson.loads(text)
        orjson.dumps([[[value]]])  # orjson reads deeper nesting than it writes, and we store this inside a record
        return unrounded(value, text)
    except orjson.JSONEncodeError as error:
        raise InvalidInput("This JSON is nested too deeply.", name or "body") from error
    except ValueError as error:
        hint = "" if name else " To send a file, use multipart, as in curl -F."
        raise InvalidInput(f"This is not JSON: {error}.{hint}", name or "body") from error


def too_large(limit: int, name: str = "body") -> TooLarge:
    return TooLarge(f"This is over the limit of {limit:,} bytes (PAIRSIEVE_LIMITS).", name)


async def body_blocks(request: Request, limit: int, slack: int = 0) -> AsyncIterator[bytes]:
    size = 0
    if int(request.headers.get("content-length", 0)) > limit + slack:
        raise too_large(limit)
    async for block in request.stream():
        if (size := size + len(block)) > limit + slack:
            raise too_large(limit)
        yield block
