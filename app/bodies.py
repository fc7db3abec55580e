"""Request bodies, JSON or multipart, read within their limits."""

import hashlib
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from io import BytesIO
from typing import IO, Any, TypeVar

import orjson
from fastapi import Request
from pydantic import BaseModel, ValidationError
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool

from pairsieve.errors import InvalidInput, TooLarge, from_validation
from pairsieve.limits import MB
from pairsieve.sources.jsonfile import unrounded

M = TypeVar("M", bound=BaseModel)
_FIELD_BYTES = 2 * MB
_MOST_PARTS = 20
JSON_FIELDS = ("recipe", "columns", "metadata")


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


def validated(model: type[M], given: Any) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise from_validation(error.errors()) from error


async def read_json(request: Request, model: type[M], limit: int) -> M:
    """Whatever the Content-Type says, since `curl -d` says something else."""
    body = b"".join([block async for block in _blocks(request, limit)])
    return validated(model, _parsed(body or b"{}", None))


def _parsed(text: bytes | str, name: str | None) -> Any:
    try:
        value = orjson.loads(text)
        orjson.dumps([[[value]]])  # orjson reads deeper nesting than it writes, and we store this inside a record
        return unrounded(value, text)
    except orjson.JSONEncodeError as error:
        raise InvalidInput("This JSON is nested too deeply.", name or "body") from error
    except ValueError as error:
        hint = "" if name else " To send a file, use multipart, as in curl -F."
        raise InvalidInput(f"This is not JSON: {error}.{hint}", name or "body") from error


def _too_large(limit: int, name: str = "body") -> TooLarge:
    return TooLarge(f"This is over the limit of {limit:,} bytes (PAIRSIEVE_LIMITS).", name)


async def _blocks(request: Request, limit: int, slack: int = 0) -> AsyncIterator[bytes]:
    size = 0
    if int(request.headers.get("content-length", 0)) > limit + slack:
        raise _too_large(limit)
    async for block in request.stream():
        if (size := size + len(block)) > limit + slack:
            raise _too_large(limit)
        yield block


@dataclass
class Form:
    fields: dict[str, Any] = field(default_factory=dict)
    file_name: str | None = None
    digest: Any = field(default_factory=hashlib.sha256)


class _FormReader:
    """Starlette's own reader would first copy the whole file to a temporary one."""

    def __init__(self, file_field: str, sink: Callable[[str], IO[bytes]], limit: int) -> None:
        self.form = Form()
        self.is_whole = False
        self._file_field, self._sink, self._limit = file_field, sink, limit
        self._parts = 0

    def on_part_begin(self) -> None:
        self._headers, self._text, self._parts = b"", BytesIO(), self._parts + 1
        if self._parts > _MOST_PARTS:
            raise InvalidInput(f"The form has over {_MOST_PARTS} fields.", "body")

    def on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end].lower()

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]

    def on_header_end(self) -> None:
        self._headers += b"\n"

    def on_headers_finished(self) -> None:
        disposition = re.search(rb"^content-disposition(.*)$", self._headers, re.MULTILINE)
        options = parse_options_header(disposition[1] if disposition else None)[1]
        self._name, self._file = options.get(b"name", b"").decode(errors="replace"), None
        if self._name == self._file_field:
            if self.form.file_name or b"filename" not in options:
                raise InvalidInput(f"Send one file, as in curl -F {self._name}=@PATH.", self._name)
            name = re.sub(
                r"[^\w.-]", "_", options[b"filename"].decode(errors="replace").rpartition("/")[2], flags=re.ASCII
            )
            self.form.file_name = name[-150:].lstrip("._") or "upload"
            self._file = self._sink(self.form.file_name)

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        block = memoryview(data)[start:end]
        if self._file:
            if self._file.tell() + len(block) > self._limit:
                raise _too_large(self._limit, self._name)
            self._file.write(block)
            self.form.digest.update(block)
        elif self._text.write(block) and self._text.tell() > _FIELD_BYTES:
            raise TooLarge(
                f"This field is over {_FIELD_BYTES:,} bytes. The file goes in '{self._file_field}'.", self._name
            )

    def on_part_end(self) -> None:
        if not self._file and (text := self._text.getvalue().decode(errors="replace")):
            self.form.fields[self._name] = _parsed(text, self._name) if self._name in JSON_FIELDS else text

    def on_end(self) -> None:
        self.is_whole = True


async def read_form(
    request: Request, file_field: str, sink: Callable[[str], AbstractContextManager[IO[bytes]]], limit: int
) -> Form:
    """Stream the one file into `sink(its name)`."""
    boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary")
    with ExitStack() as opened:
        reader = _FormReader(file_field, lambda name: opened.enter_context(sink(name)), limit)
        callbacks: Any = {name: getattr(reader, name) for name in dir(reader) if name.startswith("on_")}
        try:
            parser = MultipartParser(boundary or b"", callbacks)
            async for block in _blocks(request, limit, slack=_FIELD_BYTES):
                parser.write(block)
        except FormParserError as error:
            raise InvalidInput(f"This is not a multipart form: {error}.", "body") from error
        if not reader.is_whole or not reader.form.file_name:
            raise InvalidInput(f"The form needs a whole file, as in curl -F {file_field}=@PATH.", file_field)
        # For an object store, this is the upload.
        await run_in_threadpool(opened.close)
    return reader.form
