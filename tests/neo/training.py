"""Small networks and two tasks that use different inputs."""

import torch
from torch import nn


def task(number, size=32, width=24):
    x = torch.rand(size, width) * (torch.arange(width) // (width // 4) == number)
    return x, (x[:, number * width // 4] > (0.95 if number == 2 else 0.5)).long()


def train(network, optimizer, tasks=(0, 1), steps=20, **sizes):
    for number in tasks:
        for _ in range(steps):
            x, y = task(number, **sizes)
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(x), y).backward()
            optimizer.step()


def weights(network):
    return torch.cat([parameter.detach().ravel() for parameter in network.parameters()])


def mlp(hidden=40):
    return nn.Sequential(nn.Linear(24, hidden), nn.ReLU(), nn.Linear(hidden, 2))


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Conv2d(1, 8, 3, padding="same"), nn.Linear(192, 2)
        grouped = nn.Conv2d(8, 8, 3, padding=2, dilation=2, groups=2, bias=False)
        self.block = nn.Sequential(grouped, nn.BatchNorm2d(8), nn.GELU(), nn.Dropout(0.05))

    def forward(self, x):
        x = self.first(x.view(-1, 1, 4, 6)).relu_()
        return self.last((x + self.block(x)).flatten(1))


def one_dimensional():
    layers = nn.Conv1d(4, 16, 3, stride=2), nn.GroupNorm(2, 16), nn.Tanh(), nn.Flatten()
    return nn.Sequential(nn.Unflatten(1, (4, 6)), *layers, nn.Linear(32, 2))


def transformer():
    block = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, batch_first=True)
    tokens = nn.Unflatten(1, (2, 12)), nn.Linear(12, 16)
    return nn.Sequential(*tokens, block, nn.Flatten(), nn.Linear(32, 2))


NETWORKS = [mlp, Residual, one_dimensional, transformer]
OPTIMISERS = {
    "sgd": lambda network: torch.optim.SGD(network.parameters(), 0.1),
    "momentum": lambda network: torch.optim.SGD(network.parameters(), 0.03, 0.9),
    "adam": lambda network: torch.optim.Adam(network.parameters(), 0.01),
    "adamw": lambda network: torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.1),
}


def started(rule, make=mlp, optimiser="sgd", **settings):
    torch.manual_seed(0)
    optimizer = OPTIMISERS[optimiser](network := make())
    return network, optimizer, rule and rule(network, optimizer, **{"interval": 320, **settings})


def sentences(number, size=16, length=6):
    """Ids from 1, ten for each task. The class is whether the first is odd."""
    ids = torch.randint(1, 11, (size, length)) + 10 * number
    return ids, ids[:, 0] % 2


def small_bert(**settings):
    import transformers

    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    steady = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    config = transformers.BertConfig(
        vocab_size=31, intermediate_size=32, max_position_embeddings=16, **sizes, **steady
    )
    config.update(settings)
    return transformers.BertForSequenceClassification(config)


def assert_same_protection(ours, theirs):
    """By the moments, since directions have no sign."""
    for name, state in ours.state_dict()["layers"].items():
        other = theirs.state_dict()["layers"][name]
        assert state.keys() == other.keys(), name
        if "directions" in state:
            a, b = (_moment(side) for side in (state, other))
            assert (a - b).norm() < 0.01 * b.norm(), name
        elif "rows" in state:
            torch.testing.assert_close(state["energies"], other["energies"])


def _moment(state):
    directions = state["directions"].float()
    return directions.T * state["energies"] @ directions
