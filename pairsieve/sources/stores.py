"""Buckets and the hub: their clients, and the files that a name means there."""

import glob
from contextlib import suppress
from functools import partial
from typing import Any

from pairsieve.errors import InvalidInput, PairsieveError
from pairsieve.guards.access import Access
from pairsieve.sources.files import File, is_clutter

HUB = "hf://"


def file_system(uri: str, for_listing: bool = False) -> Any:
    import fsspec

    scheme = uri.partition("://")[0]
    try:
        if uri.startswith(HUB):
            from pairsieve.sources.hub import Hub, HubSearch

            return HubSearch() if for_listing else Hub()
        return fsspec.filesystem(scheme, use_listings_cache=False)
    except ImportError as error:
        fix = f"Install pairsieve[{scheme}]." if scheme in ("s3", "hf") else str(error)
        raise InvalidInput(f"Reading {scheme}:// needs one more package. {fix}", "source") from error


def stored_file(store: Any, uri: str, size: int, version: str = "") -> File:
    return File(uri, size, partial(store.open, uri, "rb", block_size=1 << 22), uri, version=version)


class Stores:
    """For one search, so that no listing outlives it."""

    def __init__(self) -> None:
        self._by_scheme: dict[str, Any] = {}

    def find(self, uri: str, access: Access) -> tuple[list[File], bool]:
        """The files, and whether `uri` names one outright."""
        scheme, _, path = uri.partition("://")
        if scheme not in self._by_scheme:
            self._by_scheme[scheme] = file_system(uri, for_listing=True)
        store = self._by_scheme[scheme]
        try:
            named = not glob.has_magic(path) and store.info(path)["type"] == "file"
            search = store.glob if glob.has_magic(path) else store.find
            found = {path: store.info(path)} if named else search(path, detail=True)
        except FileNotFoundError:
            return [], False
        except (PermissionError, PairsieveError):
            raise
        except Exception as error:  # each store's client has its own errors for a bad name or missing credentials
            raise InvalidInput(f"{uri} cannot be read: {error}") from error
        files = []
        for key, info in sorted(found.items()):
            if info["type"] == "file" and not key.endswith("/") and (named or not is_clutter(key.removeprefix(path))):
                place = access.check(f"{scheme}://{key}")
                version = next((info[tag] for tag in ("ETag", "etag", "blob_id", "mtime") if info.get(tag)), "")
                files.append(stored_file(store, place, info["size"], str(version)))
        return files, named

    def check_access(self, files: list[File]) -> None:
        """A gated repository shows its listing and its README to all. Only a read of its data tells."""
        data = [file for file in files if file.name.startswith(HUB) and not file.name.endswith(".md")]
        if data:
            with suppress(FileNotFoundError):
                self._by_scheme["hf"].cat_file(max(data, key=lambda file: file.size).name, 0, 1)
