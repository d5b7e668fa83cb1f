"""The tuned numbers that decide an answer.

A model keeps those that it started with, also in its file. So retuning a default here changes new
models alone, and a new field needs a migration that gives older files its former value.
"""

from typing import NamedTuple


class Constants(NamedTuple):
    """The classifier's."""

    # The share of the identity in the metric's covariance, given plenty of data.
    shrinkage: float = 0.6
    # More voters come nearer to the consolidated readout, at a cost that grows with their cube.
    voters: int = 32
    # The kernel is exp(−sharpness · d² / a mean d²).
    sharpness: float = 2.0
    # The noise of one sample's label. A resonator's is this over its weight,
    label_noise: float = 0.4
    # but no less than this, which keeps the equations well conditioned.
    least_noise: float = 3e-3
    correction_trust: float = 30.0  # in samples
    most_blur: float = 2.0  # the exponent by which a resonator's spread may lower its kernel
    most_half_lives: float = 2.5  # a vote fades no further
    # Once consolidated, a class's score is the regression's and the vote's, at these weights.
    regression_weight: float = 1.5
    vote_weight: float = 0.45
    # Class means steady a class that has few examples. They count for
    # mean_weight · (d² to the nearest resonator / d² to the nearest mean) ** mean_fade, and so fall
    # silent where classes have several modes, and for a sample that was taught.
    mean_weight: float = 0.2
    mean_fade: float = 6.0
    mean_sharpness: float = 16.0
    most_mean_ratio: float = 1.5
    # Scores are divided by (n / (n + plenty)) ** rarity_power for a class of n samples.
    rarity_power: float = 0.6
    plenty: float = 500.0
    # A probability is proportional to (share + share_floor) ** the calibration's sharpness.
    share_floor: float = 0.02
    # Novelty falls by e ** support_weight for a unit of support.
    support_weight: float = 0.5


# A table's classes are taken to be as common as they were taught, and their means say little.
FOR_TABLES = Constants(voters=64, mean_weight=0.02, rarity_power=0.0, correction_trust=100.0)


class NetworkConstants(NamedTuple):
    """Those of the network without labels, and of its alarms."""

    # A winner's share of a code is proportional to exp(−code_sharpness · (d² − d²_min) / r).
    code_sharpness: float = 8.0
    # Reading spreads a code at least as far as this share of recent samples were from a resonator.
    radius_quantile: float = 0.9
    # Gaps are filled from so many resonators, with a ridge of this share of their mean d².
    neighbours: int = 32
    ridge: float = 0.05
    warm_up: int = 10  # steps without alarms
    # An alarm needs so many times the usual level, which is this quantile of recent scores.
    usual_quantile: float = 0.95
    novel: float = 1.75
    surprising: float = 1.3
    # Where steps are often unpredictable, a surprise must also be this many times the usual one.
    over_usual_surprise: float = 2.0
    # Just after a novel step, a novelty under this share of it belongs to the same event.
    aftershock: float = 0.6
    # In units of the data's variance. Smaller novelties say nothing of the usual;
    standstill: float = 0.02
    # and a stream that hardly moves is given this level.
    quiet_level: float = 0.1
