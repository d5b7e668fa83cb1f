"""What every source gives, and how it is asked to read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import ContentError, EverlearnError, FileError, one_line

if TYPE_CHECKING:  # the command imports this file even for its help
    from ..kinds import Kind


class Batch(NamedTuple):
    inputs: Any  # picture paths or bytes, texts, or a matrix
    labels: Sequence[Any] | None
    places: Sequence[str]  # where each input is, for messages
    skipped: Sequence[str] = ()  # a message for each sample that was left out
    times: Sequence[float] | None = None  # of a video's frames, in seconds


@dataclass(frozen=True)
class Source:
    name: str
    kind: "Kind"
    batches: Callable[[], Iterator[Batch]]  # each call reads from the start
    size: int | None = None  # where it is known without reading
    columns: list[str] | None = None  # of a table of numbers; empty when it has no header
    is_video: bool = False


@dataclass(frozen=True)
class Reading:
    """The user's choices, and what is known of the model that the samples are for."""

    labelled: bool = True
    label: str | None = None  # for all samples
    text_column: str | None = None
    label_column: str | None = None
    ignored_columns: Sequence[str] = ()
    has_header: bool = True
    encoding: str | None = None
    decimal: str | None = None
    in_time: bool = False  # whether samples are steps, which makes a GIF a video
    fps: float | None = None
    model_kind: "Kind | None" = None
    model_columns: Sequence[str] = ()

    @property
    def needs_labels(self) -> bool:
        return self.labelled and self.label is None


@contextmanager
def opening(path: Path, kind: str, *damage: type[Exception]) -> Iterator[None]:
    """Report another library's errors as faults of this file."""
    try:
        yield
    except EverlearnError:
        raise
    except UnicodeError as error:
        tried = getattr(error, "encoding", "Unicode").upper()
        raise ContentError(
            f"{path}: is not {tried} text; name its encoding, such as --encoding cp1252 for Excel "
            "on Windows"
        ) from error
    except damage as error:
        raise ContentError(f"{path}: not a readable {kind}: {one_line(error)}") from error
    except OSError as error:
        raise FileError(f"{path}: cannot be read: {one_line(error)}") from error
