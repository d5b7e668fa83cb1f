"""Floors under the figures of the network without labels."""

from pathlib import Path

import pytest
from PIL import Image

from benchmarks import sequences
from tests.synthetic import write_video

real_data = pytest.mark.real_data


@real_data
def test_quantisation():
    found = sequences.quantisation(every=4, size=200)
    assert found["SORN"] <= min(1.05 * found["k-means"], found["MiniBatchKMeans"])


def test_a_markov_chain():
    found = sequences.markov()
    assert found["next state"] >= found["best possible"] - 2
    assert found["surprise auroc"] >= 95
    assert abs(found["novelty auroc"] - 50) < 7


@real_data
def test_completion():
    found = sequences.completion()
    assert found["right object"] >= 96
    assert found["error against column means"] < 0.25
    assert found["observed kept"]


@real_data
def test_watching_pairs_of_objects():
    assert sequences.watching(pairs=100) >= 90


@real_data
def test_discovery():
    found = sequences.discovery((3, 8))
    assert found["found"]
    assert found["purity"] >= 85
    assert found["known classes lose"] <= 0.5


@real_data
def test_watching_a_video_of_photos(everlearn, data_folder):
    first, *_, second = sorted(path.name for path in (data_folder / "photos/train").iterdir())
    parts = [
        sorted((data_folder / "photos" / split / name).glob("*.jpg"))
        for split, name in (("train", first), ("train", second), ("test", first))
    ]
    write_video("v.mp4", [Image.open(photo) for part in parts for photo in part])
    steps = everlearn("watch", "v.mp4", "--json", "--report", "r.html").lines
    change, back = steps[len(parts[0])], steps[len(parts[0]) + len(parts[1])]
    assert (change["novel"], back["novel"], back["surprising"]) == (True, False, True)
    assert sum(step["novel"] or step["surprising"] for step in steps) <= 5
    assert "data:image/jpeg" in Path("r.html").read_text()
