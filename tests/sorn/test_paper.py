"""Each equation against a case small enough to work out by hand."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from everlearn import EverlearnError, PaperSORN


def three(**settings):
    """Resonators at 0, 10 and 30 on a line, labelled a, b and c, with no links or utility."""
    network = PaperSORN(k=3).partial_fit([[0.0], [10.0], [30.0]], list("abc"))
    network.set_params(**{"k": 2, **settings})
    network.associations_[:], network.utilities_[:], network._previous[:] = 0, 0, 0
    network.label_vectors_ = np.eye(3)
    return network


def test_eq_1_the_k_nearest_win():
    assert three().activations([[4.0], [21.0]]).tolist() == [[1, 1, 0], [0, 1, 1]]


def test_thresholds_are_a_share_of_the_distance_to_the_nearest_neighbour():
    assert_allclose(three().thresholds_, [5, 5, 10])
    assert PaperSORN().partial_fit([[0.0]]).thresholds_.tolist() == [20]


@pytest.mark.parametrize(("e", "size"), [(-4.9, 3), (-5.1, 4), (39.9, 3), (40.1, 4)])
def test_growth_past_the_nearest_winners_threshold(e, size):
    assert three().partial_fit([[e]]).n_resonators_ == size


def test_eq_2_and_3_winners_move_by_their_weights():
    # Squared distances are 16 and 36, so with β = ln 3 / 20 the weights are 3/4 and 1/4.
    network = three(sharpness=math.log(3) / 20, resonator_rate=0.1).partial_fit([[4.0]])
    assert_allclose(network.resonators_.ravel(), [0 + 0.075 * 4, 10 - 0.025 * 6, 30])


def test_eq_4_utility_is_a_moving_average_of_winning():
    network = three(utility_rate=0.5).partial_fit([[0.0], [30.0]])
    assert_allclose(network.utilities_, [0.25, 0.75, 0.5])


@pytest.mark.parametrize(("rule", "twice"), [("stabilised", 0.75), ("naive", 1.0)])
def test_eq_5_links_point_from_the_column_to_the_row(rule, twice):
    network = three(k=1, association_rate=0.5, hebbian=rule).partial_fit([[0.0], [10.0]] * 2)
    assert_allclose(network.associations_, [[0, 0.5, 0], [twice, 0, 0], [0, 0, 0]])


def test_eq_6_every_winner_moves_toward_the_label():
    network = three(label_rate=0.25).partial_fit([[1.0]], ["c"])
    assert_allclose(network.label_vectors_, [[0.75, 0, 0.25], [0, 0.75, 0.25], [0, 0, 1]])


def test_eq_7_winners_sum_their_label_vectors():
    network = three()
    network.label_vectors_ = np.array([[0.6, 0, 0.4], [0, 0.6, 0.4], [0, 0.3, 0]])
    assert network.predict([[0.0], [30.0]]).tolist() == ["c", "b"]


def test_pruning_takes_idle_resonators_but_leaves_k():
    settings = {"utility_rate": 0.5, "prune_period": 1}
    assert three(prune_threshold=0.4, **settings).partial_fit([[0.0]]).n_resonators_ == 2
    assert three(prune_threshold=0.6, **settings).partial_fit([[0.0]]).n_resonators_ == 3


def test_sequence_mode_as_printed_gives_the_predecessor():
    network = three(k=1).partial_fit([[0.0], [10.0], [30.0]] * 5)
    assert network.predict_next([[10.0]]).tolist() == [[0.0]]


def test_completion_stops_when_a_state_repeats():
    network = three(k=1)
    network.associations_[0, 1] = 1  # 0 and 10 call each other for ever
    assert network.complete([[1.0]]).tolist() == [[0.0]]


def test_presets():
    core50 = PaperSORN.preset("core50")
    assert (core50.novelty_scale, core50.prune_threshold, core50.prune_period) == (0.45, 0.015, 100)
    assert PaperSORN.preset("cifar100").get_params() == PaperSORN().get_params()
    with pytest.raises(EverlearnError, match="tinyimagenet"):
        PaperSORN.preset("imagenet")
