"""The loaders, on small files in their publishers' layouts."""

import gzip
import io

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image

from everlearn import Model
from everlearn.bench import datasets, originals
from everlearn.bench.streams import Draw
from tests.synthetic import COLOURS, picture


@pytest.fixture
def home(tmp_path, tiny_encoders, monkeypatch):
    def tiny(name):
        return Model(tiny_encoders / ("texts" if name == "minilm" else "pictures"))

    monkeypatch.setenv("EVERLEARN_DATA", str(tmp_path))
    monkeypatch.setattr(datasets, "Model", tiny)
    return tmp_path


def as_cell(image):
    image.save(content := io.BytesIO(), "PNG")
    return {"bytes": content.getvalue(), "path": None}


def write_splits(folder, splits, columns):
    (folder / "data").mkdir(parents=True)
    for split in splits:
        path = folder / f"data/{split}-00000-of-00001.parquet"
        pyarrow.parquet.write_table(pyarrow.table(columns), path)


@pytest.mark.parametrize(
    ("name", "inputs", "labels", "tested"),
    [("cifar100", "img", "fine_label", "test"), ("tinyimagenet", "image", "label", "valid")],
)
def test_pictures_are_embedded_once(home, tiny_encoders, name, inputs, labels, tested):
    pictures = [picture(colour) for colour in COLOURS]
    columns = {inputs: list(map(as_cell, pictures)), labels: [2, 0, 1]}
    write_splits(home / name, ("train", tested), columns)
    found = datasets.load(name, Draw())
    np.testing.assert_allclose(
        found.x, Model(tiny_encoders / "pictures").embed(pictures), atol=0.03
    )
    assert found.test_y.tolist() == [2, 0, 1]
    assert (home / f"{name}-dinov2s.npz").exists()


def test_mnist_keeps_its_pixels(home):
    pixels = np.arange(784).reshape(28, 28).astype(np.uint8)
    columns = {"image": [as_cell(Image.fromarray(pixels))], "label": [7]}
    write_splits(home / "mnist", ("train", "test"), columns)
    np.testing.assert_allclose(datasets.load("mnist", Draw()).x[0], pixels.ravel() / 255, 1e-6)


def test_fashion_from_idx_files(home, monkeypatch):
    monkeypatch.setattr(originals, "_DEBIAN_FASHION", home)
    for part in ("train", "t10k"):
        (home / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(16) + b"3" * 1568))
        (home / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(bytes(8) + b"\4\2"))
    found = datasets.load("fashion", Draw())
    assert (found.x.shape, found.y.tolist()) == ((2, 784), [4, 2])


def test_banking77_from_its_csv_files(home):
    (home / "banking77").mkdir()
    for part in ("train", "test"):
        (home / f"banking77/{part}.csv").write_text('text,category\n"two\nlines",pin\nhi,card\n')
    assert datasets.load("banking77", Draw()).y.tolist() == [1, 0]


def test_core50_tests_on_three_recordings(home):
    for recording in (1, 3, 10, 11):
        for thing in (1, 12):
            (folder := home / f"core50_128x128/s{recording}/o{thing}").mkdir(parents=True)
            picture("red").save(folder / f"C_{recording:02}_{thing:02}_000.png")
    found = datasets.load("core50", Draw())
    assert found.y.tolist() == found.test_y.tolist() == [0, 11, 0, 11]


def test_eth80_tests_on_every_fourth_view(home):
    for thing in ("apple1", "car2"):
        (folder := home / "eth80-cropped-close128" / thing).mkdir(parents=True)
        for view in range(8):
            picture("red").save(folder / f"{thing}-090-{view:03}.png")
    found = datasets.load("eth80", Draw())
    assert (len(found.y), found.test_y.tolist()) == (12, [0, 0, 1, 1])


def test_missing_or_damaged_data_says_what_to_do(home, everlearn):
    assert everlearn("bench", "core50").failed_with("core50_128x128.zip", "EVERLEARN_DATA")
    assert everlearn("bench", "split-cifar10").failed_with("no route", "uoft-cs/cifar10")
    assert everlearn("bench", "encoders").failed_with("photos", "JPEGs")
    (home / "mnist.npz").write_text("cut short")
    assert everlearn("bench", "split-mnist").failed_with("mnist.npz")
