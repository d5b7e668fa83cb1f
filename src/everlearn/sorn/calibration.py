"""Probabilities and the threshold for "unknown", from probes scored as if they were never learned."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from . import scoring
from .compiled import Array
from .index import Index
from .scoring import Scores

# A probability is proportional to (share + SHARE_FLOOR) ** sharpness.
SHARE_FLOOR = 0.02
USUAL_SHARPNESS = 2.8
_PRIOR_STRENGTH = 1.0
# Novelty falls by e ** SUPPORT_WEIGHT for a unit of support.
SUPPORT_WEIGHT = 0.5
RELIANCE_POWER = 4
_ENOUGH_PROBES = 3


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    mean_reliance: float  # 0 to 1: how far novelty goes by class means, not by resonators
    known_novelties: Array  # the probes', ascending

    def probabilities(self, shares: Array, taught: Array) -> Array:
        """`taught` masks the classes that have samples."""
        raised = (shares + SHARE_FLOOR) ** self.sharpness * taught
        return np.asarray(raised / raised.sum(axis=1, keepdims=True))

    def novelty(self, scores: Scores) -> Array:
        distance = scores.nearest ** (1 - self.mean_reliance)
        distance *= scores.nearest_mean**self.mean_reliance
        return np.asarray(np.sqrt(distance * np.exp(-SUPPORT_WEIGHT * scores.support)))

    def threshold(self, false_unknown_rate: float) -> float:
        """The conformal quantile, or a margin over the strangest probe when there are too few."""
        count = len(self.known_novelties)
        if not count or not false_unknown_rate:
            return math.inf
        rank = math.ceil((count + 1) * (1 - false_unknown_rate))
        if rank > count:
            return float(self.known_novelties[-1] * (1 + 1 / count))
        return float(self.known_novelties[max(rank, 1) - 1])


def calibrate(
    index: Index, class_samples: Array, angular: bool, regression: Array | None = None
) -> Calibration:
    """`regression` holds the probes' left-out scores, when that readout is the one in use."""
    probes = index.codebook.probes()
    if index.codebook.size < 2 or not len(probes):
        return Calibration(USUAL_SHARPNESS, 0.0, np.zeros(0))
    labels = index.projected.labels[probes]
    evidence = scoring.gather(index, index.vectors[probes], angular, without=probes)
    scores = scoring.blend(evidence, class_samples, regression)
    to_own_mean = evidence.mean_distances[np.arange(len(probes)), labels]
    # A class's only example cannot be recognised once it is left out.
    testable = np.isfinite(to_own_mean)
    present = index.projected.class_weights > 0
    logits = np.log(scores.shares + SHARE_FLOOR)
    own_logits = logits[np.arange(len(probes)), labels]
    sharpness = _fit_sharpness(logits[testable][:, present], own_logits[testable])

    # Each probe helped to shape the metric, which makes it look nearer than a new sample would.
    leverage = np.minimum(index.metric.influence * np.where(testable, to_own_mean, 0), 0.5)
    scores = scores._replace(
        nearest=scores.nearest / (1 - leverage), nearest_mean=scores.nearest_mean / (1 - leverage)
    )
    if testable.sum() >= _ENOUGH_PROBES:
        scores = Scores(*(field[testable] for field in scores))
    ratio = np.median(scores.nearest / (scores.nearest_mean + 1e-200))
    # Some reliance on resonators always stays, so that a taught sample is never strange.
    reliance = float(min(min(ratio, 1.0) ** RELIANCE_POWER, 0.8))
    novelties = Calibration(sharpness, reliance, np.zeros(0)).novelty(scores)
    return Calibration(sharpness, reliance, np.sort(novelties))


def _fit_sharpness(logits: Array, own_logits: Array) -> float:
    """The likeliest, under a prior that holds it when probes are few or all of them are right."""

    def slope(sharpness: float) -> float:
        expected = (special.softmax(sharpness * logits, axis=1) * logits).sum()
        prior = _PRIOR_STRENGTH * (sharpness - USUAL_SHARPNESS)
        return float(expected - own_logits.sum() + prior)

    low, high = 0.1, 20.0
    if not len(logits):
        return USUAL_SHARPNESS
    if slope(low) * slope(high) >= 0:
        return low if slope(low) >= 0 else high
    return float(optimize.brentq(slope, low, high))
