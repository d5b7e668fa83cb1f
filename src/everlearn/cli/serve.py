from typing import Annotated, Any

from typer import Option

from . import options


@options.serves
def serve(
    lesson: Any,
    model: options.ModelPath,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any address but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8000,
    token: Annotated[
        str | None,
        Option(
            envvar="EVERLEARN_TOKEN",
            metavar="SECRET",
            help="Clients must send it as `Authorization: Bearer SECRET`.",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A public name that a proxy passes on. May be repeated."),
    ] = None,
) -> None:
    """Serve a model that learns while it answers, with a page to teach it.

    It creates MODEL if need be, for pictures unless --encoder says otherwise. Every change is on
    disk before it is acknowledged. The API is described at /docs.

    \b
      everlearn serve things.everlearn
      everlearn serve intents.everlearn --encoder minilm --port 8080
    """
    from ..serve import Access, running

    running.serve(model, lesson, host, port, Access(token or None, tuple(allow_host or ())))
