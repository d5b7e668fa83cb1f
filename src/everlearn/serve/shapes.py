"""The bodies of requests and answers."""

from functools import cache
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, StrictStr, create_model

from ..kinds import Kind

Label = StrictStr | StrictInt | StrictBool


@cache
def samples(kind: Kind, labelled: bool) -> type[BaseModel]:
    """Of a kind that is sent as JSON."""
    item, label = kind.example
    one = Annotated[kind.in_json, Field(fail_fast=True)] if isinstance(item, list) else kind.in_json
    inputs = Field(min_length=1, fail_fast=True, examples=[[item]])
    labels = Field(description="One for each input.", fail_fast=True, examples=[[label]])
    fields: dict[str, Any] = {"inputs": (list[one], inputs)}  # type: ignore[valid-type]
    fields |= {"labels": (list[Label], labels)} if labelled else {}
    config = ConfigDict(strict=True, allow_inf_nan=False)
    return create_model("Labelled" * labelled + kind.name.title(), __config__=config, **fields)


class Forget(BaseModel):
    label: Label = Field(examples=["mug"])


class Rename(BaseModel):
    old: Label = Field(examples=["cup"])
    new: Label = Field(examples=["mug"])


class Learned(BaseModel):
    learned: int = Field(description="The samples in the request.")


class Guess(BaseModel):
    label: Label
    confidence: float = Field(description="From 0 to 1.")


class Prediction(Guess):
    unknown: bool = Field(description="It is unlike every class. `label` is still the best guess.")
    novelty: float = Field(description="Higher is stranger.")
    top: list[Guess] = Field(description="The five likeliest classes.")


class Predictions(BaseModel):
    predictions: list[Prediction]


class ClassInfo(BaseModel):
    label: Label
    samples: int
    resonators: int


class Info(BaseModel):
    format_version: int
    encoder: str
    samples: int
    resonators: int
    readout: str = Field(description='"consolidated", or "vote" while learning goes on.')
    classes: list[ClassInfo]
    settings: dict[str, Any]
    column_kinds: dict[str, str] = Field(description="Of a table model, by column.")


class Cause(BaseModel):
    code: str
    message: str


class Error(BaseModel):
    error: Cause


def documented(body: type[BaseModel]) -> dict[str, Any]:
    """As OpenAPI describes it."""
    return {"application/json": {"schema": body.model_json_schema()}}


def documented_samples(kind: Kind, labelled: bool) -> dict[str, Any]:
    if kind.in_json:
        return documented(samples(kind, labelled))
    fields = {"inputs": {"type": "string", "format": "binary"}, "labels": {"type": "string"}}
    names = list(fields)[: 1 + labelled]
    properties = {name: {"type": "array", "minItems": 1, "items": fields[name]} for name in names}
    schema = {"type": "object", "required": names, "properties": properties}
    return {"multipart/form-data": {"schema": schema}}
