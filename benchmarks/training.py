"""The time of a protected training step, as a multiple of a plain one."""

import torch
from torch import nn

from everlearn.bench.networks import perceptron
from everlearn.neo import NEO, Subspace

from .timing import alternating, run


def step_cost(bias, steps=250):
    """784-400-400-2 with SGD and batches of 100, once a first task is protected."""
    torch.manual_seed(0)
    x, y = (torch.rand(steps, 100, 784) - 0.8).relu() * 5, torch.randint(2, (steps, 100))

    def trainer(rule):
        network = perceptron(784, 2, bias)
        optimizer = torch.optim.SGD(network.parameters(), 0.03)
        protection = rule(network, optimizer) if rule else None

        def train():
            for inputs, targets in zip(x, y, strict=True):
                optimizer.zero_grad()
                nn.functional.cross_entropy(network(inputs), targets).backward()
                optimizer.step()

        train()
        if protection:
            protection.end_task()
        return train

    trainers = [trainer(rule) for rule in (None, NEO, Subspace)]
    plain, neo, subspace = alternating(*trainers, rounds=8)
    return {
        "plain, ms": round(1000 * plain / steps, 2),
        "NEO": round(neo / plain, 2),
        "Subspace": round(subspace / plain, 2),
    }


if __name__ == "__main__":
    run({"step": lambda: step_cost(False), "step-with-biases": lambda: step_cost(True)}, __doc__)
