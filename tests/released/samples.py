"""What the stored models were taught and asked. It must run under every release, unchanged."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

FOLDER = Path(__file__).parent
SCALINGS = ("unit", "standard", "none")
TEXTS = {
    "card": ["where is my card", "my card has not come", "still waiting for the new card"],
    "pin": ["I forgot my PIN", "how do I reset the PIN?", "the PIN is blocked"],
}
ASKED_TEXTS = ["has the card been sent?", "wrong PIN three times", "a recipe for soup"]
COLOURS = {"red": (220, 30, 30), "blue": (30, 30, 220)}


def rows(count, seed, classes=4):
    """From the generator whose stream NumPy has frozen."""
    centres = np.random.RandomState(0).standard_normal((8, 6)) + np.arange(6) ** 2 / 8
    y = np.arange(count) % classes
    return centres[y] + 0.5 * np.random.RandomState(seed).standard_normal((count, 6)), y


def picture(colour, seed):
    noise = np.random.RandomState(seed).randint(-25, 25, (40, 64, 3))
    return Image.fromarray((np.array(COLOURS[colour]) + noise).astype(np.uint8))


def asked(name):
    return ASKED_TEXTS if name == "texts" else [picture(colour, 9) for colour in COLOURS]


def classifier_answers(classifier):
    x = rows(40, 9, classes=6)[0]
    return {
        "labels": classifier.predict(x),
        "probabilities": classifier.predict_proba(x),
        "novelty": classifier.novelty(x),
        "unknown": classifier.is_unknown(x),
        "shares": [voter.share for voter in classifier.explain(x[0])[:3]],
        "samples": [summary.samples for summary in classifier.summarise_classes()],
        "sizes": [classifier.n_resonators_, classifier.n_unlabelled_],
        "groups": [group.samples for group in classifier.discover()],
    }


def network_answers(network):
    x = rows(20, 9)[0]
    return {
        "codes": network.transform(x).toarray(),
        "novelty": network.novelty(x),
        "surprise": network.surprise(x),
        "next": network.predict_next(x),
        "completed": network.complete(np.where(np.arange(6) == 2, np.nan, x)),
    }


def model_answers(predictions):
    fields = ("label", "confidence", "unknown", "novelty")
    return {field: [getattr(one, field) for one in predictions] for field in fields}


def protected(rule):
    network = torch.nn.Sequential(torch.nn.Linear(6, 16), torch.nn.ReLU(), torch.nn.Linear(16, 2))
    optimizer = torch.optim.SGD(network.parameters(), 0.02)
    return network, optimizer, rule(network, optimizer)


def task(number):
    x, y = rows(400, number, classes=8)
    own = y // 2 == number
    return torch.tensor(x[own], dtype=torch.float32), torch.tensor(y[own] % 2)


def train(network, optimizer, number, steps):
    x, y = task(number)
    for _ in range(steps):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(x), y).backward()
        optimizer.step()
