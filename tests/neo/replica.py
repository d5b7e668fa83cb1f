"""One of two replicas, each with its own samples. Its arguments are its rank and a folder."""

import sys
from pathlib import Path

import torch
from torch import distributed, nn

from everlearn.neo import NEO, Subspace
from tests.neo.training import Residual, started, task, train, weights


def main(rank, folder):
    store = distributed.FileStore(str(folder / "store"), 2)
    distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    found = []
    for rule in (NEO, Subspace):
        network, optimizer, protection = started(rule, Residual, "adamw", interval="auto")
        torch.manual_seed(rank)
        if rule is Subspace:
            protection.remember([task(3)[0]])
        train(nn.parallel.DistributedDataParallel(network), optimizer, steps=12, size=20 + rank)
        found.append((weights(network), protection.summary().samples, protection.summary().shifts))
    torch.save(found, folder / f"{rank}.pt")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
