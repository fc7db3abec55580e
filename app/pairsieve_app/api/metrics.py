"""Prometheus metrics. Workers add theirs up in Redis, so the API is the only target to scrape."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pairsieve.jobs.redis.board import Board

_COUNTERS = {
    "input:": ("pairsieve_stage_pairs", "stage", "Pairs that entered each stage, in jobs that succeeded."),
    "dropped:": ("pairsieve_stage_dropped", "stage", "Pairs that each stage dropped, in jobs that succeeded."),
    "seconds:stage:": ("pairsieve_stage_seconds", "stage", "Seconds that threads spent measuring for each stage."),
    "done:": ("pairsieve_step_pairs", "step", "Pairs that are through each step."),
    "seconds:step:": ("pairsieve_step_seconds", "step", "Seconds that threads spent in each step."),
}


class BoardCollector(Collector):
    def __init__(self, board: Board) -> None:
        self._board = board

    def collect(self) -> Iterator[Metric]:
        board = self._board
        yield GaugeMetricFamily(
            "pairsieve_queue_depth", "Chunks and steps that are queued or running.", board.outstanding()
        )
        yield GaugeMetricFamily("pairsieve_active_jobs", "Jobs that are queued or running.", len(board.active()))
        yield GaugeMetricFamily("pairsieve_workers", "Workers that are alive.", len(board.presence.workers()))
        totals = board.totals.read()
        for prefix, (name, label, description) in _COUNTERS.items():
            family = CounterMetricFamily(name, description, labels=[label])
            for key in sorted(key for key in totals if key.startswith(prefix)):
                family.add_metric([key.removeprefix(prefix)], totals[key])
            yield family


class Latency:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "pairsieve_request_seconds", "Time until the answer begins.", ["route", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", "none")
                self._seconds.labels(route, message["status"]).observe(time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, timed)
