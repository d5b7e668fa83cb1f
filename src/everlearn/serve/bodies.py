"""From a request's body to inputs and labels. No input is ever taken for a path or an address."""

import hashlib
import json
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ..encoders.decoding import check_pixels
from ..errors import InputError
from ..jobs.feed import typed_label
from ..labels import Label, as_label
from ..limits import MAX_BATCH, MAX_KEY_CHARACTERS, MAX_SERVED_PIXELS
from ..model import Model
from ..sorn.estimators import checks
from . import shapes
from .refusals import RefusalError

_Body = TypeVar("_Body", bound=BaseModel)
JSON_BODIES: dict[str, tuple[Any, Any]] = {
    "texts": (shapes.Texts, shapes.LabelledTexts),
    "vectors": (shapes.Vectors, shapes.LabelledVectors),
    "pictures": (None, None),
}


class Samples(NamedTuple):
    inputs: Any  # pictures' bytes, texts, or a matrix
    labels: list[Any]


async def parsed(request: Request, shape: type[_Body], expected: str = "") -> _Body:
    try:
        return shape.model_validate_json(await request.body())
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        steps = [step for step in first["loc"] if step not in ("str", "int")]
        place = "".join(f"[{step}]" if isinstance(step, int) else step for step in steps)
        cause = (
            "a label is a string or an integer" if len(steps) < len(first["loc"]) else first["msg"]
        )
        hint = expected if place.startswith("inputs[") else ""
        raise InputError(f"{place or 'the body'}: {cause}{hint}") from None


async def samples_in(request: Request, model: Model, labelled: bool) -> Samples:
    kind = model.encoder.kind
    expected = f"; this model takes {kind}"
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        samples = await _from_form(request, kind)
    elif shape := JSON_BODIES[kind][labelled]:
        body = await parsed(request, shape, expected)
        samples = Samples(body.inputs, getattr(body, "labels", []))
    else:
        raise InputError(f"the body is not multipart/form-data{expected}, uploaded as `inputs`")
    _check_count(len(samples.inputs), kind)
    if labelled and len(samples.labels) != len(samples.inputs):
        raise InputError(
            f"there are {len(samples.inputs)} inputs, but {len(samples.labels)} labels"
        )
    return samples._replace(inputs=_matrix(samples.inputs, model)) if kind == "vectors" else samples


def _check_count(count: int, kind: str) -> None:
    if not count:
        raise InputError("the request has no `inputs`")
    if count > MAX_BATCH[kind]:
        raise RefusalError(
            413, "batch_too_large", f"a batch holds at most {MAX_BATCH[kind]:,} {kind}"
        )


async def _from_form(request: Request, kind: str) -> Samples:
    if kind == "vectors":
        raise InputError("this model takes vectors, as JSON; for pictures or texts see --encoder")
    try:
        form = await request.form(max_files=MAX_BATCH[kind], max_fields=2 * MAX_BATCH[kind])
    except (HTTPException, ValueError, LookupError) as error:
        cause = getattr(error, "detail", str(error))
        if cause.startswith("Too many"):
            _check_count(MAX_BATCH[kind] + 1, kind)
        raise InputError(f"the form cannot be read: {cause}") from None
    try:
        inputs, labels = form.getlist("inputs"), form.getlist("labels")
        uploaded = [item for item in inputs if isinstance(item, UploadFile)]
        if len(uploaded) != (len(inputs) if kind == "pictures" else 0):
            wanted = "an uploaded file" if kind == "pictures" else "a plain field"
            raise InputError(f"this model takes {kind}: each of `inputs` must be {wanted}")
        if not all(isinstance(label, str) for label in labels):
            raise InputError("each of `labels` must be a plain field, not a file")
        pictures = [await upload.read() for upload in uploaded]
        for place, (picture, upload) in enumerate(zip(pictures, uploaded, strict=True)):
            check_pixels(picture, f"inputs[{place}] ({upload.filename})", MAX_SERVED_PIXELS)
        return Samples(pictures or inputs, labels)
    finally:
        await form.close()


def _matrix(rows: list[list[float]], model: Model) -> Any:
    width = getattr(model.classifier, "n_features_in_", len(rows[0]))
    for place, row in enumerate(rows):
        if len(row) != width:
            raise InputError(f"inputs[{place}]: the vector is {len(row):,} wide, not {width:,}")
    return checks.check_vectors(None, np.array(rows), model.classifier.scaling, first=True)


def labels_for(model: Model, given: list[Any]) -> list[Label]:
    """Converted to the model's kind, or refused."""
    known = model.classifier._labels.labels
    kind = type(known[0]) if known else None
    distinct = {
        value: as_label(value) if kind in (None, type(value)) else typed_label(value, kind)
        for value in dict.fromkeys(given)
    }
    model.classifier._labels.including(list(distinct.values()))
    return [distinct[value] for value in given]


def receipt_for(request: Request, samples: Samples) -> tuple[int, int] | None:
    """Of the contents and not the bytes, because a form's boundary differs at each try."""
    if (key := request.headers.get("idempotency-key")) is None:
        return None
    if not 0 < len(key) <= MAX_KEY_CHARACTERS:
        raise InputError(f"an Idempotency-Key has 1 to {MAX_KEY_CHARACTERS} characters")
    parts = [request.scope["path"], json.dumps(samples.labels), *samples.inputs]
    return _hash([key]), _hash(parts)


def _hash(parts: list[Any]) -> int:
    digest = hashlib.blake2b(digest_size=8)
    for part in parts:
        content = part.encode(errors="surrogatepass") if isinstance(part, str) else bytes(part)
        digest.update(len(content).to_bytes(8) + content)
    return int.from_bytes(digest.digest(), signed=True)
