"""A Markov chain with noisy emissions, for measuring what links predict."""

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from .streams import Array


class Chain:
    """Twenty states with noisy 32-d emissions. Each has four successors, drawn unevenly."""

    def __init__(self, seed: int, noise: float = 0.5):
        self.random, self.noise = np.random.default_rng(seed), noise
        self.centres = self.random.standard_normal((20, 32))
        self.moves, appeal = np.zeros((20, 20)), self.random.dirichlet(np.full(20, 2.0))
        for row in self.moves:
            successors = self.random.choice(20, 4, replace=False, p=appeal)
            row[successors] = self.random.dirichlet(np.ones(4))
        self.frequencies = np.linalg.matrix_power((self.moves + np.eye(20)) / 2, 500)[0]

    def walk(self, steps: int, jump_rate: float = 0.0) -> tuple[Array, Array, Array]:
        """Emissions, states, and a mask of the steps that were jumps which never occur."""
        states, jumps = [self.frequencies.argmax()], self.random.random(steps) < jump_rate
        for jump in jumps[1:]:
            usual = self.moves[states[-1]]
            chances = np.cumsum(self.frequencies * (usual == 0) if jump else usual)
            states.append(np.searchsorted(chances, self.random.random() * chances[-1]))
        noise = self.noise * self.random.standard_normal((steps, 32))
        return self.centres[states] + noise, np.array(states), jumps

    def accuracy(self, expected: Array, states: Array) -> float:
        """How often the state nearest to a row's expected successor came next."""
        return float(np.mean(pairwise_distances_argmin(expected[:-1], self.centres) == states[1:]))

    def best_accuracy(self, states: Array) -> float:
        return float(np.mean(self.moves.argmax(axis=1)[states[:-1]] == states[1:]))
