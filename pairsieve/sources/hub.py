"""The Hugging Face Hub's file system, with fresh listings, exact ranges, a time limit and errors that name the fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fsspec.spec import AbstractBufferedFile
from huggingface_hub import HfFileSystem, HfFileSystemFile
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError

from pairsieve.errors import InvalidInput, PairsieveError, Unavailable
from pairsieve.guards.hub_timeout import limit_hub_silence
from pairsieve.sources.files import NoAccess


class HubSearch(HfFileSystem):
    """Remembers every listing, whatever `use_listings_cache` says, so each search takes a new one."""

    cachable = False

    def resolve_path(self, path: str, revision: str | None = None) -> Any:
        with _explained(path):
            try:
                return super().resolve_path(path, revision)
            except FileNotFoundError:
                self.invalidate_cache()  # the repository may be there next time
                raise

    def ls(self, path: str, *args: Any, **options: Any) -> Any:
        with _explained(path):
            return super().ls(path, *args, **options)

    def find(self, path: str, *args: Any, **options: Any) -> Any:
        with _explained(path):
            return super().find(path, *args, **options)

    def isdir(self, path: str) -> bool:
        """Asked before every read, and only files are read. The true answer would take a listing."""
        return False

    def _open(self, path: str, mode: str = "rb", *_: Any, **options: Any) -> Any:
        return _File(self, path, mode=mode, **options)

    def cat_file(self, path: str, start: int, end: int) -> bytes:
        """One request for just these bytes, or for as many of them as the file has."""
        with self.open(path, size=end, cache_type="none") as file:
            file.seek(start)
            return bytes(file.read(end - start))


class Hub(HubSearch):
    """For single files. It lists nothing, so a process can keep it."""

    cachable = True

    def info(self, path: str, *_: Any, **__: Any) -> Any:
        with _explained(path):
            return super().info(path, refresh=True, expand_info=True)  # only the expanded answer has `blob_id`


class _File(HfFileSystemFile):
    read = AbstractBufferedFile.read  # the hub's own opens a stream for a whole file, past `_fetch_range`

    def _fetch_range(self, start: int, end: int) -> bytes:
        with _explained(self.path):
            try:
                data = super()._fetch_range(start, end)
            except HfHubHTTPError as error:
                if error.response.status_code == 416:  # the file ends before `start`
                    return b""
                raise
        if len(data) > end - start:
            raise Unavailable(f"hf://{self.path} cannot be read in parts: this hub ignores Range.", "source")
        return data


@contextmanager
def _explained(path: str) -> Iterator[None]:
    uri = f"hf://{path.removeprefix('hf://')}"
    try:
        yield
    except PairsieveError:
        raise
    except Exception as error:  # which HTTP library raises it depends on the version of huggingface_hub
        cause = error.__cause__ if isinstance(error, FileNotFoundError) else error
        status = cause.response.status_code if isinstance(cause, HfHubHTTPError) else None
        if status in (401, 403) or isinstance(cause, RepositoryNotFoundError):
            raise NoAccess(
                f"{uri} is gated or private, or there is no such repository (the hub answered {status}). Set HF_TOKEN, "
                "where pairsieve and its workers run, to the token of an account that has been granted access.",
                "source",
            ) from error
        if status == 404 or isinstance(error, FileNotFoundError):
            raise FileNotFoundError(uri) from error
        if isinstance(error, ValueError | NotImplementedError):
            raise InvalidInput(f"{uri} cannot be read: {error}", "source") from error
        what = f"answered {status}" if status else f"does not answer ({type(error).__name__})"
        raise Unavailable(f"{uri} cannot be read: the hub {what}.", "source") from error


limit_hub_silence()  # on import: it closes the client, which another thread could be using later
