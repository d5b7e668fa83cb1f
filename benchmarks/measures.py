"""Measures, and the command line that the scripts share."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np

from everlearn import SORNClassifier
from everlearn.bench import results


def percent(hits) -> float:
    return round(100 * float(np.mean(hits)), 2)


def learn(split, **settings) -> SORNClassifier:
    return SORNClassifier(**settings).partial_fit(split.x, split.y)


def both(classifier, measure) -> dict:
    """A measure of the vote, and then of the consolidated readout."""
    return {"vote": measure(classifier), "consolidated": measure(classifier.consolidate())}


def accuracy_on(x, y):
    return lambda classifier: percent(classifier.predict(x) == y)


def calibration_error(confidences, hits, bins=15) -> float:
    which = np.minimum((confidences * bins).astype(int), bins - 1)
    return round(float(np.abs(np.bincount(which, confidences - hits)).sum() / len(hits)), 4)


def accuracy_and_calibration_on(x, y):
    def measure(classifier):
        found = classifier.assess(x, top=1)
        hits = found.labels[:, 0] == y
        return {"accuracy": percent(hits), "ece": calibration_error(found.confidences[:, 0], hits)}

    return measure


def run(scenarios: dict, description: str) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(scenarios)}; all by default")
    parser.add_argument(
        "--validation", action="store_true", help="score held-out training rows, to choose settings"
    )
    parser.add_argument("--save", type=Path, metavar="FILE.jsonl", help="keep each result here")
    options, script = parser.parse_args(), Path(sys.argv[0]).stem
    if unknown := set(options.names) - set(scenarios):
        parser.error(f"no scenario {unknown.pop()}")
    for name in options.names or scenarios:
        figures = scenarios[name](options.validation)
        print(name, json.dumps(figures), flush=True)
        if options.save:
            command = f"python -m benchmarks.{script} {name}" + " --validation" * options.validation
            about = {"script": script, "name": name, "validation": options.validation}
            results.save(options.save, {**about, "figures": figures, "command": command})
