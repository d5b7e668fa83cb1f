"""How far a protected network's training has come."""

from dataclasses import dataclass, field

Snapshot = tuple[int, dict[str, dict[str, int]]]  # the samples so far, and each layer's counts

_MOST_HISTORY = 200
# Batch norms keep their statistics from the first boundary, or from a window after so many steps.
_SETTLING_STEPS = 200


@dataclass
class Clock:
    """In samples, unless named otherwise."""

    total: int = 0
    window: int = 0
    task: int = 0  # since the last boundary, given or noticed
    remembered: int = 0  # shown without training, and not in the total
    steps: int = 0
    windows: int = 0
    shifts: int = 0
    last_layer: str | None = None  # where the latest pass ended
    history: list[Snapshot] = field(default_factory=list)

    @property
    def holds_statistics(self) -> bool:
        settled = self.windows > 0 and self.steps >= _SETTLING_STEPS
        return settled or self.task < self.total + self.remembered

    def advance(self, samples: int, last_layer: str | None) -> None:
        if samples:
            self.steps, self.last_layer = self.steps + 1, last_layer
            self.total += samples
            self.window += samples
            self.task += samples

    def record(self, window: Snapshot) -> None:
        self.windows += 1
        if len(self.history) == _MOST_HISTORY:
            del self.history[1::2]
        self.history.append(window)
