"""The examples for Hugging Face's Trainer and for Lightning."""

import runpy

import pytest
import torch

from everlearn import EverlearnError
from everlearn.neo.trainers import Deferred
from tests.neo.training import started, task, weights

pytestmark = pytest.mark.filterwarnings("error::everlearn.EverlearnWarning")


@pytest.mark.parametrize("trainer", ["trainer", "lightning"])
def test_a_resumed_run_ends_as_the_whole_one(trainer, pytestconfig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = runpy.run_path(str(pytestconfig.rootpath / f"examples/protect_in_{trainer}.py"))
    whole, resumed = (found[name].protection.summary() for name in ("callback", "resumed_callback"))
    assert whole == resumed and whole.shifts == 1 and not whole.unprotected
    assert torch.equal(weights(found["model"]), weights(found["resumed"]))


def test_a_callback_remembers_once_and_follows_a_network_that_is_loaded_anew():
    callback = Deferred(remember=[task(0)[0]], rank=4)
    for _ in range(2):
        network, optimizer, _ = started(None)
        callback.begin(network, optimizer)
        summary = callback.protection.summary()
        assert callback.protection.network is network
        assert (summary.windows, summary.layers["0"]["protected directions"]) == (1, 4)
    with pytest.raises(EverlearnError, match="rnak"):
        Deferred(rnak=4)
