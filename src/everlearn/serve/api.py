"""The routes under /v1."""

from asyncio import to_thread
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response

from ..errors import EverlearnError, InputError
from ..limits import MAX_KEY_CHARACTERS
from ..model import Prediction
from ..store.journal import Change
from . import bodies, shapes
from .batching import Batcher
from .bodies import Samples
from .metrics import Metrics
from .refusals import as_json
from .service import Service

# So few rows take less time to classify than to hand to a thread.
_FEW_ROWS = 32
_ERRORS: dict[int | str, Any] = {
    status: {"model": shapes.Error, "description": text}
    for status, text in {
        401: "The token is missing or wrong.",
        403: "The Host or the Origin is not this server's.",
        404: "There is no such class.",
        409: "The model is empty, or the Idempotency-Key was used for another request.",
        413: "The body or the batch is over its limit.",
        422: "The request cannot be used. Nothing of it was learned.",
        503: "The change could not be written to disk, and was not made.",
    }.items()
}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Any unique text. A retry with the same key and body changes nothing more.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_CHARACTERS},
}


class Api:
    def __init__(self, service: Service, metrics: Metrics):
        self._service, self._model, self._metrics = service, service.model, metrics
        self._encoder = Batcher(lambda items: to_thread(self._embed_each, items))
        self._classifier = Batcher(self._classify)

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/v1", responses=_ERRORS)
        unlabelled, labelled = bodies.JSON_BODIES[self._model.encoder.kind]
        for route, content, answer in (
            (self.learn, shapes.documented(labelled, True), shapes.Learned),
            (self.correct, shapes.documented(labelled, True), shapes.Learned),
            (self.predict, shapes.documented(unlabelled), shapes.Predictions),
            (self.forget, shapes.documented(shapes.Forget), shapes.Info),
            (self.rename, shapes.documented(shapes.Rename), shapes.Info),
        ):
            extra = {
                "requestBody": {"required": True, "content": content},
                "parameters": [] if route == self.predict else [_KEY],
            }
            router.post(f"/{route.__name__}", response_model=answer, openapi_extra=extra)(route)
        router.get("/model", response_model=shapes.Info)(self.model)
        file: Any = {200: {"content": {"application/octet-stream": {}}}}
        router.get("/model/file", response_class=Response, responses=file)(self.model_file)
        return router

    async def learn(self, request: Request) -> Response:
        """Learn the samples, all or none. They are on disk, and count, before the answer."""
        return await self._teach("learn", request)

    async def correct(self, request: Request) -> Response:
        """Learn so that it sticks, and take back other labels taught for the same inputs."""
        return await self._teach("correct", request)

    async def predict(self, request: Request) -> Response:
        """A prediction for each input."""
        samples = await bodies.samples_in(request, self._model, labelled=False)
        self._model.classifier._fitted()
        predictions = await self._classifier(await self._vectors(samples))
        self._metrics.predictions.inc(len(predictions))
        self._metrics.unknown.inc(sum(prediction.unknown for prediction in predictions))
        return as_json({"predictions": [prediction.to_dict() for prediction in predictions]})

    async def forget(self, request: Request) -> Response:
        """Remove a class."""
        body = await bodies.parsed(request, shapes.Forget)
        return await self._edit("forget", request, [body.label])

    async def rename(self, request: Request) -> Response:
        """Give a class another label. If a class has that label already, the two are joined."""
        body = await bodies.parsed(request, shapes.Rename)
        return await self._edit("rename", request, [body.old, body.new])

    def model(self) -> Response:
        """The classes, their sizes and the settings."""
        return as_json(self._service.describe())

    def model_file(self) -> Response:
        """The model as one file, with every acknowledged change."""
        headers = {"Content-Disposition": 'attachment; filename="model.everlearn"'}
        return Response(
            self._service.file(), headers=headers, media_type="application/octet-stream"
        )

    async def _teach(self, kind: str, request: Request) -> Response:
        samples = await bodies.samples_in(request, self._model, labelled=True)
        receipt = bodies.receipt_for(request, samples)
        if not self._service.was_done(receipt):
            labels = bodies.labels_for(self._model, samples.labels)
            change = Change(kind, labels, await self._vectors(samples), receipt)
            if await to_thread(self._service.change, change):
                self._metrics.learned.inc(len(labels))
        return as_json({"learned": len(samples.labels)})

    async def _edit(self, kind: str, request: Request, labels: list[Any]) -> Response:
        receipt = bodies.receipt_for(request, Samples([], labels))
        change = Change(kind, bodies.labels_for(self._model, labels), None, receipt)
        await to_thread(self._service.change, change)
        return await to_thread(self.model)

    async def _vectors(self, samples: Samples) -> Any:
        if self._model.encoder.kind == "vectors":
            return samples.inputs
        rows = await self._encoder(samples.inputs)
        for place, row in enumerate(rows):
            if isinstance(row, EverlearnError):
                raise InputError(f"inputs[{place}]: {row}")
        return np.stack(rows)

    def _embed_each(self, items: list[Any]) -> list[Any]:
        """A row or an error for each, so that one client's bad input fails no other's request."""
        errors: dict[int, EverlearnError] = {}
        rows = iter(self._model.embed(items, errors.__setitem__))
        return [errors.get(place) or next(rows) for place in range(len(items))]

    async def _classify(self, rows: list[Any]) -> list[Prediction]:
        lock = self._service.reading
        if len(rows) <= _FEW_ROWS and lock.acquire(blocking=False):
            try:
                return self._predictions(rows)
            finally:
                lock.release()

        def in_turn() -> list[Prediction]:
            with lock:
                return self._predictions(rows)

        return await to_thread(in_turn)

    def _predictions(self, rows: list[Any]) -> list[Prediction]:
        return self._model.predict_embedded(np.stack(rows))
