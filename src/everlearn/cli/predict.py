import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from ..sources.samples import Reading
from . import options
from .output import counted, log, padded, say, say_json

_VOTERS_SHOWN = 5


@options.reads_tables
@options.asks
def predict(
    lesson: Any,
    reading: Reading,
    model: options.ModelPath,
    sources: Annotated[
        list[Path] | None,
        Argument(
            metavar="SOURCE",
            help="Pictures, folders of them, tables, a .txt with one text a line, .npy or .npz.",
            readable=False,
        ),
    ] = None,
    text: Annotated[
        list[str] | None, Option("--text", metavar="TEXT", help="A text. May be repeated.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="One JSON prediction a line.")] = False,
    explain: Annotated[bool, Option("--explain", help="Show the resonators that decided.")] = False,
) -> None:
    """Classify inputs, or call them unknown.

    An input that is unlike every class shows as "unknown", with the best guess in brackets.

    \b
      everlearn predict things.everlearn new.jpg holiday/
      everlearn predict intents.everlearn --text "my card has not come" --explain
    """
    if not sources and not text:
        raise BadParameter("give a SOURCE or --text")
    from ..jobs import predicting
    from ..jobs.feed import Feed

    loaded = predicting.load_taught(model, lesson)
    opened = predicting.sources_for(
        loaded, sources or [], replace(reading, labelled=False), text or []
    )
    feed = Feed(loaded, strict=lesson.strict or not sources)
    width = min(64, max(len(f"unknown ({label})") for label in loaded.classes))
    # On a terminal the answers themselves show the progress.
    answers = predicting.answers(loaded, feed, opened, None if sys.stdout.isatty() else "Reading")
    for number, (name, _, vector, prediction, _) in enumerate(answers):
        voters = loaded.explain_embedded(vector) if explain else []
        if as_json:
            more = {"explanation": [asdict(voter) for voter in voters]} if explain else {}
            say_json({"input": name, **prediction.to_dict(), **more})
            continue
        if not number:
            say(f"{padded('label', width)}  confidence  input")
        label = f"unknown ({prediction.label})" if prediction.unknown else prediction.label
        say(f"{padded(label, width)}  {prediction.confidence:10.1%}  {name[:300]}")
        for voter in voters[:_VOTERS_SHOWN]:
            say(
                f"    {voter.share:6.1%} from a resonator of {voter.label}: "
                f"{counted(round(voter.count), 'sample')}, at distance {voter.distance:.3g}"
            )
    if feed.skipped:
        log.info(f"skipped {counted(feed.skipped, 'input')}")
