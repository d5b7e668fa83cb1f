import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from . import options
from .output import log, say, say_json, table


def _settings(typed: list[str] | None) -> dict[str, Any]:
    settings = {}
    for name, equals, value in (text.partition("=") for text in typed or ()):
        if not equals:
            raise BadParameter(f"give --set as NAME=VALUE, not {name!r}")
        try:
            settings[name.replace("-", "_")] = json.loads(value.lower().replace("none", "null"))
        except ValueError:
            settings[name.replace("-", "_")] = value
    return settings


def bench(
    scenario: Annotated[
        str | None, Argument(metavar="SCENARIO", help="A scenario or a study; see --list.")
    ] = None,
    more: Annotated[
        list[str] | None, Argument(metavar="METHOD", help="More methods.", hidden=True)
    ] = None,
    method: Annotated[
        list[str] | None,
        Option("--method", "-m", metavar="M...", help="The methods. By default everlearn."),
    ] = None,
    seeds: Annotated[int, Option(min=1, metavar="N", help="The runs to average.")] = 1,
    as_json: Annotated[bool, Option("--json", help="A line of JSON for each method.")] = False,
    report: options.Report = None,
    show_list: Annotated[
        bool, Option("--list", help="Show the scenarios, studies and methods.")
    ] = False,
    setting: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A setting of the methods. May be repeated."),
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="First choose each rival's settings on the validation split.")
    ] = False,
    validation: Annotated[
        bool, Option("--validation", help="Score held-out training rows, not the test rows.")
    ] = False,
    quick: Annotated[bool, Option("--quick", help="Use a small part of the data.")] = False,
    final_only: Annotated[
        bool, Option("--final-only", help="Score only at the end: faster, but no forgetting.")
    ] = False,
    save: Annotated[
        Path | None,
        Option(metavar="FILE.jsonl", help="Keep each result here, with its command."),
    ] = None,
) -> None:
    """Compare methods on a benchmark, or repeat one of the papers' studies.

    Data is read from the folder that EVERLEARN_DATA names, or else downloaded and embedded once.
    After an interruption, the same command resumes.

    \b
      everlearn bench split-cifar100 --method everlearn ncm slda knn finetune
      everlearn bench split-mnist --method subspace neo sgd --seeds 5 --report neo.html
      everlearn bench accuracy-by-bytes --report bytes.html
    """
    if not scenario and not show_list:
        raise BadParameter("give a SCENARIO, or --list")
    settings = _settings(setting)
    from ..bench import requests
    from ..report import pages

    if not scenario or show_list:
        _list(requests.catalogue(), as_json)
        return
    for path in filter(None, (report, save)):
        pages.check_destination(path)
    methods = [name for given in (method or []) + (more or []) for name in given.split(",") if name]
    flags = {"tune": tune, "validation": validation, "quick": quick, "final_only": final_only}
    request = requests.Request(scenario, methods, seeds, settings, flags)
    records = []
    for record in request.records(save):
        records.append(record)
        if as_json:
            say_json(record)
        else:
            log.info(f"finished: {scenario} {record.get('method', '')}")
    if not as_json:
        header, rows = requests.as_table(records)
        table(header, rows, figures=range(1, len(header) - (header[-1] == "gets")))
    if report:
        requests.write_report(report, records)
        log.info(f"wrote {report}")


def _list(catalogue: dict[str, dict[str, str]], as_json: bool) -> None:
    if as_json:
        say_json(catalogue)
        return
    for kind, entries in catalogue.items():
        table((kind, ""), [(f"  {name}", text) for name, text in entries.items()], figures=())
        say("")
