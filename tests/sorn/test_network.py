import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from scipy.spatial.distance import cdist

from everlearn import SORN, EverlearnError, PaperSORN, SORNClassifier
from everlearn.sorn.codebook import links
from tests.synthetic import blobs

seeds = st.integers(0, 1000)
A, B, C, D = np.eye(4)


def error_of(network, x):
    return cdist(x, network.resonators_, "sqeuclidean").min(axis=1).mean()


@given(seeds, st.integers(1, 40), st.sampled_from(["unit", "standard", "none"]))
def test_proposition_1_the_size_is_bounded(seed, budget, scaling):
    x = np.random.default_rng(seed).standard_normal((300, 5))
    network = SORN(budget, scaling=scaling).partial_fit(x)
    assert network.n_resonators_ <= budget
    assert network.counts_.sum() == pytest.approx(300)
    assert network.links_.getnnz(axis=1).max() <= links.MAX_LINKS
    assert network.links_.sum(axis=1).max() <= links.MAX_COUNT * 1.001


@given(seeds)
def test_proposition_1_as_printed(seed):
    """Utilities of old resonators sum to about k, so that few can stay above the threshold."""
    settings = {"k": 2, "utility_rate": 0.1, "prune_threshold": 0.05, "prune_period": 20}
    network, sizes = PaperSORN(**settings), []
    for part in np.random.default_rng(seed).standard_normal((15, 20, 16)):
        sizes.append(network.partial_fit(part).n_resonators_)
    assert max(sizes) <= 2 * (2 / 0.05 + 20) < 300


@pytest.mark.parametrize(
    "make", [lambda: SORN(12, scaling="none"), lambda: PaperSORN(k=1, novelty_scale=1.0)]
)
@given(seeds)
def test_proposition_2_the_quantisation_error_falls(make, seed):
    x = np.random.default_rng(seed).permutation(blobs(6, 100, 4, noise=0.1, seed=seed)[0])
    network = make().partial_fit(x[:3])
    early = error_of(network, x[400:])
    assert error_of(network.partial_fit(x[3:400]), x[400:]) < early


@given(seeds)
def test_codes_and_forecasts_agree_with_plain_numpy(seed):
    x, _ = blobs(noise=1, seed=seed)
    network = SORN(30, scaling="none").partial_fit(x[5:])
    distances = cdist(x[:5], network.resonators_, "sqeuclidean")
    np.testing.assert_allclose(network.novelty(x[:5]), distances.min(axis=1), rtol=1e-4)
    radius = np.maximum(distances.min(axis=1, keepdims=True), network._radius())
    winning = distances <= np.sort(distances)[:, [network.k - 1]]
    codes = special.softmax(np.where(winning, -8 * distances / radius, -np.inf), axis=1)
    np.testing.assert_allclose(network.transform(x[:5]).toarray(), codes, atol=1e-4)
    chances = codes @ network.links_.toarray() + codes
    expected = chances / chances.sum(axis=1, keepdims=True) @ network.resonators_
    np.testing.assert_allclose(network.predict_next(x[:5]), expected, atol=1e-3)


@given(st.lists(st.integers(0, 3), min_size=2, max_size=90))
def test_links_count_the_steps(states):
    network = SORN().partial_fit(np.eye(4)[states])
    slot_of = {state: slot for slot, state in enumerate(network.resonators_.argmax(axis=1))}
    slots, expected = [slot_of[state] for state in states], np.zeros((len(slot_of),) * 2)
    np.add.at(expected, (slots[:-1], slots[1:]), 1)
    np.testing.assert_allclose(network.links_.toarray(), expected)


def test_no_link_crosses_the_end_of_a_sequence():
    network = SORN().partial_fit([A]).partial_fit([B]).end_sequence().partial_fit([C, D])
    assert sorted(zip(*network.links_.nonzero(), strict=True)) == [(0, 1), (2, 3)]


def test_a_strange_step_between_familiar_rows():
    network = SORN().partial_fit([A, B, C, D] * 20)
    assert network.novelty([A, B, D]).max() == 0
    first, usual, strange = network.surprise([A, B, D])
    assert first == 0 <= usual < 0.1 * strange
    assert network.surprise([D], previous=B)[0] == pytest.approx(strange)


def test_completion_fills_only_the_gaps():
    x, _ = blobs(noise=0.05)
    cues = np.where(np.arange(16) % 2, np.nan, x[::50])
    filled = SORN(20).partial_fit(x).complete(cues)
    np.testing.assert_array_equal(filled[:, ::2], cues[:, ::2])
    np.testing.assert_allclose(filled, x[::50], atol=0.25)


def test_reading_changes_nothing():
    x, _ = blobs()
    network = SORN(20).partial_fit(x)
    before = network._codebook.snapshot()
    for read in (network.transform, network.surprise, network.predict_next, network.complete):
        read(x)
    for then, now in zip(before.links, network._codebook.links, strict=True):
        np.testing.assert_array_equal(then, now)
    np.testing.assert_array_equal(before.means, network._codebook.means)


@pytest.mark.parametrize("scaling", ["unit", "standard"])
def test_batches_and_saving_do_not_change_what_is_learned(tmp_path, scaling):
    x = np.random.default_rng(0).permutation(blobs(each=150)[0])
    whole, parts = (SORN(25, scaling=scaling, half_life=400) for _ in range(2))
    for part in np.array_split(x, 7):
        parts.partial_fit(part).save(tmp_path / "n")
        parts = SORN.load(tmp_path / "n")
    np.testing.assert_allclose(parts.predict_next(x), whole.fit(x).predict_next(x), atol=1e-4)


def test_a_half_life_lets_go_of_what_has_stopped():
    x, y = blobs(2, 1000)
    novelties = [SORN(20, half_life=h).fit(x).novelty(x[y == 0]).mean() for h in (None, 100)]
    assert novelties[1] > 5 * novelties[0]


def test_shrinking_keeps_the_samples_and_the_links():
    network = SORN(50).partial_fit(blobs()[0]).set_params(max_resonators=4)
    assert sorted(network.counts_) == [50] * 4
    assert network.transform(blobs()[0]).shape == (200, 4)
    assert network.links_.diagonal().min() > 30


@pytest.mark.parametrize("bad", [[A, [np.nan, 0, 0, 0]], [[1.0, 2.0]], np.zeros((0, 4))])
def test_a_bad_batch_teaches_nothing(bad):
    network = SORN().partial_fit([A, B])
    with pytest.raises(ValueError, match=r"NaN|features|0 sample"):
        network.partial_fit(bad)
    assert network.n_samples_seen_ == 2


def test_a_file_of_the_other_kind_is_named(tmp_path):
    SORN().partial_fit([A]).save(tmp_path / "n")
    with pytest.raises(EverlearnError, match="holds a network"):
        SORNClassifier.load(tmp_path / "n")
