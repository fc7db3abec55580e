"""The service's version and storage, which each of its workers must share."""

import uuid
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel

from pairsieve.storage.folder import Folder

VERSION = version("pairsieve")
_KEY = "pairsieve:service"
_MARKER = "storage.json"
_ALIVE_SECONDS = 30


class Identity(BaseModel):
    version: str
    data_dir: str
    storage: str | None  # a random id, kept in that directory: two machines can have different disks at one path

    @classmethod
    def of(cls, data: Folder) -> "Identity":
        storage = data.read_json(_MARKER)["id"] if data.has(_MARKER) else None
        return cls(version=VERSION, data_dir=data.uri, storage=storage)


class Announcer:
    """Tells a service's identity to its workers. Of several services on one Redis, the last to start counts."""

    def __init__(self, redis: Any, data: Folder) -> None:
        self._redis, self._data = redis, data
        self._identity: Identity | None = None

    def announce(self) -> None:
        """Call it every few seconds. The record expires, so no worker is compared with a service that is gone."""
        if not (identity := self._identity):
            self._data.write_json(_MARKER, {"id": uuid.uuid4().hex})
            identity = Identity.of(self._data)
        ours = identity.model_dump_json().encode()
        if not self._identity or self._redis.get(_KEY) in (None, ours):
            self._redis.set(_KEY, ours, ex=_ALIVE_SECONDS)
        self._identity = identity


class IdentityCheck:
    """Compares a worker with the service on its Redis, if there is one."""

    def __init__(self, redis: Any, data: Folder) -> None:
        self._redis, self._data = redis, data
        self._matched: bytes | None = None

    def objection(self) -> str | None:
        """Why this worker may not work for the service, if there is a reason."""
        announced = self._redis.get(_KEY)
        if not announced or announced == self._matched:
            return None
        service, ours = Identity.model_validate_json(announced), Identity.of(self._data)
        if ours.version != service.version:
            return (
                f"This worker is pairsieve {ours.version}, and the service {service.version}. Install the same on both."
            )
        if ours.data_dir != service.data_dir:
            return (
                f"This worker's data directory is {ours.data_dir}. Give it the service's: --data-dir {service.data_dir}"
            )
        if ours.storage != service.storage:
            return (
                f"This worker's {ours.data_dir} is not the storage that the service has there. "
                "Mount the same one, or use an object store."
            )
        self._matched = announced
        return None
