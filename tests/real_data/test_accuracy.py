"""Floors under the figures of docs/results.md, with default settings."""

import shutil

import numpy as np
import pytest

from benchmarks.data import cifar100
from everlearn import SORNClassifier
from tests.real_data.runs import each_readout, result

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize(
    ("scenario", "floors"),
    [
        ("split-cifar10", (0.965, 0.97)),
        ("split-tinyimagenet", (0.805, 0.82)),
        ("banking77", (0.923, 0.933)),
        ("split-cifar100", (0.85, 0.87)),
    ],
)
def test_one_pass(scenario, floors):
    for ours, floor in zip(each_readout(scenario), floors, strict=True):
        assert ours.accuracy >= max(floor, result(scenario, "slda").accuracy)
        assert ours.calibration_error <= 0.05
        assert ours.bytes <= 9.9e6


@pytest.mark.parametrize("dealt", [False, True])
def test_merged_halves(dealt):
    halves = each_readout("split-cifar100", "everlearn-merged", dealt=dealt, readout="vote")
    for merged, whole in zip(halves, each_readout("split-cifar100"), strict=True):
        assert merged.accuracy >= whole.accuracy - 0.007
        assert merged.calibration_error <= 0.05
        assert merged.bytes <= 1.001 * whole.bytes


def test_forgetting():
    """The solve is slow on a full model, so its forgetting is held on a small one.

    On CIFAR-100 it is held by the floor on its final accuracy.
    """
    assert result("split-cifar100", "everlearn-vote", final_only=False).forgetting <= 0.049
    assert result("eth80", "everlearn", final_only=False).forgetting <= 0.008


def test_batch_sizes_and_saving_on_the_way(tmp_path):
    split, path = cifar100(), tmp_path / "m"
    expected = SORNClassifier().partial_fit(split.x, split.y).predict(split.test_x)
    classifier = SORNClassifier()
    for start in range(0, len(split.y), 5):
        classifier.partial_fit(split.x[start : start + 5], split.y[start : start + 5])
        if start == 32_000:
            classifier.save(path)
            classifier = SORNClassifier.load(path)
    assert np.mean(classifier.predict(split.test_x) != expected) < 0.005
    classifier.consolidate().save(path)
    assert path.stat().st_size <= 7e6
    both = [m.predict_proba(split.test_x[::10]) for m in (classifier, SORNClassifier.load(path))]
    np.testing.assert_allclose(*both, atol=1e-6)


def test_tables_keep_up_with_boosting(everlearn, data_folder, tmp_path, monkeypatch):
    slowest = shutil.ignore_patterns("adult.csv")
    shutil.copytree(data_folder / "tables", tmp_path / "tables", ignore=slowest)
    monkeypatch.setenv("EVERLEARN_DATA", str(tmp_path))
    series = everlearn("bench", "tables", "--json").json["panels"][0]["series"]
    for order in ("shuffled", "sorted by class"):
        pairs = zip(series[order], series["boosting"], strict=True)
        leads = [ours - theirs for (_, ours), (_, theirs) in pairs]
        assert np.mean(leads) >= -0.7 and min(leads) >= -2.5  # a row of `credit` is 0.4
