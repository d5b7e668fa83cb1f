"""The public estimators: the networks of `sorn`, joined to the model file."""

from typing import Any, Self

from . import storage
from .errors import ContentError
from .sorn.classifier import ResonatorClassifier
from .sorn.network import ResonatorNetwork
from .sorn.network_state import dump_network, restore_network
from .sorn.state import State, dump_classifier, restore_classifier


def read_state(path: storage.PathLike, kind: str) -> State:
    state = State(*storage.read(path))
    if (found := state.values.get("kind")) != kind:
        raise ContentError(f"{path}: holds a {found}, not a {kind}")
    return state


class SORNClassifier(ResonatorClassifier):
    """Learns labelled vectors in one pass, and takes new classes at any time.

    It holds at most `max_resonators` resonators, each the mean of some samples of one class.
    This is a repair of the SORN paper's network, not its algorithm as printed.

    Parameters
    ----------
    max_resonators
        The budget. Lowering it on a trained model joins resonators at once.
    false_unknown_rate
        The share of known classes' inputs that `is_unknown` may flag.
    scaling
        "unit" for embeddings, "standard" for columns of different units, or "none".
    readout
        "auto" uses the consolidated readout while it is current. "vote" always votes.
    half_life
        In samples. When set, old samples fade, so that labels can change their meaning.

    Examples
    --------
    >>> classifier = SORNClassifier().partial_fit([[1, 0], [0, 1]], ["east", "north"])
    >>> classifier.partial_fit([[-1, 0]], ["west"]).predict([[-0.9, 0.2]]).tolist()
    ['west']
    """

    # The encoder of the `Model` file that this was loaded from, and the lineage that it had then.
    _loaded_encoder: tuple[dict[str, Any], frozenset[str]] | None = None

    def save(self, path: storage.PathLike) -> None:
        """Write the model to one file, atomically."""
        encoder, lineage = self._loaded_encoder or (None, frozenset())
        self._save(path, encoder if lineage & self._lineage else None)

    @classmethod
    def load(cls, path: storage.PathLike) -> Self:
        """Read a saved classifier, or the one inside a saved `Model`."""
        state = read_state(path, "classifier")
        with storage.interpreting(path):
            classifier = restore_classifier(cls, state)
        if encoder := state.values.get("encoder"):
            classifier._loaded_encoder = encoder, classifier._lineage
        return classifier

    def _save(self, path: storage.PathLike, encoder: dict[str, Any] | None) -> None:
        arrays, values = dump_classifier(self)
        storage.write(path, arrays, {"kind": "classifier", "encoder": encoder, **values})


class SORN(ResonatorNetwork):
    """Learns a map of a stream without labels, and what follows what in it.

    Parameters
    ----------
    max_resonators
        The budget, and the width of `transform`'s codes.
    k
        How many resonators win for each sample.
    scaling
        "unit" for embeddings, "standard" for columns of different units, or "none".
    half_life
        In samples. When set, the network lets go of what has stopped arriving.

    Examples
    --------
    >>> north, east, south = [0.0, 1.0], [1.0, 0.0], [0.0, -1.0]
    >>> network = SORN().partial_fit([north, east, south] * 100)
    >>> network.predict_next([north]).round(1).tolist()
    [[1.0, 0.0]]
    >>> bool(network.surprise([south], previous=north) > network.surprise([east], previous=north))
    True
    """

    def save(self, path: storage.PathLike) -> None:
        """Write the network to one file, atomically."""
        self._save(path)

    @classmethod
    def load(cls, path: storage.PathLike) -> Self:
        """Read a saved network, or the one that `everlearn watch --model` keeps."""
        return cls._restore(path, read_state(path, "network"))

    def _save(self, path: storage.PathLike, **more: Any) -> None:
        arrays, values = dump_network(self)
        storage.write(path, arrays, {"kind": "network", **more, **values})

    @classmethod
    def _restore(cls, path: storage.PathLike, state: State) -> Self:
        with storage.interpreting(path):
            return restore_network(cls, state)
