"""A protector's state, as a table and as a plot."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import nn

from .checkpoint import bytes_in
from .guard import Guard

_MOST_LAYERS_PLOTTED = 12
_COLOURS = "#0072b2", "#d55e00", "#6b7280"  # most colour-blind readers can tell them apart


@dataclass(frozen=True, repr=False)
class Summary:
    """It prints as a table. `layers` maps each name to its kind, its counts and its bytes."""

    layers: dict[str, dict[str, Any]]
    bytes: int
    network_bytes: int
    samples: int
    windows: int
    shifts: int
    unprotected: list[str]

    @property
    def memory_ratio(self) -> float:
        """The network with its protection, over the bare network (the paper's Eq. 9)."""
        return 1 + self.bytes / self.network_bytes

    def __repr__(self) -> str:
        columns = list(dict.fromkeys(key for layer in self.layers.values() for key in layer))
        rows = [["layer", *columns]] + [
            [name, *(str(layer.get(key, "")) for key in columns)]
            for name, layer in self.layers.items()
        ]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines.append(
            f"{self.bytes:,} bytes held, {self.memory_ratio:.2f} times the bare network; samples: "
            f"{self.samples:,}, windows: {self.windows:,}, shifts noticed: {self.shifts:,}"
        )
        if not self.windows:
            lines.append("nothing is protected yet: no window has ended")
        return "\n".join(lines + [f"not protected: {name}" for name in self.unprotected])


def of(
    network: nn.Module, guards: Mapping[str, Guard], clock: Any, unprotected: list[str], more: int
) -> Summary:
    layers: dict[str, dict[str, Any]] = {
        name: {"kind": guard.layer.kind, **guard.counts(), "bytes": bytes_in(guard.state)}
        for name, guard in guards.items()
    }
    held = more + sum(layer["bytes"] for layer in layers.values())
    bare = sum(parameter.nbytes for parameter in network.parameters())
    return Summary(layers, held, bare, clock.total, clock.windows, clock.shifts, unprotected)


def plot(history: list[tuple[int, dict[str, dict[str, int]]]], path: Any) -> Any:
    from matplotlib.figure import Figure

    latest = {name: counts for name, counts in history[-1][1].items() if counts}
    names = list(latest)[:: len(latest) // _MOST_LAYERS_PLOTTED + 1]
    figure = Figure((7, 0.9 + 1.5 * len(names)), layout="constrained")
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(panels, names, strict=True):
        known = [(samples, layers[name]) for samples, layers in history if name in layers]
        curves = [[counts[key] for _, counts in known] for key in latest[name]]
        x = [samples for samples, _ in known]
        axes.stackplot(x, curves, labels=list(latest[name]), colors=_COLOURS, step="post")
        axes.set(xlabel="samples" if axes is panels[-1] else "", ylabel="count")
        axes.spines[["top", "right"]].set_visible(False)
        axes.margins(0)
        axes.set_title(f"layer {name}", loc="left", fontsize=10, parse_math=False)
    labelled = panels[0].get_legend_handles_labels()
    figure.legend(*labelled, loc="outside upper center", ncols=3, frameon=False)
    if path is not None:
        figure.savefig(path)
    return figure
