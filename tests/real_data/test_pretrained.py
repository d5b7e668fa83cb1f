"""The published encoders, which are downloaded on first use."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import data
from everlearn import Model

pytestmark = pytest.mark.real_data


def mean_cosine(ours, theirs):
    return (data.unit(ours) * data.unit(theirs)).sum(axis=1).mean()


def test_dinov2_agrees_with_the_feature_file(data_folder):
    photos = sorted(data_folder.glob("photos/test/*/*.jpg"))[::10]
    names = np.load(data_folder / "eth80-dinov2s.npz")["names_test"].tolist()
    expected = data.load("eth80").test_x[[names.index(photo.stem) for photo in photos]]
    assert mean_cosine(Model().embed(photos), expected) >= 0.99


def test_minilm_agrees_with_the_feature_file(data_folder):
    texts = pd.read_csv(data_folder / "banking77/test.csv")["text"][::20]
    assert mean_cosine(Model("minilm").embed(texts), data.load("banking77").test_x[::20]) >= 0.99


def test_resnet18_tells_photos_apart(data_folder):
    taught, asked = (sorted(data_folder.glob(f"photos/{s}/*/*.jpg")) for s in ("train", "test"))
    model = Model("resnet18").learn(taught[::8], [photo.parent.name for photo in taught[::8]])
    answers = zip(model.predict(asked[::5]), asked[::5], strict=True)
    assert np.mean([answer.label == photo.parent.name for answer, photo in answers]) > 0.7
