"""Whether a step of `SORN` stays as quick while a stream goes on."""

from functools import partial

from everlearn import SORN
from everlearn.bench.chains import Chain

from .timing import run, seconds


def million_steps():
    chain, network, figures = Chain(0), SORN(), []
    for _ in range(10):
        took = seconds(partial(network.partial_fit, chain.walk(100_000)[0]), 1)
        figures.append({"microseconds a step": round(10 * took, 1)})
    return {"second 100,000": figures[1], "last 100,000": figures[-1]}


if __name__ == "__main__":
    run({"million-steps": million_steps}, __doc__)
