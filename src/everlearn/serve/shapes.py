"""The bodies of requests and answers."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, Strict, StrictInt, StrictStr

Label = StrictStr | StrictInt
Vector = Annotated[list[Annotated[FiniteFloat, Strict()]], Field(min_length=1, fail_fast=True)]
Labels = Annotated[list[Label], Field(description="One for each input.", fail_fast=True)]


class Texts(BaseModel):
    inputs: list[StrictStr] = Field(
        min_length=1, fail_fast=True, examples=[["my card has not come"]]
    )


class Vectors(BaseModel):
    inputs: list[Vector] = Field(min_length=1, fail_fast=True, examples=[[[0.9, 0.1, 0.3]]])


class LabelledTexts(Texts):
    labels: Labels = Field(examples=[["card_arrival"]])


class LabelledVectors(Vectors):
    labels: Labels = Field(examples=[["east"]])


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


class Cause(BaseModel):
    code: str
    message: str


class Error(BaseModel):
    error: Cause


def documented(body: type[BaseModel] | None, labelled: bool = False) -> dict[str, Any]:
    """OpenAPI's description of a JSON body, or without one of a form with pictures."""
    if body:
        return {"application/json": {"schema": body.model_json_schema()}}
    fields = {"inputs": {"type": "string", "format": "binary"}, "labels": {"type": "string"}}
    names = list(fields)[: 1 + labelled]
    properties = {name: {"type": "array", "minItems": 1, "items": fields[name]} for name in names}
    schema = {"type": "object", "required": names, "properties": properties}
    return {"multipart/form-data": {"schema": schema}}
