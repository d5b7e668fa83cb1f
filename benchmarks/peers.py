"""Plain versions of what a user might pick instead. Each takes unit-length rows."""

import numpy as np
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors

from .data import unit

SHRINKAGE = 0.01  # of streaming LDA, in units of the mean variance


def class_means(x, y):
    classes, numbers = np.unique(y, return_inverse=True)
    sums = np.zeros((len(classes), x.shape[1]))
    np.add.at(sums, numbers, x)
    return classes, numbers, sums / np.bincount(numbers)[:, None]


def nearest_mean(x, y, queries):
    """By cosine."""
    classes, _, means = class_means(x, y)
    return classes[pairwise_distances_argmin(queries.astype(float), unit(means))]


def mahalanobis(x, y, queries):
    """The classes, and each query's distance to each, as streaming LDA has them after a pass."""
    classes, numbers, means = class_means(x, y)
    covariance = np.cov((x - means[numbers]).T)
    covariance += SHRINKAGE * covariance.diagonal().mean() * np.eye(len(covariance))
    whitener = np.linalg.inv(np.linalg.cholesky(covariance)).T
    return classes, euclidean_distances(queries @ whitener, means @ whitener)


def lda(x, y, queries):
    classes, distances = mahalanobis(x, y, queries)
    return classes[distances.argmin(axis=1)]


def neighbour_distances(x, queries, count=10):
    return NearestNeighbors(n_neighbors=count, algorithm="brute").fit(x).kneighbors(queries)[0]


class StreamingLDA:
    """Hayes and Kanan's, with the inverse made current for each prediction."""

    def __init__(self, x, y):
        _, numbers, self.means = class_means(x, y)
        self.counts = np.bincount(numbers)
        residuals = x - self.means[numbers]
        self.scatter = residuals.T @ residuals

    def learn_one(self, row, label):
        residual, count = row - self.means[label], self.counts[label]
        self.scatter += np.outer(residual * (count / (count + 1)), residual)
        self.means[label] += residual / (count + 1)
        self.counts[label] += 1

    def predict_one(self, row):
        ridge = SHRINKAGE * self.scatter.diagonal().mean()
        weights = self.means @ np.linalg.inv(self.scatter + ridge * np.eye(len(row)))
        return np.argmax(weights @ row - (weights * self.means).sum(axis=1) / 2)
