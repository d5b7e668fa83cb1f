"""How well a learner knows what it knows: its confidence, its novelty and its unknown flag."""

from typing import Any

import numpy as np

from .streams import Array, Stream

_BINS = 15


def calibration_error(confidences: Array, hits: Array) -> float:
    """The gap between confidence and accuracy in equal bins, weighted by their samples."""
    bins = np.minimum((confidences * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidences - hits)).sum() / len(hits))


def measure(stream: Stream, learner: Any) -> dict[str, float]:
    """Those of `Result`'s figures that the stream and the learner's methods allow."""
    from sklearn.metrics import roc_auc_score

    found, strangers = {}, stream.strangers
    if hasattr(learner, "assess"):
        answers = [learner.assess(task.shown(task.test_x), top=1) for task in stream.tasks]
        labels, confidences, _, unknown = map(np.concatenate, zip(*answers, strict=True))
        hits = labels[:, 0] == np.concatenate([task.test_y for task in stream.tasks])
        found["calibration_error"] = calibration_error(confidences[:, 0], hits)
        if strangers is not None:
            found["known_flagged"] = unknown.mean()
            found["strangers_flagged"] = learner.assess(strangers, top=1).unknown.mean()
    if strangers is not None and hasattr(learner, "novelty"):
        novelty = learner.novelty(np.concatenate([strangers, *(t.test_x for t in stream.tasks)]))
        found["unknown_auroc"] = roc_auc_score(np.arange(len(novelty)) < len(strangers), novelty)
    return {name: float(value) for name, value in found.items()}
