"""Learning on a local Ray with two workers, against one process."""

import copy
import pickle

import pyarrow

from everlearn import Model

from . import data
from .measures import accuracy_on, learn, run
from .timing import seconds


def two_workers(validation=False, shard_rows=6250):
    import ray.data

    from everlearn import cluster

    split = data.stream("cifar100", validation)
    with cluster.connected(cpus=2):
        rows = pyarrow.FixedSizeListArray.from_arrays(split.x.ravel(), split.x.shape[1])
        dataset = ray.data.from_arrow(pyarrow.table({"input": rows, "label": split.y}))
        model = cluster.learn(dataset, Model("vectors"), shard_rows=shard_rows)
    accuracy = accuracy_on(split.test_x, split.test_y)
    return {
        "on Ray": accuracy(model.classifier),
        "one process": accuracy(learn(split).consolidate()),
    }


def merging(validation=False):
    """What it costs to join two full models, and to send one."""
    split = data.stream("cifar100", validation)
    left, right = (learn(split.keeping(slice(first, None, 2))) for first in (0, 1))
    took = seconds(lambda: copy.deepcopy(left).merge(right))
    return {"seconds": round(took, 2), "megabytes": round(len(pickle.dumps(right)) / 1e6)}


if __name__ == "__main__":
    run({"two-workers": two_workers, "merging": merging}, __doc__)
