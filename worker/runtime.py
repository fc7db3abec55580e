"""What all of a worker's threads share."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from pairsieve.limits import Limits
from pairsieve.recipe import Recipe
from pairsieve.settings import Settings
from worker.cores import Cores
from worker.measuring import Work
from worker.models.registry import Models, Shelf

if TYPE_CHECKING:
    from worker.download import Downloader


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.shelf = Shelf(settings)
        # Bulk work yields the CPU to the thread that feeds the models, and to single pairs.
        self.cores = Cores(settings.cores, niceness=10)
        self._urgent_cores = Cores(min(4, settings.cores))
        self._downloaders: dict[tuple[int, tuple[str, ...]], Downloader] = {}
        self._lock = threading.Lock()

    def work(
        self, recipe: Recipe, limits: Limits, checkpoint: Callable[[], None] = lambda: None, urgent: bool = False
    ) -> Work:
        cores = self._urgent_cores if urgent else self.cores
        return Work(recipe, limits, Models(self.shelf, recipe, urgent), cores, checkpoint)

    def downloader(self, hosts: list[str], limits: Limits) -> "Downloader":
        from worker.download import Downloader

        with self._lock:
            key = (limits.image_bytes, tuple(hosts))
            if key not in self._downloaders:
                self._downloaders[key] = Downloader(hosts, limits.image_bytes, self.settings.contact)
            return self._downloaders[key]
