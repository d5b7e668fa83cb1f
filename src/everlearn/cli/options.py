"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from ..sources.samples import Reading


class Scaling(StrEnum):
    unit = "unit"
    standard = "standard"
    none = "none"


class Precision(StrEnum):
    auto = "auto"
    float32 = "float32"


class Decimal(StrEnum):
    point = "."
    comma = ","


def _rate(value: float | None) -> float | None:
    if value is not None and not 0 <= value < 1:
        raise BadParameter("give a share from 0 to under 1, such as 0.05")
    return value


SOURCE_HELP = (
    "A folder with a subfolder for each class; picture files; a table (CSV, TSV, JSON Lines, "
    "Parquet) of texts, picture paths or numbers; an .npy of vectors; or an .npz with x and y."
)
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="The model file.", readable=False)]
Sources = Annotated[list[Path], Argument(metavar="SOURCE", help=SOURCE_HELP, readable=False)]
AsJson = Annotated[bool, Option("--json", help="Answer in JSON.")]
Strict = Annotated[
    bool, Option("--strict", help="Stop at an unreadable picture or an incomplete row.")
]
OneLabel = Annotated[
    str | None, Option("--label", metavar="LABEL", help="The class of everything in the sources.")
]
Device = Annotated[
    str | None,
    Option("--device", metavar="DEVICE", help="cpu, cuda, cuda:1 or mps. By default a GPU if any."),
]
PrecisionChoice = Annotated[
    Precision, Option(help="The encoder's. auto is faster: 8 bits on a CPU, float16 on a GPU.")
]
MaxResonators = Annotated[
    int | None, Option(min=1, metavar="N", help="The model's size. A new model has 8000.")
]
Encoder = Annotated[
    str | None,
    Option(
        "--encoder",
        metavar="NAME",
        help="dinov2-small (the default for pictures), dinov2-small-fast, resnet18, minilm (for "
        "texts), vectors, a Hugging Face id or a folder. A model keeps its first encoder.",
    ),
]
ScalingChoice = Annotated[
    Scaling | None,
    Option(help="unit for embeddings (the default), standard for a table of numbers."),
]
MovedEncoder = Annotated[
    str | None, Option("--encoder", metavar="FOLDER", help="Where the model's encoder is now.")
]
FalseUnknownRate = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        callback=_rate,
        help="The share of known classes' inputs that may be called unknown. A new model has 0.05.",
    ),
]
HalfLife = Annotated[
    float | None,
    Option(min=1, metavar="SAMPLES", help="Let old samples fade, for streams that drift."),
]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Also write a report.", readable=False)
]


def given(**settings: Any) -> dict[str, Any]:
    """The settings that the user typed, as plain values."""
    return {name: getattr(v, "value", v) for name, v in settings.items() if v is not None}


def _column(*flags: str, help: str) -> Any:
    return Option(*flags, metavar="NAME", help=help)


def _table_options(
    text_column: Annotated[
        str | None,
        _column("--text-column", "--input-column", help="The column of texts, paths or vectors."),
    ] = None,
    label_column: Annotated[str | None, _column(help="The column of labels.")] = None,
    ignore_column: Annotated[
        list[str] | None, _column(help="A column to leave out. May be repeated.")
    ] = None,
    no_header: Annotated[
        bool, Option("--no-header", help="The table has no header: its columns are 1, 2, ...")
    ] = False,
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="A table's encoding if not Unicode, such as cp1252."),
    ] = None,
    decimal: Annotated[Decimal | None, Option(help="The decimal mark, if in doubt.")] = None,
) -> Reading:
    return Reading(
        text_column=text_column,
        label_column=label_column,
        ignored_columns=ignore_column or (),
        has_header=not no_header,
        encoding=encoding,
        decimal=decimal and decimal.value,
    )


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for tables. It receives them together, as `reading`."""
    shared = inspect.signature(_table_options).parameters
    own = [p for name, p in inspect.signature(command).parameters.items() if name != "reading"]

    @functools.wraps(command)
    def with_reading(**values: Any) -> None:
        command(_table_options(**{name: values.pop(name) for name in shared}), **values)

    parameters = [*own, *shared.values()]
    vars(with_reading)["__signature__"] = inspect.Signature(parameters)
    with_reading.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_reading
