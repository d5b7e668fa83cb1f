"""The time of a protected training step, as a multiple of a plain one."""

import time
from functools import partial

import torch
from torch import nn

from everlearn.bench import intents, tuning
from everlearn.bench.networks import perceptron
from everlearn.bench.streams import Draw, Stream
from everlearn.bench.studies.tuning import FULLY, THROUGH_LORA
from everlearn.neo import NEO, Subspace

from .timing import run


def processor_seconds(works, rounds):
    """The total of each. They take turns, so that a busy moment does not favour one."""
    totals = [0.0] * len(works)
    for number in range(rounds):
        for place, work in enumerate(works):
            start = time.process_time()
            work(number)
            totals[place] += time.process_time() - start
    return totals


def step_cost(bias, steps=600, at_once=20):
    """784-400-400-2 with SGD and batches of 100, over a whole second task."""
    torch.manual_seed(0)
    x = (torch.rand(steps // at_once, at_once, 100, 784) - 0.8).relu() * 5
    y = (x[..., :392].sum(-1) > x[..., 392:].sum(-1)).long()

    def trainer(rule):
        network = perceptron(784, 2, bias)
        optimizer = torch.optim.SGD(network.parameters(), 0.03)
        protection = rule(network, optimizer) if rule else None

        def train(part):
            for inputs, targets in zip(x[part], y[part], strict=True):
                optimizer.zero_grad()
                nn.functional.cross_entropy(network(inputs), targets).backward()
                optimizer.step()

        train(0)
        if protection:
            protection.end_task()
        return train

    plain, neo, subspace = processor_seconds(list(map(trainer, (None, NEO, Subspace))), len(x))
    return {
        "plain, ms": round(1000 * plain / steps, 2),
        "NEO": round(neo / plain, 2),
        "Subspace": round(subspace / plain, 2),
    }


def transformer_step_cost(recipe, steps=60, batch=32):
    """MiniLM with AdamW and batches of 32 questions, over a whole second task and its end."""
    data, recipe = intents.load(Draw()), recipe._replace(batch=batch)
    rows = Draw().random.permutation(len(data.y))[: (steps + 4) * batch].reshape(-1, batch)

    def train(learner, step):
        learner.partial_fit(data.x[rows[step]], data.y[rows[step]])
        if isinstance(learner, tuning.Protected) and step in (-1, steps - 1):
            learner.protection.end_task()

    kinds = tuning.Unprotected, tuning.Protected
    works = [partial(train, kind(recipe, Stream([data]), 0)) for kind in kinds]
    for work in works:
        for step in range(-4, 0):
            work(step)
    plain, subspace = processor_seconds(works, steps)
    return {"plain, ms": round(1000 * plain / steps), "Subspace": round(subspace / plain, 2)}


if __name__ == "__main__":
    scenarios = {
        "step": lambda: step_cost(False),
        "step-with-biases": lambda: step_cost(True),
        "transformer": lambda: transformer_step_cost(FULLY),
        "lora": lambda: transformer_step_cost(THROUGH_LORA),
    }
    run(scenarios, __doc__)
