"""Floors under the figures of docs/results.md, with default settings."""

import numpy as np
import pytest

from benchmarks import accuracy, data, measures
from everlearn import SORNClassifier

pytestmark = pytest.mark.real_data
READOUTS = ("vote", "consolidated")


@pytest.mark.parametrize(
    ("name", "floors"),
    [
        ("cifar100", (85.0, 87.0)),
        ("cifar10", (96.5, 97.0)),
        ("tinyimagenet", (80.5, 82.0)),
        ("banking77", (92.3, 93.3)),
    ],
)
def test_one_pass(name, floors):
    found = accuracy.one_pass(name)
    for readout, floor in zip(READOUTS, floors, strict=True):
        assert found[readout]["accuracy"] >= max(floor, found["streaming LDA"])
        assert found[readout]["ece"] <= 0.05
    assert found["bytes"] <= (7e6 if name == "cifar100" else 10e6)


def test_forgetting():
    assert accuracy.forgetting()["forgetting"] <= 4.9


@pytest.mark.parametrize("by_class", [True, False])
def test_merged_halves(by_class):
    whole, merged = accuracy.one_pass("cifar100"), accuracy.merged_halves(by_class)
    assert merged["resonators"] <= 8000
    for readout in READOUTS:
        assert merged[readout]["accuracy"] >= whole[readout]["accuracy"] - 0.7
        assert merged[readout]["ece"] <= 0.05


def test_forgetting_ten_classes():
    found = accuracy.after_forget()
    for readout in READOUTS:
        assert abs(found["forgotten"][readout]["accuracy"] - found["never seen"][readout]) <= 0.3
        assert found["forgotten"][readout]["ece"] <= 0.05


def test_batch_sizes_and_saving_on_the_way(tmp_path):
    split, path = data.stream("cifar100"), tmp_path / "m"
    expected = measures.learn(split).predict(split.test_x)
    for batch in (1, 64):
        classifier = SORNClassifier()
        for start in range(0, len(split.y), batch):
            classifier.partial_fit(split.x[start : start + batch], split.y[start : start + batch])
            if start == 32_000:
                classifier.save(path)
                classifier = SORNClassifier.load(path)
        assert np.mean(classifier.predict(split.test_x) != expected) < 0.005
    classifier.consolidate().save(path)
    both = [m.predict_proba(split.test_x[::10]) for m in (classifier, SORNClassifier.load(path))]
    np.testing.assert_allclose(*both, atol=1e-6)
