"""The routes under /v1."""

from asyncio import get_running_loop
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response

from ..errors import EverlearnError, InputError
from ..limits import MAX_KEY_CHARACTERS
from ..model import Model
from ..store import Change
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
        408: "The body stopped coming.",
        413: "The body or the batch is over its limit.",
        422: "The request cannot be used. Nothing of it was learned.",
        503: "Too many requests are in flight, or the disk failed. Nothing was changed.",
    }.items()
}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Any unique text. A retry with the same key and body changes nothing more.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_CHARACTERS},
}


class _Lane:
    """Changes and predictions each have their own threads, so that neither queues for the other."""

    def __init__(self, model: Model):
        self._model, self._threads = model, ThreadPoolExecutor(3)
        self._encoder = Batcher(lambda items: self.run(self._embed_each, items))

    async def run(self, work: Callable[..., Any], *given: Any, quick: bool = False) -> Any:
        if quick:
            return work(*given)
        return await get_running_loop().run_in_executor(self._threads, work, *given)

    async def vectors(self, samples: Samples) -> Any:
        if not self._model.kind.encoded:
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


class Api:
    def __init__(self, service: Service, metrics: Metrics):
        self._service, self._model, self._metrics = service, service.model, metrics
        self._asking, self._changing = _Lane(service.model), _Lane(service.model)
        self._classify = Batcher(
            lambda rows: self._asking.run(service.predict, rows, quick=len(rows) <= _FEW_ROWS)
        )

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/v1", responses=_ERRORS)
        unlabelled, labelled = (
            shapes.documented_samples(self._model.kind, b) for b in (False, True)
        )
        for route, content, answer in (
            (self.learn, labelled, shapes.Learned),
            (self.correct, labelled, shapes.Learned),
            (self.predict, unlabelled, shapes.Predictions),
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
        body = await bodies.sent(request, self._model.kind)
        samples = await self._asking.run(
            bodies.samples_in, body, self._model, False, quick=bodies.is_small(body)
        )
        self._service.predictor()  # an empty model says so before anything is encoded
        predictions = await self._classify(await self._asking.vectors(samples))
        self._metrics.predictions.inc(len(predictions))
        self._metrics.unknown.inc(sum(prediction.unknown for prediction in predictions))
        return as_json({"predictions": [prediction.to_dict() for prediction in predictions]})

    async def forget(self, request: Request) -> Response:
        """Remove a class."""
        return await self._edit("forget", request, shapes.Forget)

    async def rename(self, request: Request) -> Response:
        """Give a class another label. If a class has that label already, the two are joined."""
        return await self._edit("rename", request, shapes.Rename)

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
        def checked(body: Any) -> tuple[Samples, Any]:
            samples = bodies.samples_in(body, self._model, labelled=True)
            return samples, bodies.receipt_for(request, samples)

        body = await bodies.sent(request, self._model.kind)
        samples, receipt = await self._changing.run(checked, body, quick=bodies.is_small(body))
        if not self._service.was_done(receipt):
            change = Change(kind, samples.labels, await self._changing.vectors(samples), receipt)
            if await self._changing.run(self._change, change):
                self._metrics.learned.inc(len(samples.labels))
        return as_json({"learned": len(samples.labels)})

    async def _edit(self, kind: str, request: Request, shape: Any) -> Response:
        labels = list((await bodies.fields_in(request, shape)).values())
        receipt = bodies.receipt_for(request, Samples([], labels))
        await self._changing.run(self._change, Change(kind, labels, None, receipt))
        return as_json(await self._changing.run(self._service.describe))

    def _change(self, change: Change) -> bool:
        labels = bodies.labels_for(self._model, change.labels)
        return self._service.change(change._replace(labels=labels))
