"""Noticing that the stream has changed: a moving average of inputs leaves their long-run mean."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

_RECENT_SAMPLES = 50
_DEVIATIONS = 9.0
# Smaller moves of the mean, as a share of the inputs' variance, do not count however sure.
_LEAST_EFFECT = 0.01
_SETTLING_SAMPLES = 200
_SCORE_MEMORY = 200  # steps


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
        rows, count = rows.float(), len(rows)
        if self.mean is None or self.drift is None or self.mean.shape != rows.shape[1:]:
            self._restart(rows)
            return False
        self.mean, self.drift = self.mean.to(rows.device), self.drift.to(rows.device)
        centred = rows - self.mean
        offset, rate = centred.sum(0).div_(count), -math.expm1(-count / _RECENT_SAMPLES)
        drift = self.drift.lerp(offset, rate)
        flat = centred.ravel()
        moved, variance = float(drift @ drift), float(flat @ flat) / count
        if not math.isfinite(variance):
            return False
        noise = (1 - rate) ** 2 * self.drift_noise + rate**2 / count
        if self.samples >= _SETTLING_SAMPLES and self.variance:
            effect = moved / self.variance
            score = effect / (noise + 1 / self.samples)
            limit = self.score + _DEVIATIONS * math.sqrt(self.score_variance)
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
