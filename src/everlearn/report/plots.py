"""Charts in one style, as SVG."""

import io
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .pages import data_address

# Okabe and Ito's palette, which most colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#6b7280", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def styled(axes: Axes, x_label: str, y_label: str) -> Axes:
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e7eb")
    return axes


def as_address(figure: Figure) -> str:
    figure.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    return data_address(content.getvalue(), "image/svg+xml")


def accuracy_curves(x: Sequence[int], curves: Mapping[str, Sequence[float]], x_label: str) -> str:
    figure = Figure((5, 3.5), layout="constrained")
    axes = styled(figure.subplots(), x_label, "accuracy, %")
    for place, (name, values) in enumerate(curves.items()):
        colour, percents = COLOURS[place % len(COLOURS)], [100 * value for value in values]
        axes.plot(x, percents, "o-", label=name, color=colour, zorder=20 - place, markersize=4)
    axes.set(ylim=(-3, 103), xticks=x[:: len(x) // 12 + 1])
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9, columnspacing=1)
    return as_address(figure)
