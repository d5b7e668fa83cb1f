"""Prometheus metrics."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .service import Service


class Metrics:
    def __init__(self, service: Service):
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "everlearn_requests", "Requests.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "everlearn_request_seconds", "Time to answer.", ["route"], registry=registry
        )
        self.learned = Counter("everlearn_learned", "Samples taught.", registry=registry)
        self.predictions = Counter("everlearn_predictions", "Answers given.", registry=registry)
        self.unknown = Counter("everlearn_unknown", "Answers flagged unknown.", registry=registry)
        for name, text, read in (
            ("classes", "Classes in the model.", lambda: len(service.model.classes)),
            ("resonators", "Resonators in use.", lambda: service.describe()["resonators"]),
            ("journal_entries", "Changes not yet in the model file.", lambda: service.unsaved),
            ("consolidating", "1 while a solve runs.", lambda: float(service.consolidating)),
        ):
            Gauge(f"everlearn_{name}", text, registry=registry).set_function(read)


class Timed:
    def __init__(self, app: ASGIApp, metrics: Metrics):
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                # By the route and not the path, so that clients cannot add labels.
                route = getattr(scope.get("route"), "path", "other")
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - start)
            await send(message)

        await self._app(scope, receive, send_and_count)
