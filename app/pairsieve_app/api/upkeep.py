"""The API's background loop: checks the storage, and restores jobs to Redis. A stall here does not delay /healthz."""

import asyncio
import logging

from pairsieve.errors import PairsieveError, Unavailable
from pairsieve.jobs.redis.errors import RedisError, explain
from pairsieve_app.api.service import Service

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 2


class Upkeep:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._is_storage_checked = False
        self._unready: str | None = "The service is still reading its data directory."

    async def run(self) -> None:
        while True:
            try:
                await asyncio.to_thread(self._round)
                self._unready = None
            except Exception as error:
                known = explain(error) if isinstance(error, RedisError) else error
                log.warning("Could not check the stored jobs: %s", known)
                if self._unready:
                    # Anyone may ask /readyz, and a store's own errors name its address.
                    is_public = isinstance(known, PairsieveError)
                    self._unready = str(known) if is_public else "The data directory fails; the log has the cause."
            await asyncio.sleep(_PAUSE_SECONDS)

    def require_started(self) -> None:
        if self._unready:
            raise Unavailable(self._unready)

    def _round(self) -> None:
        if not self._is_storage_checked:
            self._service.settings.data.check()
            self._service.remove_abandoned_uploads()
            self._is_storage_checked = True
        self._service.store.restore()
