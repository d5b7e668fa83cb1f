from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .output import contents, counted, say


def merge(
    out: Annotated[
        Path, Argument(metavar="OUT", help="The file to write; it may be one of the models.")
    ],
    models: Annotated[
        list[Path], Argument(metavar="MODEL", help="The models to join.", readable=False)
    ],
    force: Annotated[bool, Option("--force", help="Overwrite another file at OUT.")] = False,
) -> None:
    """Join models that learned different samples.

    They need the same encoder, scaling and kind of label. The result has the first one's settings.

    \b
      everlearn merge all.everlearn monday.everlearn tuesday.everlearn
    """
    from ..jobs import editing

    merged = editing.merge(out, models, force)
    say(f"Merged {counted(len(models), 'model')}. {contents(out, merged)}")
