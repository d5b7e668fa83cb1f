"""One `everlearn bench` command: its records, and how they are shown."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..folders import cache_folder
from . import datasets, results
from .journal import Journal, digest
from .methods import METHODS
from .running import look_up, run
from .scenarios import SCENARIOS
from .studies import STUDIES, Trial

Record = dict[str, Any]


@dataclass(frozen=True)
class Request:
    name: str
    methods: list[str]
    seeds: int
    settings: dict[str, Any]
    flags: dict[str, bool]

    def records(self, save_to: Path | None) -> Iterator[Record]:
        look_up(self.name, {**SCENARIOS, **STUDIES}, "scenario")
        journal = Journal(cache_folder() / "runs" / digest([astuple(self), datasets.folder()]))
        for record in self._study(journal) if self.name.lower() in STUDIES else self._runs(journal):
            if save_to:
                results.save(save_to, record)
            yield record
        journal.clear()

    def _runs(self, journal: Journal) -> Iterator[Record]:
        chosen = [look_up(name, METHODS, "method") for name in self.methods or ["everlearn"]]
        for method in chosen:
            result = run(
                self.name, method, self.seeds, settings=self.settings, journal=journal, **self.flags
            )
            yield self._recorded(result.to_dict(), "--method", method.name)

    def _study(self, journal: Journal) -> Iterator[Record]:
        if self.methods or self.settings:
            raise InputError(f"{self.name} is a study, which chooses its own methods and settings")
        study = STUDIES[self.name.lower()]
        trial = Trial(self.seeds, self.flags["validation"], self.flags["quick"], journal)
        panels = [vars(panel) for panel in study.load()(trial)]
        yield self._recorded({"study": self.name.lower(), "title": study.title, "panels": panels})

    def _recorded(self, record: Record, *words: str) -> Record:
        command = ["everlearn", "bench", self.name, *words]
        command += ["--seeds", str(self.seeds)] if self.seeds > 1 else []
        for name, value in self.settings.items():
            command += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
        command += [f"--{name.replace('_', '-')}" for name, given in self.flags.items() if given]
        return {**record, "validation": self.flags["validation"], "command": shlex.join(command)}


def catalogue() -> dict[str, dict[str, str]]:
    return {
        "scenarios": {name: scenario.description for name, scenario in SCENARIOS.items()},
        "studies": {name: study.title for name, study in STUDIES.items()},
        "methods": {
            name: method.description + (f" (gets {', '.join(method.gets)})" if method.gets else "")
            for name, method in METHODS.items()
        },
    }


def percent(record: Record, key: str) -> str:
    if record[key] is None:
        return "-"
    deviation = record.get(f"{key}_deviation") if record["seeds"] > 1 else None
    return f"{100 * record[key]:.1f}" + ("" if deviation is None else f" ± {100 * deviation:.1f}")


def as_table(records: list[Record]) -> tuple[list[str], list[list[str]]]:
    if "study" in records[0]:
        return ["series", "at", "value"], [
            [f"{panel['y']}: {name}", str(x), f"{y:.4g}"]
            for panel in records[0]["panels"]
            for name, points in panel["series"].items()
            for x, y in points
        ]
    rows = [_cells(record) for record in records]
    shown = [name for name in rows[0] if any(row[name] != "-" for row in rows)]
    return shown, [[row[name] for name in shown] for row in rows]


def _cells(record: Record) -> dict[str, str]:
    return {
        "method": record["method"],
        "accuracy %": percent(record, "accuracy"),
        "forgetting": percent(record, "forgetting"),
        "running average": percent(record, "running_accuracy"),
        "each task just learned": just_learned(record["just_learned"]),
        "calibration error": percent(record, "calibration_error"),
        "known flagged": percent(record, "known_flagged"),
        "strangers flagged": percent(record, "strangers_flagged"),
        "unknown AUROC": percent(record, "unknown_auroc"),
        "MB": f"{record['bytes'] / 1e6:.2f}",
        "samples/s": f"{record['samples_per_second']:,.0f}",
        "gets": ", ".join(record["gets"]) or "-",
    }


def just_learned(accuracies: list[float]) -> str:
    if None in accuracies:
        return "-"
    if len(accuracies) > 5:
        return f"{100 * min(accuracies):.0f} to {100 * max(accuracies):.0f}"
    return " ".join(f"{100 * accuracy:.0f}" for accuracy in accuracies)


def write_report(path: Path, records: list[Record]) -> None:
    from ..report import pages, panels
    from ..report.plots import as_address

    first = records[0]
    figures = [panels.draw(first["panels"])] if "study" in first else panels.of_runs(records)
    pages.write_page(
        path,
        "bench.html",
        title=first.get("title") or SCENARIOS[first["scenario"]].description,
        table=as_table(records),
        charts=[as_address(figure) for figure in figures],
        commands=[record["command"] for record in records],
    )
