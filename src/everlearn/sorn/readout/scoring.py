"""From a query to a share for each class: votes, class means and the regression, blended."""

from typing import NamedTuple

import numpy as np

from ...compiled import Array, kernel, squared_length
from ..search.index import ClassMeans, Index
from . import vote

# Once consolidated, a class's score is the regression's and the vote's, at these weights.
REGRESSION_WEIGHT, VOTE_WEIGHT = 1.5, 0.45
# Class means steady a class that has few examples. They count for
# MEAN_WEIGHT · (d² to the nearest resonator / d² to the nearest mean) ** MEAN_FADE, and so fall
# silent where classes have several modes, and for a sample that was taught.
MEAN_WEIGHT = 0.2
MEAN_FADE = 6.0
MEAN_SHARPNESS = 16.0
MOST_MEAN_RATIO = 1.5
# Scores are divided by (n / (n + PLENTY)) ** RARITY_POWER for a class of n samples.
RARITY_POWER = 0.6
PLENTY = 500.0


class Evidence(NamedTuple):
    """What the resonators say of some queries. Distances are squared."""

    voters: Array
    distances: Array
    weights: Array
    votes: Array
    mean_distances: Array  # to each class's mean; infinite for a class without resonators
    mean_angles: Array  # the same at unit length, where lengths mean nothing


class Scores(NamedTuple):
    shares: Array  # queries × classes, each row summing to 1
    support: Array  # the best class's score before rarity and means
    nearest: Array
    nearest_mean: Array


@kernel
def _mean_distances(
    queries: Array,
    products: Array,
    classes: ClassMeans,
    origin: Array,
    labels: Array,
    weights: Array,
) -> tuple[Array, Array]:
    """Query i, when it is given a label and a weight, is first taken out of that label's mean."""
    distances, angles = np.full(products.shape, np.inf), np.full(products.shape, np.inf)
    _, totals, norms, lengths = classes
    for i in range(len(queries)):
        own_norm, own_length = squared_length(queries[i]), 0.0
        for j in range(len(origin)):
            own_length += (queries[i, j] - origin[j]) ** 2
        for label in range(len(totals)):
            if not totals[label]:
                continue
            distance = max(own_norm + norms[label] - 2 * products[i, label] / totals[label], 0.0)
            length = lengths[label]
            if len(labels) and label == labels[i]:
                if totals[label] < weights[i] * (1 + 1e-9):
                    continue
                stretch = totals[label] / (totals[label] - weights[i])
                length = own_length + stretch * (length - own_length + (stretch - 1) * distance)
                distance *= stretch**2
            distances[i, label] = distance
            scale = max(np.sqrt(own_length * max(length, 0.0)), 1e-300)
            angles[i, label] = max(2 - (own_length + length - distance) / scale, 0.0)
    return distances, angles


def gather(
    index: Index,
    queries: Array,
    products: Array | None = None,
    without: Array | None = None,
) -> Evidence:
    """Evidence for projected queries. Query i is treated as if slot `without[i]` were not there."""
    codebook, seen = index.codebook, index.projected
    slots = codebook.arrays.slots
    voters, distances = index.nearest(queries, vote.VOTERS, products, without)
    weights = vote.voter_weights(seen.vectors, slots, index.metric.spread_gain, voters, distances)
    if codebook.half_life is not None:
        weights *= codebook.freshness(voters)
    votes = vote.tally(slots, voters, weights, len(index.classes.weights))
    own = (_NO_LABELS, _NO_WEIGHTS)
    if without is not None:
        own = (seen.labels[without], slots["weight"][without])
    exact = queries.astype(np.float64)
    products = exact @ index.classes.sums.T
    to_means, angles = _mean_distances(exact, products, index.classes, index.origin, *own)
    angles = angles if codebook.on_grid else to_means
    return Evidence(voters, distances, weights, votes, to_means, angles)


_NO_LABELS, _NO_WEIGHTS = np.zeros(0, np.int64), np.zeros(0)


@kernel
def _blend(
    scores: Array,
    distances: Array,
    to_means: Array,
    angles: Array,
    class_samples: Array,
    mean_weight: float,
) -> tuple[Array, Array, Array]:
    shares, support, nearest_mean = (
        np.zeros(scores.shape),
        np.empty(len(scores)),
        np.empty(len(scores)),
    )
    rarity = np.empty(len(class_samples))
    for label, samples in enumerate(class_samples):
        rarity[label] = (1 + PLENTY / max(samples, 1.0)) ** RARITY_POWER
    # Means that are trusted more also speak more firmly.
    sharpness = MEAN_SHARPNESS * (mean_weight / MEAN_WEIGHT) ** 0.25
    for i in range(len(scores)):
        row, best_angle = shares[i], angles[i].min() + 1e-200
        support[i], nearest_mean[i] = scores[i].max(), to_means[i].min()
        for label in range(len(row)):
            exponent = sharpness * (1 - angles[i, label] / best_angle)
            if exponent > -30:
                row[label] = np.exp(exponent)
        ratio = min(distances[i, 0] / (nearest_mean[i] + 1e-200), MOST_MEAN_RATIO)
        weight = (mean_weight * ratio**MEAN_FADE + 1e-9) / row.sum()
        for label in range(len(row)):
            row[label] = (scores[i, label] + weight * row[label]) * rarity[label]
        total = row.sum()
        for label in range(len(row)):
            row[label] /= total
    return shares, support, nearest_mean


def blend(
    evidence: Evidence, class_samples: Array, mean_weight: float, regression: Array | None = None
) -> Scores:
    scores, distances = evidence.votes, evidence.distances
    if regression is not None:
        scores = REGRESSION_WEIGHT * np.maximum(regression, 0) + VOTE_WEIGHT * scores
    shares, support, nearest_mean = _blend(
        scores, distances, evidence.mean_distances, evidence.mean_angles, class_samples, mean_weight
    )
    return Scores(shares, support, distances[:, 0], nearest_mean)
