"""The network without labels as named arrays and JSON values, and back."""

from typing import TypeVar

import numpy as np

from ..sorn.codebook.growth import NONE
from ..sorn.codebook.links import Links
from ..sorn.codebook.scaling import Scaling
from ..sorn.codebook.sequence import LinkedCodebook
from ..sorn.estimators.network import ResonatorNetwork
from .state import State, dump_codebook, dump_settings, restore_codebook, restore_columns

_Network = TypeVar("_Network", bound=ResonatorNetwork)


def _in_use(codebook: LinkedCodebook) -> Links:
    return Links._make([*(a[: codebook.size] for a in codebook.links[:4]), codebook.links.misses])


def dump_network(network: ResonatorNetwork) -> State:
    network._check_settings()
    state = State({}, dump_settings(network))
    if network._learned:
        scaling, codebook = network._learned
        state.arrays["origin"] = scaling.origin
        dump_codebook(codebook, state, "codebook")
        state.arrays.update({f"links.{n}": a for n, a in _in_use(codebook)._asdict().items()})
    return state


def restore_network(kind: type[_Network], state: State) -> _Network:
    network = kind(**state.values["settings"])
    network._check_settings()
    if state.values["width"] is None:
        return network
    width = restore_columns(network, state.values)
    codebook = LinkedCodebook(width, network.max_resonators, network.scaling)
    restore_codebook(codebook, state, "codebook", 1)
    for name, array in _in_use(codebook)._asdict().items():
        array[:] = state.array(f"links.{name}", *array.shape)
    targets, counts = codebook.links.targets, codebook.links.counts
    sound = np.where(targets == NONE, counts == 0, (targets >= 0) & (targets < codebook.size))
    if not (codebook.size and sound.all()):
        raise ValueError("its links are out of range")
    network._learned = Scaling(network.scaling, state.array("origin", width).copy()), codebook
    return network
