"""How time and memory grow with the samples, the resonators and the file. One thread."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
from threadpoolctl import threadpool_limits

from everlearn import SORNClassifier

from .commands import EVERLEARN
from .data import cifar100
from .timing import added_megabytes, alternating, run, seconds


def _endless(rows=10_000):
    """Batches of CIFAR-100's rows at random, each moved by noise so that none repeats."""
    split, random = cifar100(), np.random.default_rng(0)
    while True:
        chosen = random.integers(len(split.y), size=rows)
        noise = random.standard_normal((rows, split.x.shape[1]), np.float32)
        yield split.x[chosen] + noise, split.y[chosen]


def _taught(classifier, batches, count) -> float:
    """The seconds that it spent on so many batches."""
    return sum(
        seconds(lambda b=batch: classifier.partial_fit(*b), 1)
        for _, batch in zip(range(count), batches, strict=False)
    )


def samples():
    """50,000 samples and 500,000, from an empty model."""

    def stream(count):
        return _taught(SORNClassifier(), _endless(), count)

    times = [min(stream(count) for _ in range(3)) for count in (5, 50)]
    memory = [added_megabytes(lambda count=count: stream(count)) for count in (5, 50)]
    return {"time ratio": round(times[1] / times[0], 2), "peak megabytes": memory}


def resonators():
    """Full models of 8,000 and 80,000 resonators, each after two and a half times its size."""
    batches, split = _endless(), cifar100()
    models = [SORNClassifier(size) for size in (8000, 80_000)]
    for model in models:
        _taught(model, batches, model.max_resonators // 4000)
    learning = [min(_taught(model, batches, 1) for _ in range(4)) for model in models]
    predicting = alternating(*(lambda m=m: m.predict(split.test_x[::5]) for m in models), rounds=3)
    took = []
    peak = added_megabytes(lambda: took.append(seconds(models[1].consolidate, 1)))
    return {
        "partial_fit ratio": round(learning[1] / learning[0], 2),
        "predict ratio": round(predicting[1] / predicting[0], 2),
        "consolidate": {"seconds": round(took[0]), "added megabytes": peak},
    }


def parquet():
    """`everlearn learn` on 2 GB of vectors."""
    # A child's peak starts at its parent's size, and so a small process starts the command.
    watcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    schema = pyarrow.schema({"vector": pyarrow.list_(pyarrow.float32(), 384), "label": "int64"})
    with tempfile.TemporaryDirectory() as scratch:
        table, batches = Path(scratch, "vectors.parquet"), _endless(100_000)
        with pyarrow.parquet.ParquetWriter(table, schema, use_dictionary=False) as writer:
            while table.stat().st_size < 2e9:
                x, y = next(batches)
                rows = pyarrow.FixedSizeListArray.from_arrays(x.ravel(), 384)
                writer.write_table(pyarrow.table([rows, y], schema=schema))
        command = [sys.executable, "-c", watcher, *EVERLEARN, "learn", Path(scratch, "m"), table]
        peak = int(subprocess.check_output(command).split()[-1])
        peak *= 1 if sys.platform == "darwin" else 1024
        return {
            "file megabytes": round(table.stat().st_size / 1e6),
            "peak megabytes": round(peak / 1e6),
        }


if __name__ == "__main__":
    with threadpool_limits(1):
        run({"samples": samples, "resonators": resonators, "parquet": parquet}, __doc__)
