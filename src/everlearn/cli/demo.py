import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from .output import log, say


def demo(
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for the report and the model.")
    ] = Path("everlearn-demo"),
) -> None:
    """See it work, offline and in under a minute.

    Teaches handwritten digits one class at a time, beside an ordinary online learner that forgets
    them, and writes an HTML report.
    """
    from ..jobs.demo import ONLINE, OURS, RETRAINED, Demo
    from ..report.demo import write_report

    run, stages, names = Demo(out), [], (OURS, ONLINE, RETRAINED)
    log.info("The first run after installing compiles the learner, which takes a while.")
    say("Accuracy on all digits so far, as they arrive one class at a time:")
    say("  ".join(("digits", *names)))
    for stage in run.stages():
        stages.append(stage)
        figures = (f"{stage.accuracy[name]:{len(name)}.1%}" for name in names)
        say("  ".join((f"0 to {stage.digit}", *figures)))
    write_report(report := out / "report.html", run, stages)
    say("")
    say(f"Report: {report}")
    say(f"Next:   everlearn evaluate {shlex.join([str(run.model_path), str(run.test_path)])}")
