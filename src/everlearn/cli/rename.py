from typing import Annotated

from typer import Argument

from . import options
from .output import contents, say


def rename(
    model: options.ModelPath,
    old: Annotated[str, Argument(metavar="OLD", help="The class's label now.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new label.")],
) -> None:
    """Give a class another label.

    If a class has that label already, the two become one, which cannot be undone.
    """
    from ..jobs import editing

    edited, joined = editing.rename(model, old, new)
    say(f"{'Joined' if joined else 'Renamed'} {old} to {new}. {contents(model, edited)}")
