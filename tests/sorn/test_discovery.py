import numpy as np
import pytest

from everlearn import EverlearnError, SORNClassifier
from tests.synthetic import blobs


def taught_four_of_six(**settings):
    (x, y), (pooled, truth) = blobs(6, 100), blobs(6, 100, seed=1)
    pooled, truth = pooled[:560], truth[:560]
    classifier = SORNClassifier(**settings).partial_fit(x[y < 4], y[y < 4])
    return classifier.partial_fit(pooled), pooled, truth


@pytest.mark.parametrize("scaling", ["unit", "standard"])
def test_missing_classes_are_found_largest_first_and_can_be_named(scaling):
    classifier, pooled, truth = taught_four_of_six(scaling=scaling)
    groups = classifier.discover()
    assert [group.samples for group in groups] == pytest.approx([100, 60], abs=3)
    for group, label in zip(groups, (4, 5), strict=True):
        assert np.mean(group.contains(pooled) == (truth == label)) > 0.99
        classifier.name(group, label)
    assert classifier.score(*blobs(6, seed=2)) > 0.99
    assert classifier.discover() == []
    with pytest.raises(EverlearnError, match="discover"):
        classifier.name(groups[0], 9)


def test_the_pool_shares_the_budget_and_is_saved(tmp_path):
    classifier, _, _ = taught_four_of_six(max_resonators=320)
    classifier.save(tmp_path / "m")
    loaded = SORNClassifier.load(tmp_path / "m")
    assert (loaded.n_resonators_, loaded.n_unlabelled_) == (320, 560)
    assert loaded.classes_.tolist() == [0, 1, 2, 3]
    assert [g.samples for g in loaded.discover()] == [g.samples for g in classifier.discover()]


def test_unlabelled_samples_may_come_first():
    classifier = SORNClassifier().partial_fit(blobs(3)[0])
    assert [group.samples for group in classifier.discover()] == [50] * 3
    classifier.name(classifier.discover()[0], "first")
    assert classifier.classes_.tolist() == ["first"]


def test_unlabelled_samples_keep_the_consolidated_readout():
    classifier = SORNClassifier().fit(*blobs())
    assert classifier.partial_fit(blobs(seed=1)[0]).readout_ == "consolidated"
