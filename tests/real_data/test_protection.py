"""Floors under the figures of docs/neo.md, for one seed."""

import pytest

from everlearn import bench
from everlearn.bench.studies import tuning

pytestmark = pytest.mark.real_data
BARE_BYTES = 4 * (784 * 400 + 400 * 400 + 400 * 2)


@pytest.mark.parametrize(("rule", "floor"), [("subspace", 0.905), ("neo", 0.8)])
def test_split_mnist_without_boundaries(rule, floor):
    result = bench.run("split-mnist", rule)
    assert result.accuracy >= floor
    assert result.bytes <= 1.2 * BARE_BYTES
    assert rule == "neo" or min(result.just_learned) >= 0.9


def test_convolutions_with_batch_norm_under_adamw():
    result = bench.run(tuning.DIGITS, tuning.methods(tuning.CONVOLUTIONS, 0)["Subspace"])
    assert result.accuracy >= 0.88 and min(result.just_learned) >= 0.94
