"""Filling the places in the pages that are marked `<!-- KIND NAME -->` ... `<!-- end -->`."""

import html
import importlib
import re

import typer.main

from everlearn.cli import app

from .records import ROOT, Records

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PLACE = re.compile(r"<!-- (table|plot|help) (\S+) -->\n.*?<!-- end -->", re.DOTALL)


def filled(page):
    def fill(place):
        kind, name = place.groups()
        records = Records()
        body = _FILLERS[kind](records, name)
        if records.commands() and page.name != "README.md":
            body += f"\n\n{_folded(records.commands())}"
        return f"<!-- {kind} {name} -->\n\n{body}\n\n<!-- end -->"

    return PLACE.sub(fill, page.read_text("utf-8"))


def _table(records, name):
    module, function = name.split(".")
    header, *rows = getattr(importlib.import_module(f"{__package__}.{module}"), function)(records)
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _plot(records, study):
    return f"![{records.panels(study)[0]['y']}](plots/{study}.svg)"


def _help(_, __):
    root, sections = typer.main.get_command(app), []
    parent = root.make_context("everlearn", ["info"], terminal_width=96, resilient_parsing=True)
    for name, command in root.commands.items():
        text = command.get_help(command.make_context(name, [], parent, resilient_parsing=True))
        sections.append(f"## {name}\n\n```text\n{text}\n```")
    return "\n\n".join(sections)


def _folded(commands):
    lines = [f"<code>{html.escape(command)}</code>" for command in commands]
    if len(lines) == 1:
        return f"<p>From {lines[0]}</p>"
    return "<details><summary>Commands</summary>\n{}\n</details>".format("<br>\n".join(lines))


_FILLERS = {"table": _table, "plot": _plot, "help": _help}
