"""Digits arrive two classes at a time, and the network must tell odd from even for all of them."""

import torch
from sklearn.datasets import load_digits
from torch import nn

from everlearn.neo import Subspace

pixels, digits = map(torch.tensor, load_digits(return_X_y=True))
x, tested = pixels.float() / 16, torch.arange(len(digits)) % 5 == 0

for protected in (False, True):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(64, 200), nn.ReLU(), nn.Linear(200, 2))
    optimizer = torch.optim.Adam(network.parameters(), lr=0.003)
    if protected:
        protection = Subspace(network, optimizer)  # the one new line

    for pair in range(5):
        rows = ((digits // 2 == pair) & ~tested).nonzero()[:, 0]
        for _ in range(200):
            batch = rows[torch.randint(len(rows), (64,))]
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(x[batch]), digits[batch] % 2).backward()
            optimizer.step()

    hits = network.eval()(x[tested]).argmax(dim=1) == digits[tested] % 2
    print(f"{'protected' if protected else 'plain'}: {hits.float().mean():.0%} on all ten digits")

print(protection.summary())
