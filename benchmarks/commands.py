"""Whole commands beside the scripts that a user would write instead, each in a new process."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from everlearn import Model
from everlearn.bench.datasets import folder
from everlearn.bench.streams import Task, few
from everlearn.encoders.files import locate
from everlearn.encoders.spec import DINOV2_SMALL, MINILM

from . import data
from .measures import learn, percent
from .timing import alternating, compared, launched

EVERLEARN = sys.executable, "-m", "everlearn"
# Each prints the seconds that it spent after its imports and its loading.
TRANSFORMERS = """
import sys, time, torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel
name, *paths = sys.argv[1:]
processor = AutoImageProcessor.from_pretrained(name)
network, start = AutoModel.from_pretrained(name), time.perf_counter()
for first in range(0, len(paths), 32):
    pictures = [Image.open(path).convert("RGB") for path in paths[first : first + 32]]
    with torch.inference_mode():
        network(**processor(pictures, return_tensors="pt"))
print(time.perf_counter() - start)
"""
SENTENCE_TRANSFORMERS = """
import csv, sys, time
from sentence_transformers import SentenceTransformer
network = SentenceTransformer(sys.argv[1], device="cpu")
start = time.perf_counter()
network.encode([row["text"] for row in csv.DictReader(open(sys.argv[2], encoding="utf-8"))])
print(time.perf_counter() - start)
"""


def _learning(source, count, script, *arguments):
    """Our whole command, against the peer's whole script and against its encoding alone."""
    encoding, peer = [], launched(sys.executable, "-c", script, *arguments)
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.everlearn")
        command = launched(*EVERLEARN, "learn", model, source, "--device", "cpu")
        ours, theirs = alternating(
            lambda: (model.unlink(missing_ok=True), command()),
            lambda: encoding.append(float(peer().stdout)),
            rounds=2,
        )
    return {
        **compared(count, ours, theirs),
        "ratio to its encoding alone": round(min(encoding) / ours, 2),
    }


def _cosines(encoder, inputs):
    rows = [
        data.unit(Model(encoder, "cpu", precision=p).embed(inputs)) for p in ("auto", "float32")
    ]
    cosines = (rows[0] * rows[1]).sum(axis=1)
    return {
        "mean cosine": round(float(cosines.mean()), 4),
        "least cosine": round(float(cosines.min()), 4),
    }


def _photos(part):
    return sorted((folder() / "photos" / part).glob("*/*.jpg"))


def pictures(_):
    paths = _photos("train")
    agreement = _cosines("dinov2-small", paths[::4])
    return (
        _learning(folder() / "photos/train", len(paths), TRANSFORMERS, locate(DINOV2_SMALL), *paths)
        | agreement
    )


def texts(_):
    from pyarrow import csv

    table = folder() / "banking77/train.csv"
    rows = csv.read_csv(table, parse_options=csv.ParseOptions(newlines_in_values=True))["text"]
    agreement = _cosines("minilm", rows.to_pylist()[::10])
    return _learning(table, len(rows), SENTENCE_TRANSFORMERS, locate(MINILM), table) | agreement


def one_picture(_):
    paths = _photos("train")[::20]
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.everlearn")
        Model().learn(paths, [path.parent.name for path in paths]).consolidate().save(model)
        ours = launched(*EVERLEARN, "predict", model, paths[0])
        theirs = launched(sys.executable, "-c", TRANSFORMERS, locate(DINOV2_SMALL), paths[0])
        return compared(1, *alternating(ours, theirs))


def start_up(_):
    with tempfile.TemporaryDirectory() as scratch:
        learn(data.stream("cifar100")).consolidate().save(model := Path(scratch, "m.everlearn"))
        numpy, helping, telling = alternating(
            launched(sys.executable, "-c", "import numpy"),
            launched(*EVERLEARN, "--help"),
            launched(*EVERLEARN, "info", model),
            rounds=15,
        )
    return {"help": compared(1, helping, numpy), "info": compared(1, telling, numpy)}


def encoders(_):
    """Accuracy on the photos from 1, 3 and all examples of each object, and pictures a second."""
    taught, tested = _photos("train"), _photos("test")
    labels, truth = (np.array([path.parent.name for path in paths]) for paths in (taught, tested))
    figures = {}
    for name, precision in (
        ("dinov2-small", "float32"),
        ("dinov2-small", "auto"),
        ("dinov2-small-fast", "auto"),
        ("resnet18", "auto"),
    ):
        model, rows = Model(name, "cpu", precision=precision), []
        test_x = model.embed(tested)
        (took,) = alternating(lambda m=model, r=rows: r.append(m.embed(taught)), rounds=1)
        split = Task(rows[0], labels, test_x, truth)
        found = {"pictures a second": round(len(taught) / took)}
        for examples in (1, 3, len(taught)):
            learners = (learn(few(split, lambda _, n=examples: n, seed)) for seed in range(20))
            hits = [learner.consolidate().predict(test_x) == truth for learner in learners]
            found[f"{examples if examples < len(taught) else 'all'} an object"] = percent(hits)
        figures[f"{name}, {precision}"] = found
    return figures


SCENARIOS = {
    "pictures": pictures,
    "texts": texts,
    "one-picture": one_picture,
    "start-up": start_up,
    "encoders": encoders,
}
