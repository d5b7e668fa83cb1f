"""Each kind of layer keeps its response to old inputs, and padding is no input."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence
from torch.testing import assert_close

from everlearn import EverlearnWarning
from everlearn.neo import Subspace, recurrent
from everlearn.neo.layers import Call
from everlearn.neo.padding import Padding
from tests.neo.training import assert_same_protection, sentences, small_bert, started

pytestmark = pytest.mark.filterwarnings("error::everlearn.EverlearnWarning")


class BareLoRA(nn.Module):
    def __init__(self, merged):
        super().__init__()
        self.merged, self.base = merged, nn.Linear(24, 24).requires_grad_(False)
        shapes = [(4, 24), (24, 4)][:: 1 if merged else -1]
        self.A, self.B = (nn.Parameter(torch.randn(shape) / 5) for shape in shapes)

    def forward(self, x):
        return self.base(x) + (x @ (self.B @ self.A).T if self.merged else x @ self.A @ self.B)


class Positions(nn.Module):
    def __init__(self):
        super().__init__()
        self.positions, self.layer = nn.Parameter(torch.zeros(5, 24)), nn.Linear(24, 8)

    def forward(self, x):
        return self.layer(x + self.positions)


class CrossAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(24, 2, kdim=12, vdim=8, batch_first=True)

    def forward(self, x):
        return self.attention(x, key=x[..., ::2], value=x[..., ::3])


def conv1d():
    from transformers.pytorch_utils import Conv1D

    return Conv1D(8, 24)


def vectors(number):
    return torch.randn(16, 5, 24) * (torch.arange(24) // 6 == number) + torch.randn(24) / 1000


def words(number):
    return torch.randint(10, (16, 5)) + 5 * number


KINDS = {
    "embedding": (lambda: nn.Embedding(20, 8), words),
    "bag": (lambda: nn.EmbeddingBag(20, 8), words),
    "Conv1D": (conv1d, vectors),
    "LSTM": (lambda: nn.LSTM(24, 16, 2, bidirectional=True), vectors),
    "GRU": (lambda: nn.GRU(24, 16, batch_first=True), vectors),
    "RNN": (lambda: nn.RNN(24, 16, 2, nonlinearity="relu", bias=False), vectors),
    "cell": (lambda: nn.LSTMCell(24, 16), lambda number: vectors(number)[:, 0]),
    "kdim": (CrossAttention, vectors),
    "LoRA": (lambda: BareLoRA(False), vectors),
    "merged LoRA": (lambda: BareLoRA(True), vectors),
    "positions": (Positions, vectors),
}


@pytest.mark.parametrize("kind", KINDS)
def test_old_responses_stay_while_new_ones_move(kind):
    make, inputs = KINDS[kind]

    def moves(rule):
        network, optimizer, protection = started(rule, make, "adam", interval=None)

        def respond(x):
            return outputs[0] if isinstance(outputs := network(x), tuple) else outputs

        for number in (0, 1):
            probes = [inputs(0), inputs(1)]
            before = [respond(x).detach() for x in probes] if number else None
            for _ in range(12):
                optimizer.zero_grad()
                x = inputs(number)
                wanted = x.sum(-1, keepdim=True) if x.is_floating_point() else 2 * number
                (respond(x) - wanted).square().mean().backward()
                optimizer.step()
            if protection:
                protection.end_task()
        if protection:
            assert all(
                layer["bytes"] or layer["kind"] == "constant" for layer in layers(protection)
            )
        return [(respond(x) - old).norm() for x, old in zip(probes, before, strict=True)]

    (plain_old, plain_new), (old, new) = moves(None), moves(Subspace)
    assert old / new < 0.7 * plain_old / plain_new
    assert old < 0.25 * plain_old


def layers(protection):
    return protection.summary().layers.values()


def test_tied_and_sparse_embeddings_keep_the_rows_that_were_used():
    table, head = nn.Embedding(20, 8, sparse=True), nn.Linear(8, 20, bias=False)
    for network in (table, nn.Sequential(tied := nn.Embedding(20, 8), head)):
        head.weight = tied.weight
        weight = next(network.parameters())
        protection = Subspace(network, optimizer := torch.optim.SGD([weight], 0.1))
        for number in (0, 1):
            before = weight.detach().clone()
            optimizer.zero_grad()
            network(words(number)).square().mean().backward()
            optimizer.step()
            protection.end_task()
        assert (weight - before)[:10].norm() < 0.01 * (weight - before)[10:].norm()


@settings(max_examples=12)
@given(st.sampled_from([nn.LSTM, nn.GRU, nn.RNN]), st.booleans(), st.booleans(), st.booleans())
def test_a_stacks_hidden_sequences_are_those_of_its_lower_part(kind, both, packed, started):
    torch.manual_seed(0)
    stack, lower = (kind(3, 4, depth, bidirectional=both) for depth in (2, 1))
    lower.load_state_dict(stack.state_dict(), strict=False)
    x, start = torch.randn(5, 2, 3), torch.randn(2 + 2 * both, 2, 4) * started
    x = pack_padded_sequence(x, [5, 3]) if packed else x
    starts = [(s, -s) if kind is nn.LSTM else s for s in (start, start[: 1 + both])]
    call = Call([x, starts[0]], stack(x, starts[0]), Padding())
    (upper,) = (x for x in recurrent.layers_of("", stack) if x.name == "weight_ih_l1")
    expected = lower(x, starts[1])[0]
    assert_close(
        upper.sources(call)[0], expected.data if isinstance(expected, PackedSequence) else expected
    )


class Encoder(nn.Module):
    """Sequence-first, and told of padding only after its first layer has run."""

    def __init__(self):
        super().__init__()
        self.first, self.block = nn.Linear(24, 8), nn.TransformerEncoderLayer(8, 2, 8, 0.0)

    def forward(self, x, padding=None):
        return self.block(self.first(x), src_key_padding_mask=padding)


def padded_bert(network, ids, extra):
    mask = nn.functional.pad(torch.ones_like(ids), (0, extra))
    return network(nn.functional.pad(ids, (0, extra), value=30), attention_mask=mask).logits


def padded_table(network, ids, extra):
    return network(nn.functional.pad(ids, (0, extra)))


def padded_encoder(network, ids, extra):
    x = nn.functional.one_hot(nn.functional.pad(ids, (0, extra)), 24).float()
    return network(x.transpose(0, 1), x[..., 0] == 1)


@pytest.mark.parametrize(
    ("make", "run"),
    [
        (small_bert, padded_bert),
        (lambda: nn.Sequential(nn.Embedding(11, 8, 0), nn.Linear(8, 2)), padded_table),
        (Encoder, padded_encoder),
    ],
)
def test_padding_changes_nothing_that_is_protected(make, run):
    def protection_after(extra):
        network, optimizer, protection = started(Subspace, make, interval="auto")
        run(network, sentences(0, 5)[0], extra).sum().backward()
        optimizer.step()
        protection.end_task()
        assert protection.summary().samples == 5
        return protection

    assert_same_protection(protection_after(9), protection_after(0))


def test_sequence_first_input_counts_its_samples(rule):
    network, optimizer, protection = started(rule, Encoder)
    for _ in range(6):
        network(torch.randn(5, 32, 24)).sum().backward()
        optimizer.step()
    assert protection.summary().samples == 192


def test_a_layer_that_is_trained_but_never_called_is_named(rule):
    network, optimizer, _ = started(rule)
    nn.functional.linear(network[0](torch.rand(4, 24)), network[2].weight).sum().backward()
    with pytest.warns(EverlearnWarning, match="inputs are not seen.*: 2"):
        optimizer.step()
