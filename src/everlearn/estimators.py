"""The public estimators: the networks of `sorn`, joined to the model file."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from .errors import ContentError
from .sorn.estimators.classifier import ResonatorClassifier
from .sorn.estimators.network import ResonatorNetwork
from .store import journal, storage
from .store.network_state import dump_network, restore_network
from .store.state import State, dump_classifier, restore_classifier

# A server remembers this many Idempotency-Keys.
MOST_RECEIPTS = 20_000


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

    # For each of a server's recent Idempotency-Keys, hashed: its request's hash.
    _receipts: dict[int, int] | None = None

    def save(self, path: storage.PathLike) -> None:
        """Write the model to one file, atomically."""
        encoder, lineage = self._loaded_encoder or (None, frozenset())
        storage.write(path, *self._state(encoder if lineage & self._lineage else None))

    @classmethod
    def load(cls, path: storage.PathLike) -> Self:
        """Read a saved classifier, or the one inside a saved `Model`.

        It includes all that a running or killed server has acknowledged.
        """
        entries, state = journal.read(path), read_state(path, "classifier")
        with storage.interpreting(path):
            classifier = cls._restore(state)
            for change in journal.pending(path, entries, state.values):
                with suppress(ValueError):  # the server refused it in the same way
                    classifier._apply(change)
        if encoder := state.values.get("encoder"):
            classifier._loaded_encoder = encoder, classifier._lineage
        return classifier

    @classmethod
    def _restore(cls, state: State) -> Self:
        classifier = restore_classifier(cls, state)
        if "receipts" in state.arrays:
            classifier._receipts = dict(state.arrays["receipts"].tolist())
        return classifier

    def _state(self, encoder: dict[str, Any] | None) -> State:
        arrays, values = dump_classifier(self)
        if self._receipts:
            arrays["receipts"] = np.array(list(self._receipts.items()), np.int64)
        about = {"kind": "classifier", "encoder": encoder, "summary": self._summary()}
        return State(arrays, {**about, **values})

    def _summary(self, insight: bool = True) -> dict[str, Any]:
        classes = [asdict(summary) for summary in self.summarise_classes(insight)]
        return {
            "samples": sum(summary["samples"] for summary in classes),
            "unlabelled": getattr(self, "n_unlabelled_", 0),
            "resonators": getattr(self, "n_resonators_", 0),
            "readout": self.readout_ if classes else "vote",
            "classes": classes,
        }

    def _apply(self, change: journal.Change) -> None:
        if change.vectors is None:
            (self.forget if change.kind == "forget" else self.rename)(*change.labels)
        else:
            teach = self.correct if change.kind == "correct" else self.partial_fit
            teach(change.vectors, change.labels)
        if change.receipt:
            receipts = self._receipts = self._receipts or {}
            receipts.update([change.receipt])
            if len(receipts) > MOST_RECEIPTS:
                del receipts[next(iter(receipts))]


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
