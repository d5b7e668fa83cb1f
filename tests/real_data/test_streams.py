"""Floors under the figures for untidy streams. The longest run at a smaller size."""

import pytest

from benchmarks import streams

READOUTS = ("vote", "consolidated")
real_data = pytest.mark.real_data


def each_readout(found):
    return [found[readout] for readout in READOUTS]


@real_data
def test_rare_classes_beside_common_ones():
    assert all(r["rare"] >= 62 and r["common"] >= 86 for r in streams.rare_classes().values())


@real_data
@pytest.mark.parametrize(("examples", "lead"), [(1, -0.5), (5, -0.5), (20, 0)])
@pytest.mark.parametrize("name", ["cifar100", "banking77"])
def test_few_examples(name, examples, lead):
    found = streams.few_examples(name, examples, draws=1)
    assert min(each_readout(found)) > found["nearest mean"] + lead


@real_data
@pytest.mark.parametrize(("readout", "taught_wrong"), [("auto", False), ("vote", True)])
def test_corrections_take(readout, taught_wrong):
    found = streams.corrections(readout, taught_wrong)
    assert min(found["right at once"], found["right after consolidate"]) >= 98
    assert found["others lose"] < 0.2


@real_data
@pytest.mark.parametrize("name", ["cifar100", "banking77"])
def test_unknown(name):
    found = streams.unknown(name)
    for figures in each_readout(found):
        assert 2.5 <= figures["known flagged"] <= 8
        assert figures["auroc"] >= max(found["best kNN auroc"], found["Mahalanobis auroc"])


@real_data
@pytest.mark.parametrize(("name", "examples"), [("cifar100", 10), ("eth80", None)])
def test_unknown_early(name, examples):
    for figures in each_readout(streams.unknown(name, examples=examples)):
        assert figures["known flagged"] <= 15
        assert name != "eth80" or figures["held-out flagged"] > 50


@real_data
def test_wrong_labels():
    assert streams.wrong_labels()["consolidated"] >= 84


@real_data
def test_later_data_gets_its_share():
    for figures in streams.later_data(share=0.15).values():
        assert figures["mean"] >= 92
        assert abs(figures["first"] - figures["last"]) <= 2


@real_data
def test_drift():
    found = streams.drift(half_life=2000, max_resonators=2000)
    for readout in READOUTS:
        assert found["after"][readout]["swapped"] >= found["before"][readout]["swapped"] - 3
        assert found["after"][readout]["stopped"] > 50


def test_many_classes():
    found = streams.many_classes(classes=1000, noise=2.2)
    assert min(each_readout(found)) >= found["nearest mean"] - 1  # ten test samples


@pytest.mark.parametrize("name", streams.TABLES)
def test_tables_of_numbers(name):
    found = streams.table(name)
    assert min(each_readout(found)) >= found["standardised 5-NN"] - 2
