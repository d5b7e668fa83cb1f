"""Noticing that the stream has changed, by its inputs or by the network's wrong answers."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

_RECENT_SAMPLES = 50
# Fewer notice fainter shifts, and raise false alarms. Words' scores have the lighter tails.
_DEVIATIONS, _DEVIATIONS_OF_WORDS = 9.0, 5.0
# Smaller moves of the mean, as a share of the inputs' variance, do not count however sure.
_LEAST_EFFECT = 0.01
_SETTLING_SAMPLES = 200
_SCORE_MEMORY = 200  # steps
# Words count by their rarity, down to this share of samples: rarer ones would be mostly noise.
_RAREST_WORD = 0.02
# A new task is expected to turn this share of right answers wrong. Less raises more false alarms.
_MISS_JUMP = 0.4
_MISS_EVIDENCE = 14.0  # a log likelihood ratio: more is surer, and later
_FEWEST_MISSES = 0.05  # so that a few hard samples do not alarm a network that was always right


@dataclass
class ShiftDetector:
    """A multivariate EWMA chart. Its score is about 1 on a steady stream of shuffled samples."""

    mean: Tensor | None = None
    drift: Tensor | None = None  # the recent mean, less `mean`
    drift_noise: float = 0.0  # the share of the inputs' variance that chance leaves in `drift`
    variance: float = 0.0
    samples: int = 0
    # The usual score and its variance, which outlast a shift. They start as a guess.
    score: float = 1.0
    score_variance: float = 0.3
    scores: int = 10

    def shifted(self, rows: Tensor) -> bool:
        """Take in a step's inputs. After a shift, they are the first of the new stretch."""
        words, rows, count = rows.dtype == torch.bool, rows.float(), len(rows)
        if self.mean is None or self.drift is None or self.mean.shape != rows.shape[1:]:
            self._restart(rows)
            return False
        self.mean, self.drift = self.mean.to(rows.device), self.drift.to(rows.device)
        centred = rows - self.mean
        offset, rate = centred.sum(0).div_(count), -math.expm1(-count / _RECENT_SAMPLES)
        drift = self.drift.lerp(offset, rate)
        scale = (self.mean + _RAREST_WORD).rsqrt() if words else 1.0
        flat, scaled = (centred * scale).ravel(), drift * scale
        moved, variance = float(scaled @ scaled), float(flat @ flat) / count
        if not math.isfinite(variance):
            return False
        noise = (1 - rate) ** 2 * self.drift_noise + rate**2 / count
        if self.samples >= _SETTLING_SAMPLES and self.variance:
            effect = moved / self.variance
            score = effect / (noise + 1 / self.samples)
            deviations = _DEVIATIONS_OF_WORDS if words else _DEVIATIONS
            limit = self.score + deviations * math.sqrt(self.score_variance)
            self._note(min(score, limit))
            if score > limit and effect > _LEAST_EFFECT:
                self._restart(rows)
                return True
        self.samples += count
        self.mean = self.mean.add(offset, alpha=count / self.samples)
        self.variance += (variance - self.variance) * count / self.samples
        self.drift, self.drift_noise = drift, noise
        return False

    def forget_stretch(self) -> None:
        self.mean = self.drift = None

    def _note(self, score: float) -> None:
        self.scores = min(self.scores + 1, _SCORE_MEMORY)
        error = score - self.score
        self.score += error / self.scores
        self.score_variance += (error**2 - self.score_variance) / self.scores

    def _restart(self, rows: Tensor) -> None:
        mean = rows.mean(0)
        self.variance = float((rows - mean).square().sum()) / len(rows)
        self.mean = mean if math.isfinite(self.variance) else None
        self.drift, self.drift_noise, self.samples = torch.zeros_like(mean), 0.0, len(rows)


@dataclass
class MissDetector:
    """A CUSUM chart of a classifier's wrong answers, which jump in a new task's first batch."""

    recent: float = 1.0  # shares of the samples
    usual: float = 1.0
    evidence: float = 0.0
    samples: int = 0
    classifies: bool = False  # whether any answer has been judged

    def jumped(self, share: float, samples: int) -> bool:
        """Take in a step's share of wrong answers."""
        self.classifies = True
        if self.samples >= _SETTLING_SAMPLES:
            usual = max(self.usual, _FEWEST_MISSES)
            wrong, right = math.log1p(_MISS_JUMP * (1 / usual - 1)), math.log1p(-_MISS_JUMP)
            self.evidence = max(self.evidence + samples * (share * wrong + (1 - share) * right), 0)
        if jumped := self.evidence > _MISS_EVIDENCE:
            self.forget_stretch()
        self.samples += samples
        remembered = min(self.samples, _SETTLING_SAMPLES // 2)
        self.usual += (share - self.usual) * min(samples / remembered, 1)
        self.recent += (share - self.recent) * min(samples / min(remembered, _RECENT_SAMPLES), 1)
        return jumped

    def forget_stretch(self) -> None:
        self.evidence, self.samples = 0.0, 0
