"""Probabilities and the threshold for "unknown", from probes scored as if never learned."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ...compiled import Array
from ..codebook.resonators import Codebook
from ..search.index import Index
from . import scoring
from .scoring import Scores

# A probability is proportional to (share + SHARE_FLOOR) ** sharpness.
SHARE_FLOOR = 0.02
USUAL_SHARPNESS = 2.8
_LEAST_SHARPNESS = 0.1
_PRIOR_STRENGTH = 1.0
# Novelty falls by e ** SUPPORT_WEIGHT for a unit of support.
SUPPORT_WEIGHT = 0.5
RELIANCE_POWER = 4
_ENOUGH_PROBES = 3
_CLEAR_GAIN = 1.0  # in the log-likelihood of all probes
_CLEAR_DEVIATIONS = 1.5
# With so few resonators a class, its mean may say more than they do. The probes decide.
_FEW_RESONATORS = 16
_HEAVIER_MEAN_WEIGHTS = (5.0, 100.0)


@dataclass(frozen=True)
class Calibration:
    mean_weight: float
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


def mean_weights_for(codebook: Codebook) -> tuple[float, ...]:
    few = codebook.size <= _FEW_RESONATORS * len(np.unique(codebook.slots["label"]))
    return (scoring.MEAN_WEIGHT, *(_HEAVIER_MEAN_WEIGHTS if few else ()))


def calibrate(index: Index, class_samples: Array, regression: Array | None = None) -> Calibration:
    """`regression` holds the probes' left-out scores, when that readout is the one in use."""
    probes = index.codebook.probes()
    if index.codebook.size < 2 or not len(probes):
        return Calibration(scoring.MEAN_WEIGHT, USUAL_SHARPNESS, 0.0, np.zeros(0))
    labels = index.projected.labels[probes]
    evidence = scoring.gather(index, index.vectors[probes], without=probes)
    to_own_mean = evidence.mean_distances[np.arange(len(probes)), labels]
    # A class's only example cannot be recognised once it is left out.
    testable = np.isfinite(to_own_mean)
    least_loss, best_hits = math.inf, None
    for candidate in mean_weights_for(index.codebook):
        tried = scoring.blend(evidence, class_samples, candidate, regression)
        logits = np.log(tried.shares[testable] + SHARE_FLOOR)
        own_logits = logits[np.arange(len(logits)), labels[testable]]
        loss, fitted = _fit_sharpness(logits[:, index.classes.weights > 0], own_logits)
        hits = own_logits == logits.max(axis=1, initial=-np.inf)
        if best_hits is None or _is_clearly_better(hits, best_hits, least_loss - loss):
            least_loss, best_hits = loss, hits
            mean_weight, sharpness, scores = candidate, fitted, tried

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
    calibration = Calibration(mean_weight, sharpness, reliance, np.zeros(0))
    return replace(calibration, known_novelties=np.sort(calibration.novelty(scores)))


def _is_clearly_better(hits: Array, former_hits: Array, likelihood_gain: float) -> bool:
    """More probes are right, and either their likelihood or a sign test says it is no accident."""
    lead = hits.sum() - former_hits.sum()
    by_chance = _CLEAR_DEVIATIONS * np.sqrt(np.sum(hits != former_hits))
    return bool(lead > (0 if likelihood_gain > _CLEAR_GAIN else by_chance))


def _fit_sharpness(logits: Array, own_logits: Array) -> tuple[float, float]:
    """The loss and the best sharpness. A prior holds it when probes are few, or all right."""
    sharpness = USUAL_SHARPNESS
    if not len(logits):
        return 0.0, sharpness
    logits = logits - own_logits[:, None]
    for _ in range(50):
        probabilities = special.softmax(sharpness * logits, axis=1)
        expected = (probabilities * logits).sum(axis=1)
        slope = expected.sum() + _PRIOR_STRENGTH * (sharpness - USUAL_SHARPNESS)
        curvature = (probabilities * logits**2).sum() - expected @ expected + _PRIOR_STRENGTH
        # Newton's step, held short enough not to overshoot or reach zero.
        step = np.clip(slope / curvature, -sharpness / 4, sharpness / 4)
        sharpness = max(sharpness - float(step), _LEAST_SHARPNESS)
        if abs(step) < 1e-9 or sharpness == _LEAST_SHARPNESS:
            break
    return float(special.logsumexp(sharpness * logits, axis=1).sum()), sharpness
