"""The published encoders, which are downloaded on first use."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from everlearn import Model
from everlearn.bench import datasets
from everlearn.bench.methods.features import unit_length
from everlearn.bench.streams import Draw

pytestmark = pytest.mark.real_data


def mean_cosine(ours, theirs):
    return (unit_length(ours) * unit_length(theirs)).sum(axis=1).mean()


def test_dinov2_agrees_with_the_feature_file(data_folder):
    photos = sorted(data_folder.glob("photos/test/*/*.jpg"))[::10]
    names = np.load(data_folder / "eth80-dinov2s.npz")["names_test"].tolist()
    expected = datasets.load("eth80", Draw()).test_x[[names.index(photo.stem) for photo in photos]]
    spec = Model().encoder  # the file's pictures were cropped
    cropping = replace(spec, preprocessing={**spec.preprocessing, "shortest_edge": 256})
    assert mean_cosine(Model(cropping).embed(photos), expected) >= 0.99


def test_minilm_agrees_with_the_feature_file(data_folder):
    texts = pd.read_csv(data_folder / "banking77/test.csv")["text"][::20]
    expected = datasets.load("banking77", Draw()).test_x[::20]
    assert mean_cosine(Model("minilm").embed(texts), expected) >= 0.99


def test_resnet18_tells_photos_apart(data_folder):
    taught, asked = (sorted(data_folder.glob(f"photos/{s}/*/*.jpg")) for s in ("train", "test"))
    model = Model("resnet18").learn(taught[::8], [photo.parent.name for photo in taught[::8]])
    answers = zip(model.predict(asked), asked, strict=True)
    assert np.mean([answer.label == photo.parent.name for answer, photo in answers]) > 0.7


@pytest.mark.parametrize("encoder", ["dinov2-small-fast", "minilm"])
def test_a_model_learned_at_one_precision_works_at_the_other(encoder, data_folder, tmp_path):
    if encoder == "minilm":
        table = pd.read_csv(data_folder / "banking77/test.csv")[:400]
        inputs, labels = table["text"].tolist(), table["category"].tolist()
    else:
        inputs = sorted(data_folder.glob("photos/test/*/*.jpg"))[:60]
        labels = [photo.parent.name for photo in inputs]
    Model(encoder, "cpu").learn(inputs[::2], labels[::2]).consolidate().save(tmp_path / "m")
    answers = [
        Model.load(tmp_path / "m", None, "cpu", precision).predict(inputs[1::2])
        for precision in ("auto", "float32")
    ]
    assert np.mean([a.label == b.label for a, b in zip(*answers, strict=True)]) >= 0.96
    assert np.mean([a.unknown == b.unknown for a, b in zip(*answers, strict=True)]) >= 0.9


def test_a_damaged_graph_in_the_cache_is_made_again(tmp_path, monkeypatch):
    Model("minilm", "cpu").embed("so that the hub's cache stays where it is")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected = Model("minilm", "cpu").embed("a text")
    (graph,) = tmp_path.glob("everlearn/graphs/*")
    graph.write_bytes(graph.read_bytes()[:1000])
    np.testing.assert_array_equal(Model("minilm", "cpu").embed("a text"), expected)
    assert graph.stat().st_size > 1000
