"""What it costs a cluster to join two full models, and to send one."""

import copy
import pickle

from .data import cifar100, learn
from .timing import run, seconds


def merging():
    left, right = (learn(cifar100().keeping(slice(first, None, 2))) for first in (0, 1))
    took = seconds(lambda: copy.deepcopy(left).merge(right))
    return {"seconds": round(took, 2), "megabytes": round(len(pickle.dumps(right)) / 1e6)}


if __name__ == "__main__":
    run({"merging": merging}, __doc__)
