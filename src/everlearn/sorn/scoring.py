"""From a query to a share for each class: votes, class means and the regression, blended."""

from typing import NamedTuple

import numpy as np

from . import vote
from .compiled import Array, kernel
from .index import Index

# The vote's weight beside the regression's score.
VOTE_WEIGHT = 0.3
# Class means steady a class that has few examples. They count for
# MEAN_WEIGHT · (d² to the nearest resonator / d² to the nearest mean) ** MEAN_FADE, and so fall
# silent where classes have several modes, and for a sample that was taught.
MEAN_WEIGHT = 0.2
MEAN_FADE = 6.0
MEAN_SHARPNESS = 20.0
MOST_MEAN_RATIO = 1.5
# Scores are divided by (n / (n + PLENTY)) ** RARITY_POWER for a class of n samples.
RARITY_POWER = 0.58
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
    support: Array  # the best class's score before rarity and means: about 1 for a clear case
    nearest: Array
    nearest_mean: Array


@kernel
def _mean_distances(
    queries: Array,
    products: Array,
    means: Array,
    class_weights: Array,
    origin: Array,
    own_labels: Array,
    own_weights: Array,
) -> tuple[Array, Array]:
    """Query i, when it is given a label, is first taken out of that label's mean."""
    distances, angles = np.full(products.shape, np.inf), np.full(products.shape, np.inf)
    norms, lengths = np.zeros(len(means)), np.zeros(len(means))
    for label in range(len(means)):
        norm, length = 0.0, 0.0
        for j in range(len(origin)):
            norm += means[label, j] ** 2
            length += (means[label, j] - origin[j]) ** 2
        norms[label], lengths[label] = norm, length
    for i in range(len(queries)):
        own_norm, own_length = np.sum(queries[i] ** 2), np.sum((queries[i] - origin) ** 2)
        for label in range(len(means)):
            distance = max(own_norm + norms[label] - 2 * products[i, label], 0.0)
            length, weight = lengths[label], class_weights[label]
            if len(own_labels) and label == own_labels[i]:
                weight -= own_weights[i]
                if weight < 1e-9 * own_weights[i]:
                    continue
                stretch = class_weights[label] / weight
                length = own_length + stretch * (length - own_length + (stretch - 1) * distance)
                distance *= stretch**2
            if weight > 0:
                distances[i, label] = distance
                scale = max(np.sqrt(own_length * max(length, 0.0)), 1e-300)
                angles[i, label] = max(2 - (own_length + length - distance) / scale, 0.0)
    return distances, angles


def gather(
    index: Index,
    queries: Array,
    angular: bool,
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
    votes = vote.tally(slots, voters, weights, len(seen.class_weights))
    own = (_NO_LABELS, _NO_WEIGHTS)
    if without is not None:
        own = (seen.labels[without], slots["weight"][without])
    exact = queries.astype(np.float64)
    to_means, angles = _mean_distances(
        exact, exact @ seen.class_means.T, seen.class_means, seen.class_weights, index.origin, *own
    )
    return Evidence(voters, distances, weights, votes, to_means, angles if angular else to_means)


_NO_LABELS, _NO_WEIGHTS = np.zeros(0, np.int64), np.zeros(0)


def blend(evidence: Evidence, class_samples: Array, regression: Array | None = None) -> Scores:
    scores = evidence.votes
    if regression is not None:
        scores = np.maximum(regression, 0) + VOTE_WEIGHT * scores
    nearest, nearest_mean = evidence.distances[:, 0], evidence.mean_distances.min(axis=1)
    ratio = np.minimum(nearest / (nearest_mean + 1e-200), MOST_MEAN_RATIO)
    best_angle = evidence.mean_angles.min(axis=1, keepdims=True) + 1e-200
    shares = np.exp(MEAN_SHARPNESS * (1 - evidence.mean_angles / best_angle))
    shares *= ((MEAN_WEIGHT * ratio**MEAN_FADE + 1e-9) / shares.sum(axis=1))[:, None]
    shares += scores
    shares *= (1 + PLENTY / np.maximum(class_samples, 1)) ** RARITY_POWER
    shares /= shares.sum(axis=1, keepdims=True)
    return Scores(shares, scores.max(axis=1), nearest, nearest_mean)
