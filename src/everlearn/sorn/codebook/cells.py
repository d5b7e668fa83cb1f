"""In a large codebook, crowded labels are divided by planes, so that a step scans few resonators.

A sample then misses a match that lies just across a plane. The planes are not saved.
"""

import numpy as np

from ...compiled import Array
from .growth import EMPTY_CELL, NONE, Arrays

# Up to this budget the search is exact.
LARGEST_UNDIVIDED = 20_000
MOST_IN_CELL = 96
UNDIVIDED = np.iinfo(np.int64).max
_POWER_STEPS = 3


def most_in_cell(budget: int, labels: int, size: int) -> int:
    """Some cell must always have two resonators to join, and so there must be far fewer cells."""
    divides = budget > LARGEST_UNDIVIDED and labels + max(size, budget) // 32 <= budget // 2
    return MOST_IN_CELL if divides else UNDIVIDED


def with_room(book: Arrays, labels: int) -> Arrays:
    """For so many labels, and for one more fork."""
    forks = int(book.clock[0]["forks"]) + 1
    if len(book.planes) < forks:
        book = book._replace(planes=np.pad(book.planes, ((0, forks), (0, 0))))
    if len(book.cells) < (needed := 3 * max(labels, forks)):
        book = book._replace(cells=np.append(book.cells, np.full(needed, EMPTY_CELL)))
    return book


def divide_crowded(book: Arrays) -> Arrays:
    clock = book.clock[0]
    while len(crowded := np.flatnonzero(book.cells["members"] > clock["most_in_cell"])):
        for cell in crowded.tolist():
            _divide(book := with_room(book, 0), cell)
    clock["crowded"] = 0
    return book


def _divide(book: Arrays, cell: int) -> None:
    """Into halves, across the direction in which its resonators differ most."""
    clock, following = book.clock[0], book.slots["next"]
    members = np.full(book.cells["members"][cell], book.cells["head"][cell])
    for place in range(1, len(members)):
        members[place] = following[members[place - 1]]
    normal = _widest_direction(book.means[members] * book.scale) * book.scale
    along = book.means[members] @ normal
    order, half, fork = np.argsort(along, kind="stable"), len(members) // 2, int(clock["forks"])
    book.planes[fork] = np.append(normal, along[order[half - 1 : half + 1]].mean())
    book.cells[cell] = NONE, 0, fork
    for side, slots in enumerate(np.split(members[order], [half]), 3 * fork + 1):
        slots.sort()
        book.slots["cell"][slots], following[slots] = side, np.append(slots[1:], NONE)
        book.cells[side] = slots[0], len(slots), NONE
    clock["forks"] += 1


def _widest_direction(rows: Array) -> Array:
    centred = rows - rows.mean(axis=0)
    centred /= max(np.abs(centred).max(), 1e-30)
    direction = centred[np.einsum("ij,ij->i", centred, centred).argmax()]
    for _ in range(_POWER_STEPS):
        direction = (centred @ direction) @ centred
        direction /= max(np.linalg.norm(direction), 1e-30)
    return np.asarray(direction)
