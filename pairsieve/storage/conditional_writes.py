"""Writing to an object store so that the first writer of a name wins, on any S3-compatible server."""

import errno
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pairsieve.errors import Unavailable

# Larger files may go up in parts, and some servers heed the condition only on a whole one.
_LARGE_BYTES = 16 << 20
# Another writer is still at work, or its file has gone again.
_CONFLICTS = (409, 412)
_ATTEMPTS = 5
_proven: set[tuple[Any, str]] = set()


def put_new(store: Any, file: Path, uri: str, is_taken: Callable[[], bool]) -> None:
    """Raises `FileExistsError` if `uri` is taken.

    Servers word that refusal in many ways, and some just hang up. So any error is followed by `is_taken`.
    """
    if file.stat().st_size > _LARGE_BYTES and is_taken():
        raise FileExistsError(uri)
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            store.put_file(str(file), uri, mode="create")
            return
        except Exception as error:
            if is_taken():
                raise FileExistsError(uri) from error
            if attempt == _ATTEMPTS or not (isinstance(error, FileExistsError) or _status(error) in _CONFLICTS):
                raise
        time.sleep(0.1 * 2**attempt)


def require_conditional_writes(store: Any, spare_uri: str, is_taken: Callable[[], bool]) -> None:
    """Refuse a bucket that lets a second writer replace a file. Each process tries it once, on `spare_uri`."""
    if (bucket := (store, spare_uri.split("/")[2])) in _proven:
        return
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(b"1")
        try:
            put_new(store, Path(file.name), spare_uri, is_taken)
        except FileExistsError:
            pass  # it arrived, and its answer was lost
        except OSError as error:
            if error.errno == errno.ENOSYS:
                raise _refusal("does not implement") from error
            raise
        try:
            put_new(store, Path(file.name), spare_uri, is_taken)
        except FileExistsError:
            _proven.add(bucket)
        else:
            raise _refusal("ignores")
        finally:
            store.rm_file(spare_uri)


def _refusal(fault: str) -> Unavailable:
    return Unavailable(
        f"The object store {fault} conditional writes (If-None-Match), so workers would overwrite each other's "
        "files. Upgrade its server, or use another store or a shared disk."
    )


def _status(error: Exception) -> int | None:
    """s3fs keeps botocore's error as the cause of its own."""
    response = getattr(error.__cause__, "response", None)
    return response.get("ResponseMetadata", {}).get("HTTPStatusCode") if isinstance(response, dict) else None
