"""What the forward passes since the last step have shown."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor

from .answers import Answers
from .guard import Note
from .layers import Call, Dense, Table
from .padding import Padding


@dataclass
class Report:
    """A step's passes, on one replica or on all."""

    samples: int = 0
    finite: bool = True
    last_layer: str | None = None
    diverges: bool = False  # whether a replica's state may differ from the others'
    last_inputs: list[Tensor] = field(default_factory=list)  # a few rows of that layer's
    signatures: list[Tensor] = field(default_factory=list)
    misses: list[tuple[float, int]] = field(default_factory=list)  # shares of so many samples
    notes: dict[str, list[Note]] = field(default_factory=dict)

    def add(self, other: "Report", device: torch.device) -> None:
        self.samples += other.samples
        self.finite &= other.finite
        self.last_layer = other.last_layer if self.last_layer is None else self.last_layer
        self.signatures += [rows.to(device) for rows in other.signatures]
        self.misses += other.misses
        self.diverges |= other.diverges
        self.last_inputs += [rows.to(device) for rows in other.last_inputs]
        for name, notes in other.notes.items():
            self.notes.setdefault(name, []).extend([x.to(device) for x in note] for note in notes)


class Passes:
    """A pass ends when the hook that began it is called again."""

    def __init__(self, signs: bool):
        self.count, self._signs = 0, signs
        self._report, self._opener = Report(), object()
        self._answered: list[tuple[Answers, int]] = []
        # NaN spreads, so it is looked for only in each pass's first inputs and last outputs.
        self._ends: list[Tensor] = []
        self._called: set[object] = set()
        self._begin()

    def enter(self, hook: object) -> bool:
        """False for a call that gradient checkpointing repeats in the backward pass."""
        if torch._C._current_graph_task_id() == -1:
            self._called.add(hook)
        elif hook in self._called:
            return False
        if not self.count or hook is self._opener:
            self._finish()
            self.count, self._opener = self.count + 1, hook
        return True

    def note(self, layer: Dense, call: Call, guarded: bool) -> None:
        """The samples are counted at a pass's tokens, or else at its first guarded layer."""
        rank = int(guarded)
        if isinstance(layer, Table):
            ids = layer.inputs(call)
            rank = ids.numel() + 1 if ids.ndim > 1 else 0
        if self._entry is None or (self._entry[0] != 1 and rank > self._entry[0]):
            self._entry = rank, layer, call
        if self._batch is None and layer.knows_batch:
            self._batch = len(layer.inputs(call))
        if self._last is None or torch._C._current_graph_task_id() == -1:
            self._last = layer, call

    def await_gradient(self, call: Call) -> None:
        self._answers = Answers(call.given[0], call.output)

    def report(self) -> Report:
        self._finish()
        report, shares = self._report, [(a.wrong_share(), n) for a, n in self._answered]
        report.misses = [(share, samples) for share, samples in shares if share is not None]
        report.last_inputs = [answers.inputs for answers, _ in self._answered]
        report.finite = all(map(math.isfinite, self._ends))
        return report

    def _begin(self) -> None:
        self.padding = Padding()
        self._entry: tuple[int, Dense, Call] | None = None
        self._last: tuple[Dense, Call] | None = None
        self._batch: int | None = None
        self._answers: Answers | None = None

    def _finish(self) -> None:
        if self._entry and self._last:
            (_, layer, call), (last, last_call) = self._entry, self._last
            outputs = Dense.outputs(last, last_call)
            outputs = outputs if isinstance(outputs, Tensor) else last.outputs(last_call)
            batch = self._batch or (len(outputs) if outputs.ndim == 2 else None)
            samples, real = layer.samples(call, batch)
            self._report.samples += len(samples)
            self._report.last_layer = last.name
            self._ends += [values.sum(dtype=torch.float32) for values in (samples, outputs)]
            if self._signs:
                self._report.signatures.append(layer.signature(samples, real).detach())
            if self._answers:
                self._answered.append((self._answers, len(samples)))
        self._begin()
