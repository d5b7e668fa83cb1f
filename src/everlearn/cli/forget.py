from typing import Annotated

from typer import Argument

from . import options
from .output import contents, say


def forget(
    model: options.ModelPath,
    labels: Annotated[list[str], Argument(metavar="LABEL", help="The classes to remove.")],
) -> None:
    """Remove classes from a model.

    Their resonators go, and the room is free for others. This is not certified erasure: the
    model's metric keeps a trace of their spread.
    """
    from ..jobs import editing

    edited = editing.forget(model, labels)
    say(f"Forgot {', '.join(labels)}. {contents(model, edited)}")
