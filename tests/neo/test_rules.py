import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from everlearn import EverlearnError
from everlearn.neo import NEO, Subspace, connections
from everlearn.neo.connections import IMPORTANT, PLASTIC, UNIMPORTANT
from everlearn.neo.layers import Call, Convolution
from everlearn.neo.padding import Padding
from tests.neo.training import OPTIMISERS, mlp, train, weights


def test_eq_2_important_is_for_good():
    states = torch.tensor([IMPORTANT, PLASTIC, UNIMPORTANT, UNIMPORTANT, PLASTIC])
    found = connections.next_states(states, torch.tensor([0.0, 0.0, 0.5, 3.0, 2.0]))
    assert found.tolist() == [IMPORTANT, UNIMPORTANT, PLASTIC, IMPORTANT, IMPORTANT]


def test_eq_4_the_gate_opens_as_the_trace_changes():
    found = connections.gates(torch.tensor([1.0, 2, 0, 1]), torch.tensor([1.0, 1, 0, 0]))
    assert_close(found, torch.tensor([0, 3 * connections.GATE_RATE, 0, 1]))


def test_table_1():
    """Inputs that are Important, Plastic and Unimportant, into an Important output."""
    layer = nn.Linear(3, 1)
    nn.init.ones_(layer.weight), nn.init.ones_(layer.bias)
    optimizer = torch.optim.SGD(layer.parameters(), 0.0)
    neo = NEO(layer, optimizer, interval=None)
    for rate, x in ((0.0, [10.0, 1.0, 0.0]), (0.5, [1.0, 1.0, 1.0])):
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        layer(torch.tensor([x])).sum().backward()
        optimizer.step()
        if not rate:
            neo.end_task()
    slow, fast = connections.SLOW_DECAY, connections.FAST_DECAY
    assert_close(weights(layer), torch.tensor([1, 0.5 + slow * 0.5, 0.5 * (1 - fast), 1]))


def with_dead_neurons(**settings):
    """Weights from neuron 0 to neuron 0 of the next layer, before and after an update."""
    torch.manual_seed(0)
    network = nn.Sequential(mlp(), nn.Linear(2, 6), nn.ReLU(), nn.Linear(6, 2))
    network[0][2], network[1] = nn.Identity(), nn.Linear(40, 6)
    with torch.no_grad():
        network[0][0].bias[0] = network[1].bias[0] = -100
        network[1].weight[0, 0] = 0.001
    optimizer = OPTIMISERS["sgd"](network)
    neo = NEO(network, optimizer, interval=None, **settings)
    train(network, optimizer, [0], 2)
    neo.end_task()
    return network[1].weight[0, 0].item()


def test_the_four_options_for_unimportant_neurons():
    found = {option: with_dead_neurons(unimportant=option) for option in connections.OPTIONS}
    assert abs(found.pop("reinitialise") - 0.001) > 1e-4
    assert found == pytest.approx({"rescale": 0.00101, "unchanged": 0.001, "prune": 0})


def test_eq_7_as_printed_stops_by_name():
    with pytest.raises(EverlearnError, match=r"Eq\. 7"):
        with_dead_neurons(printed=[7])


def test_eq_5_as_printed_stops_by_name():
    layer = nn.Linear(3, 1)
    nn.init.zeros_(layer.weight)
    NEO(layer, optimizer := torch.optim.SGD(layer.parameters(), 0.0), interval=1, printed=True)
    layer(torch.tensor([[10.0, 1.0, 0.0]])).sum().backward()
    optimizer.step()
    layer(torch.ones(1, 3)).sum().backward()
    with pytest.raises(EverlearnError, match=r"Eq\. 5"):
        optimizer.step()
    assert weights(layer).isfinite().all()


@given(st.integers(0, 1000))
def test_subspace_damps_a_step_by_the_energy_of_its_direction(seed):
    torch.manual_seed(seed)
    layer, (used, free) = nn.Linear(8, 4, bias=False), torch.linalg.qr(torch.randn(8, 2))[0].T
    Subspace(layer, optimizer := torch.optim.SGD(layer.parameters(), 1.0), interval=1)
    for x in (2 * used, used + free):
        before = layer.weight.detach().clone()
        optimizer.zero_grad()
        layer(x).sum().backward()
        optimizer.step()
    expected = (used / (1 + 2**2) ** 2 + free).expand(4, -1)
    assert_close(before - layer.weight.detach(), expected, atol=2e-3, rtol=0)


@given(st.integers(1, 3), st.integers(1, 2), st.integers(0, 2), st.integers(1, 2))
def test_a_convolutions_rows_are_its_patches(kernel, stride, padding, dilation):
    layer, x = nn.Conv2d(2, 1, kernel, stride, padding, dilation), torch.rand(2, 2, 5, 6)
    ((patches, places),) = Convolution("", layer).vectors(Call([x], None, Padding()))
    rows = patches.reshape(places.numel(), -1)
    assert_close(rows @ layer.weight.ravel() + layer.bias, layer(x).ravel())


@pytest.mark.parametrize("rule", [NEO, Subspace])
def test_memory_is_small_and_does_not_grow(rule):
    layers = nn.Linear(784, 400), nn.ReLU(), nn.Linear(400, 400), nn.ReLU(), nn.Linear(400, 2)
    optimizer = OPTIMISERS["sgd"](network := nn.Sequential(*layers))
    protection = rule(network, optimizer)
    for number in (0, 1, 2, 3, 0, 1):
        train(network, optimizer, [number], 6, size=100, width=784)
        assert protection.summary().memory_ratio <= 1.2
        protection.end_task()
