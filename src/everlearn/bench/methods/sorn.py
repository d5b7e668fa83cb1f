"""Our classifier, and the paper's."""

from typing import Any

from ...estimators import SORNClassifier
from ...settings import require_choice
from ...sorn.paper import PaperSORN
from ...store import contents
from ..streams import Array, Stream
from .features import unit_length


class Consolidated:
    readout = "auto"

    def __init__(self, stream: Stream, seed: int, **settings: Any):
        scaling = "standard" if stream.inputs == "table" else "unit"
        self.classifier = SORNClassifier(scaling=scaling, readout=self.readout)
        _set(self.classifier, {**stream.everlearn_settings, **settings})

    def partial_fit(self, x: Array, y: Array) -> None:
        self.classifier.partial_fit(x, y)

    def correct(self, x: Array, y: Array) -> None:
        self.classifier.correct(x, y)

    def forget(self, label: int) -> None:
        self.classifier.forget(label)

    def consolidate(self) -> None:
        if self.readout == "auto":
            self.classifier.consolidate()

    def predict(self, x: Array) -> Array:
        return self.classifier.predict(x)

    def assess(self, x: Array, top: int) -> Any:
        return self.classifier.assess(x, top)

    def novelty(self, x: Array) -> Array:
        return self.classifier.novelty(x)

    def state_bytes(self) -> int:
        """What its file holds, which is all that it needs to answer and to go on learning."""
        return sum(array.nbytes for array in contents.dump(self.classifier, {}).arrays.values())


class Vote(Consolidated):
    readout = "vote"


class Printed:
    def __init__(self, stream: Stream, seed: int, preset: str | None = None, **settings: Any):
        usual = {(200, False): "tinyimagenet", (50, True): "core50"}
        usual_preset = usual.get((stream.classes, stream.whole_test_set), "cifar100")
        preset = preset or ("permuted-mnist" if stream.inputs == "pixels" else usual_preset)
        self.network: PaperSORN = _set(PaperSORN.preset(preset), settings)

    def partial_fit(self, x: Array, y: Array) -> None:
        self.network.partial_fit(unit_length(x), y)

    def predict(self, x: Array) -> Array:
        return self.network.predict(unit_length(x))


def _set(estimator: Any, settings: dict[str, Any]) -> Any:
    for name in settings:
        require_choice("a setting", name, estimator.get_params())
    return estimator.set_params(**settings)
