"""Probabilities and the threshold for "unknown", from probes scored as if never learned."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from ...compiled import Array
from ..codebook.resonators import Codebook
from ..constants import Constants
from ..search.index import Index
from ..search.metric import AnyMetric, metric_for
from . import scoring
from .scoring import Scores

USUAL_SHARPNESS = 2.8
_LEAST_SHARPNESS = 0.1
_PRIOR_STRENGTH = 1.0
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

    def probabilities(self, shares: Array, taught: Array, constants: Constants) -> Array:
        """`taught` masks the classes that have samples."""
        raised = (shares + constants.share_floor) ** self.sharpness * taught
        return np.asarray(raised / raised.sum(axis=1, keepdims=True))

    def novelty(self, scores: Scores, constants: Constants) -> Array:
        distance = scores.nearest ** (1 - self.mean_reliance)
        distance *= scores.nearest_mean**self.mean_reliance
        return np.asarray(np.sqrt(distance * np.exp(-constants.support_weight * scores.support)))

    def threshold(self, false_unknown_rate: float) -> float:
        """The conformal quantile, or a margin over the strangest probe when there are too few."""
        count = len(self.known_novelties)
        if not count or not false_unknown_rate:
            return math.inf
        rank = math.ceil((count + 1) * (1 - false_unknown_rate))
        if rank > count:
            return float(self.known_novelties[-1] * (1 + 1 / count))
        return float(self.known_novelties[max(rank, 1) - 1])


class Tuning:
    """The metric and the vote's calibration as of one moment, each worked out when first read.

    So a stream that is not read pays only for a snapshot, and no answer depends on when reads
    were made.
    """

    def __init__(self, codebook: Codebook, class_samples: Array, constants: Constants):
        self._snapshot, self._class_samples = codebook.snapshot(), class_samples.copy()
        self._constants = constants

    @classmethod
    def ready(cls, metric: AnyMetric, calibration: Calibration) -> "Tuning":
        tuning = cls.__new__(cls)
        vars(tuning).update(
            metric=metric, calibration=calibration, mean_weight=calibration.mean_weight
        )
        return tuning

    @cached_property
    def metric(self) -> AnyMetric:
        return metric_for(self._snapshot, self._constants.shrinkage)

    @cached_property
    def calibration(self) -> Calibration:
        index = Index(self._snapshot, self.metric, len(self._class_samples))
        return calibrate(self._snapshot, index, self._class_samples, self._constants)

    @cached_property
    def mean_weight(self) -> float:
        """Where there is nothing to choose, a plain prediction need not wait for calibration."""
        choices = _mean_weights_for(self._snapshot, self._constants)
        return choices[0] if len(choices) == 1 else self.calibration.mean_weight


def _mean_weights_for(codebook: Codebook, constants: Constants) -> tuple[float, ...]:
    few = codebook.size <= _FEW_RESONATORS * len(np.unique(codebook.slots["label"]))
    return (constants.mean_weight, *(_HEAVIER_MEAN_WEIGHTS if few else ()))


def calibrate(
    codebook: Codebook,
    index: Index,
    class_samples: Array,
    constants: Constants,
    regression: Array | None = None,
) -> Calibration:
    """`regression` holds the probes' left-out scores, when that readout is the one in use."""
    probes = codebook.probes()
    if codebook.size < 2 or not len(probes):
        return Calibration(constants.mean_weight, USUAL_SHARPNESS, 0.0, np.zeros(0))
    labels = index.slots["label"][probes]
    evidence = scoring.gather(index, index.vectors[probes], constants, without=probes)
    to_own_mean = evidence.mean_distances[np.arange(len(probes)), labels]
    # A class's only example cannot be recognised once it is left out.
    testable = np.isfinite(to_own_mean)
    least_loss, best_hits = math.inf, None
    for candidate in _mean_weights_for(codebook, constants):
        tried = scoring.blend(evidence, class_samples, candidate, constants, regression)
        logits = np.log(tried.shares[testable] + constants.share_floor)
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
    return replace(calibration, known_novelties=np.sort(calibration.novelty(scores, constants)))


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
